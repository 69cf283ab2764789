#include "models/rtl/design_model.hpp"
#include "models/self_test/sketch.hpp"
#include "runtime/backends.hpp"
#include "runtime/batches.hpp"
#include "runtime/cpu/snapshots.hpp"
#include "runtime/gpu/snapshots.hpp"
#include "runtime/gpu/transfers.hpp"
#include "state/write/background_writer.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "tests/runtime/emulated_gpu.hpp"
#include "tests/runtime/engines.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers.hpp>
#include <cstring>
#include <random>
#include <xxhash.h>

namespace replay::test {
namespace {

std::shared_ptr<const Layout> layout_with(std::size_t state_words) {
    std::vector<Element> elements;
    if (state_words > 0) elements.push_back({.name = "mem", .width = 32, .depth = state_words});
    return std::make_shared<Layout>(elements, std::vector<std::string>{});
}

Images random_images(const std::shared_ptr<const Layout>& layout, std::uint32_t count, std::mt19937& random) {
    Images images(layout, count);
    std::ranges::generate(images.words(), std::ref(random));
    for (std::uint32_t i = 0; i < count; ++i) {
        std::fill_n(images[i].words().begin(), Identity().size(), 0);
        write64(images[i], image_word::instance, i);
    }
    return images;
}

/// The lanes of a compiled engine, and its snapshots, with no design to compile. Each lane has some scratch.
class BareLanes {
public:
    /// Without a driver they are on the host. Small buffers make a device's copies take many turns.
    BareLanes(const std::shared_ptr<GpuDriver>& driver, std::shared_ptr<const Layout> layout, std::uint32_t count,
              std::uint32_t group, std::size_t buffer_words = 3000)
        : memory_{.layout = std::move(layout), .count = count, .group = group} {
        memory_.lane_words = static_cast<std::uint32_t>(memory_.layout->words() + 3);
        const std::size_t words = memory_.groups_between(0, count - 1) * group * memory_.lane_words;
        state_ = driver ? driver->allocate(words * sizeof(Word)) : std::make_shared<Word[]>(words);
        memory_.state = static_cast<Word*>(state_.get());
        if (!driver) {
            on_host_.emplace(memory_, buffer_words);
            return;
        }
        transfers_.emplace(driver, memory_, buffer_words);
        on_device_.emplace(driver, memory_, buffer_words);
        driver->synchronize();
    }

    void write(std::uint32_t lane, std::span<const Word> images) {
        const std::size_t size = memory_.layout->words();
        if (transfers_) return transfers_->write(lane, std::as_bytes(images), size);
        for (std::size_t i = 0; i < images.size(); ++i) {
            const std::size_t at = lane + i / size;
            memory_.state[(at / memory_.group * memory_.lane_words + i % size) * memory_.group + at % memory_.group] =
                images[i];
        }
    }

    Images read(std::uint32_t lane, std::uint32_t count) {
        Images images(memory_.layout, count);
        transfers_->read(lane, std::as_writable_bytes(images.words()), memory_.layout->words());
        return images;
    }

    void snapshot(const Engine::TakeSnapshot& take) { on_host_ ? on_host_->take(take) : on_device_->take(take); }

private:
    LaneMemory memory_;
    std::shared_ptr<void> state_;
    std::optional<CpuSnapshots> on_host_;
    std::optional<GpuTransfers> transfers_;
    std::optional<GpuSnapshots> on_device_;
};

std::shared_ptr<GpuDriver> driver_of(const EngineKind& kind) {
    if (kind.backend == "cpu") return nullptr;
    if (kind.backend == "emulated") return open_emulated_gpu();
    if (const BackendStatus status = find_backend(kind.backend); !status.available) SKIP(status.detail);
    return open_gpu(kind.backend);
}

#define LANES_TEST(name, function)                                                                                     \
    void function(const EngineKind& kind);                                                                             \
    TEST_CASE(name ", on cpu") { function({"cpu"}); }                                                                  \
    TEST_CASE(name ", on cpu in vectors") { function({"cpu", 16}); }                                                   \
    TEST_CASE(name ", on webgpu") { function({"webgpu", 32}); }                                                        \
    TEST_CASE(name ", on an emulated GPU") { function({"emulated", 32}); }                                             \
    TEST_CASE(name ", on cuda") { function({"cuda", 32}); }                                                            \
    TEST_CASE(name ", on hip") { function({"hip", 32}); }                                                              \
    void function(const EngineKind& kind)

/// All parts of a snapshot, end to end.
struct Received {
    std::vector<PageKey> keys;
    std::vector<std::size_t> given; ///< Slots.
    std::vector<Word> words;
    int parts = 0;

    explicit Received(BareLanes& lanes) {
        lanes.snapshot([&](std::unique_ptr<Snapshot> part) {
            ++parts;
            part->read([&](const PageRun& run) {
                for (std::size_t i = 0; i < run.keys.size(); ++i) {
                    if (run.marks[i] != PageRun::left_out) given.push_back(keys.size());
                    keys.push_back(run.keys[i]);
                }
                words.insert(words.end(), run.words.begin(), run.words.end());
            });
        });
    }
};

struct RunFile {
    TemporaryFolder folder;
    std::filesystem::path path = folder.path() / "run.ckpt";

    std::unique_ptr<RunWriter> create(const std::shared_ptr<const Layout>& layout, std::uint32_t instances) const {
        auto writer =
            std::make_unique<RunWriter>(File::create(path, false), RunSetup{.instances = instances}, "model", layout);
        writer->add(Stretch{});
        return writer;
    }

    void require_holds(const std::shared_ptr<const Layout>& layout, std::span<const Images> truth) const {
        const RunReader reader(File::open_to_read(path));
        REQUIRE(reader.checkpoints().size() == truth.size());
        for (std::size_t i = 0; i < truth.size(); ++i) {
            CAPTURE(i);
            const Checkpoint& checkpoint = reader.checkpoints()[i];
            const auto count = static_cast<std::uint32_t>(truth[i].size());
            require_same({reader.images(layout, checkpoint, 0, count)}, {truth[i]});
            ImageDigests digests;
            for (std::uint32_t k = 0; k < count; ++k)
                digests.add(*layout, truth[i][k], page_digests(*layout, truth[i][k]));
            REQUIRE(checkpoint.digests == digests);
        }
    }
};

LANES_TEST("a page of any length gets libxxhash's XXH64, and the writer's check", page_keys) {
    const std::shared_ptr<GpuDriver> driver = driver_of(kind);
    std::mt19937 random(1);
    for (const std::size_t size : {0, 1, 2, 3, 7, 8, 9, 14, 15, 16, 23, 1023, 1024, 1025}) {
        CAPTURE(size);
        const auto layout = layout_with(size);
        const std::uint32_t count = size < 100 ? 33 : 2;
        const Images images = random_images(layout, count, random);
        BareLanes lanes(driver, layout, count, kind.group);
        lanes.write(0, images.words());
        const Received received(lanes);
        REQUIRE(std::ranges::equal(received.words, images.words()));
        const std::size_t pages = page_count(*layout);
        REQUIRE(received.keys.size() == count * pages);
        for (std::size_t slot = 0; slot < received.keys.size(); ++slot) {
            const std::span<const Word> page = page_of(*layout, images[slot / pages], slot % pages);
            REQUIRE(received.keys[slot].digest == XXH64(page.data(), page.size_bytes(), 0));
            REQUIRE(received.keys[slot].check == PageKey::of(page).check);
        }
    }
}

LANES_TEST("a snapshot has only first pages, and those that changed and repeat no neighbour", changed_pages) {
    const auto layout = layout_with(3 * page_words);
    Images images(layout, 2);
    BareLanes lanes(driver_of(kind), layout, 2, kind.group);
    using Slots = std::vector<std::size_t>;
    CHECK(Received(lanes).given == Slots{0, 1, 4});
    CHECK(Received(lanes).given == Slots{0, 4});

    page_of(*layout, images[0], 2)[5] = page_of(*layout, images[1], 2)[5] = 7;
    page_of(*layout, images[1], 3).back() = 1U << 31;
    lanes.write(0, images.words());
    const Received received(lanes);
    CHECK(received.given == Slots{0, 2, 4, 7});
    CHECK(received.words.size() == 2 * (layout->state_offset() + page_words));
    CHECK(received.words.back() == 1U << 31);
}

/// Changes a few pages at random, often to zeros or to another's, and records that in the background.
void record_changes(BareLanes& lanes, const std::shared_ptr<const Layout>& layout, std::uint32_t count, int rounds) {
    std::mt19937 random(count);
    const std::size_t pages = page_count(*layout);
    const RunFile file;
    std::vector<Images> truth;
    {
        BackgroundWriter writer(file.create(layout, count));
        Images images = random_images(layout, count, random);
        for (int round = 0; round < rounds; ++round) {
            for (std::uint32_t i = 0; i < count; ++i) {
                write64(images[i], image_word::cycle, round);
                const std::size_t number = 1 + random() % (pages - 1);
                const std::span<Word> page = page_of(*layout, images[i], number);
                const std::span<const Word> other = page_of(*layout, images[random() % count], number);
                switch (random() % 6) {
                case 0: std::ranges::fill(page, 0); break;
                case 1: std::memmove(page.data(), other.data(), page.size_bytes()); break;
                case 2: page[random() % page.size()] ^= 1U << random() % word_bits; break;
                default: break;
                }
            }
            lanes.write(0, images.words());
            lanes.snapshot([&](std::unique_ptr<Snapshot> part) { writer.add(std::move(part)); });
            truth.push_back(images);
        }
        writer.commit();
    }
    file.require_holds(layout, truth);
}

LANES_TEST("random changes reach the run file as they were at each snapshot", random_changes) {
    const std::shared_ptr<GpuDriver> driver = driver_of(kind);
    for (const auto [size, count] : {std::pair(40, 200U), std::pair(1030, 70U), std::pair(4000, 1U)}) {
        CAPTURE(size, count);
        const auto layout = layout_with(size);
        BareLanes lanes(driver, layout, count, kind.group);
        record_changes(lanes, layout, count, 4);
    }
}

TEST_CASE("with little memory to spare, a GPU snapshot comes in parts") {
    const auto device = std::make_shared<EmulatedDevice>();
    const auto layout = layout_with(page_words);
    constexpr std::uint32_t count = 200;
    BareLanes lanes(open_emulated_gpu(device), layout, count, 32, 1 << 16);
    device->capacity = device->allocated + (600 << 10);
    record_changes(lanes, layout, count, 2);

    std::mt19937 random(2);
    const Images images = random_images(layout, count, random);
    lanes.write(0, images.words());
    const Received received(lanes);
    CHECK(received.parts > 1);
    CHECK(std::ranges::equal(received.words, images.words()));
}

TEST_CASE("of a GPU's unchanged pages only the keys cross, and an image may be larger than a buffer") {
    const auto device = std::make_shared<EmulatedDevice>();
    const auto layout = layout_with(20 * page_words);
    std::mt19937 random(3);
    Images images = random_images(layout, 1, random);
    BareLanes lanes(open_emulated_gpu(device), layout, 1, 32);
    lanes.write(0, images.words());
    require_same({lanes.read(0, 1)}, {images});
    CHECK(Received(lanes).given.size() == 21);

    ++images[0][5000];
    lanes.write(0, images.words());
    device->downloaded = 0;
    CHECK(Received(lanes).given.size() == 2);
    CHECK(device->downloaded < page_words * sizeof(Word) + 21 * 32);
}

TEST_CASE("a writer that fails gives a GPU its spare memory back") {
    struct Unreadable final : Snapshot {
        std::shared_future<void> allowed;
        std::size_t bytes() const override { return 0; }
        void read(const std::function<void(const PageRun&)>&) override {
            allowed.wait();
            throw Error("unreadable");
        }
    };
    const auto layout = layout_with(4);
    BareLanes lanes(open_emulated_gpu(), layout, 1, 32);
    const RunFile file;
    BackgroundWriter writer(file.create(layout, 1));
    const auto add = [&](std::unique_ptr<Snapshot> part) { writer.add(std::move(part)); };
    std::promise<void> allow;
    auto unreadable = std::make_unique<Unreadable>();
    unreadable->allowed = allow.get_future();
    add(std::move(unreadable));
    lanes.snapshot(add);
    allow.set_value();
    CHECK_THROWS_WITH(lanes.snapshot(add), "unreadable");
}

TEST_CASE("lanes beyond 2^32 words load, capture and snapshot, on cuda") {
    const std::shared_ptr<GpuDriver> driver = driver_of({"cuda"});
    if (driver->free_memory() < std::size_t{20} << 30) SKIP("the GPU has less than 20 GiB free");
    const auto layout = layout_with(1 << 20);
    constexpr std::uint32_t count = 4200;
    std::mt19937 random(4);
    const Images last = random_images(layout, 3, random);
    BareLanes lanes(driver, layout, count, 32, 1 << 19);
    lanes.write(count - 3, last.words());
    require_same({lanes.read(count - 3, 3)}, {last});
    const Received received(lanes);
    REQUIRE(received.words.size() == (count - 3) * layout->state_offset() + page_words + last.words().size());
    CHECK(std::ranges::equal(std::span(received.words).last(last.words().size()), last.words()));
}

ENGINE_TEST("a snapshot stays as it was while the lanes run on, and identities match the images", running_on) {
    Sketch sketch;
    const NetId count = sketch.counter("count", 12, {.net = sketch.clock});
    const NetId data = sketch.binary(Op::add, sketch.resize(count, 32), sketch.instance(32));
    sketch.netlist().memories.push_back({.name = "mem", .width = 32, .depth = 1100});
    sketch.netlist().memories[0].writes = {{{.net = sketch.clock}, count, data, sketch.constant(Bits::ones(32))}};
    sketch.emit(sketch.equals(data, 45), count, Ending::failure);
    const auto model = make_design_model(sketch.finished());
    constexpr std::uint32_t lanes = 33;
    const auto engine = kind.make(sketch.finished(), {.lanes = lanes});
    engine->load_all(
        [&](std::uint32_t first, std::uint32_t size) { return model->images().initial(0, Init::ones, first, size); });

    const RunFile file;
    const auto writer = file.create(model->layout(), lanes);
    std::vector<Images> truth;
    for (const std::uint64_t stop : {10, 20, 30}) {
        truth.push_back(engine->capture());
        std::vector<std::unique_ptr<Snapshot>> parts;
        engine->snapshot([&](std::unique_ptr<Snapshot> part) { parts.push_back(std::move(part)); });
        engine->set_stop(Cycle{stop});
        Batches(*engine).finish();
        for (std::unique_ptr<Snapshot>& part : parts) writer->add(std::move(part));
    }
    writer->commit();
    file.require_holds(model->layout(), truth);

    const std::vector<Identity> identities = engine->identities();
    for (std::uint32_t i = 0; i < lanes; ++i) {
        CHECK(instance_of(identities.at(i)) == i);
        CHECK(cycle_of(identities[i]) == Cycle{std::min(30U, 46 - i)});
        CHECK(status_of(identities[i]) == (i >= 16 ? Status::failed : Status::running));
    }
}

} // namespace

TEST_CASE("many lanes load on all cores as they do one by one") {
    Sketch sketch;
    const Sketch::Reg sum = sketch.reg("sum", 32);
    sketch.flop(sum, sketch.input("number", sketch.instance(32)));
    sketch.netlist().memories.push_back({.name = "mem", .width = 32, .depth = 2000});
    sketch.netlist().memories[0].writes = {{{.net = sketch.clock}, sum.q, sum.q, sketch.constant(Bits::ones(32))}};
    const auto model = make_design_model(sketch.finished());
    constexpr std::uint32_t lanes = 700;
    const auto engine = EngineKind{"cpu", 4}.make(sketch.finished(), {.lanes = lanes});
    engine->load_all(
        [&](std::uint32_t first, std::uint32_t size) { return model->images().initial(9, Init::random, first, size); });
    const Images all = engine->capture();
    for (const std::uint32_t i : {0, 255, 256, 511, 512, 699}) {
        CHECK(same_image(all[i], make_design_model(sketch.finished())->images().initial(9, Init::random, i, 1)[0]));
        CHECK(all[i][model->layout()->find("number")->offset] == i);
    }
}

} // namespace replay::test
