#include "state/write/run_writer.hpp"
#include "support/files.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <csignal>
#include <numeric>
#include <random>
#include <set>
#include <sys/resource.h>

using namespace replay;

namespace {

/// A run whose instances have three pages of named state, each made from a number. Page 0 is zeros.
class Recording {
public:
    using Numbers = std::vector<std::uint32_t>;

    explicit Recording(std::uint32_t instances)
        : instances_(instances), writer_(std::make_unique<RunWriter>(File::create(path_, false),
                                                                     RunSetup{.instances = instances}, "", layout_)) {
        writer_->add(Stretch{});
    }

    RunWriter& writer() { return *writer_; }
    RunReader open() const { return RunReader(File::open_to_read(path_)); }

    Images next_images(const Numbers& numbers) {
        Images images(layout_, instances_);
        for (std::uint32_t i = 0; i < instances_; ++i) {
            write64(images[i], image_word::cycle, truth_.size());
            write64(images[i], image_word::instance, i);
            for (std::size_t page = 0; page < 3; ++page) {
                const std::uint32_t number = numbers.at(3 * i + page);
                if (number != 0)
                    std::ranges::generate(page_of(*layout_, images[i], page + 1), std::minstd_rand(number));
            }
        }
        truth_.push_back(images);
        return images;
    }

    void add(const Numbers& numbers) { writer_->add(next_images(numbers)); }

    void resume() {
        writer_->commit();
        writer_.reset();
        File file = File::open_to_write(path_);
        const RunReader reader(file.duplicate());
        writer_ = std::make_unique<RunWriter>(std::move(file), reader, layout_);
    }

    /// Checks every image, and counts the pages of named state in the heap.
    std::size_t stored_pages() {
        writer_->commit();
        const RunReader reader = open();
        reader.check_records();
        std::size_t entries = 0;
        for (std::size_t i = 0; i < truth_.size(); ++i) {
            entries += reader.checkpoints().at(i).entries.size;
            const Images images = reader.images(layout_, reader.checkpoints().at(i), 0, instances_);
            REQUIRE(std::ranges::equal(images.words(), truth_[i].words()));
        }
        const std::size_t first_page_and_table = layout_->state_offset() * sizeof(Word) + 4 * sizeof(std::uint64_t);
        return (reader.heap_size() - entries - truth_.size() * instances_ * first_page_and_table) /
               (page_words * sizeof(Word));
    }

private:
    TemporaryFolder folder_;
    std::filesystem::path path_ = folder_.path() / "run.ckpt";
    std::shared_ptr<const Layout> layout_ = std::make_shared<Layout>(
        std::vector<Element>{{.name = "mem", .width = 32, .depth = 3 * page_words}}, std::vector<std::string>{});
    std::uint32_t instances_;
    std::unique_ptr<RunWriter> writer_;
    std::vector<Images> truth_;
};

} // namespace

TEST_CASE("Zero pages and pages of any other instance are stored once, also after a resume") {
    Recording run(4);
    run.add({0, 1, 0, /**/ 2, 3, 4, /**/ 5, 0, 1, /**/ 4, 2, 0});
    CHECK(run.stored_pages() == 6);
    // The first instance takes a page that the last gives up, and another that the second keeps.
    run.add({5, 1, 3, /**/ 2, 3, 4, /**/ 6, 0, 1, /**/ 0, 2, 6});
    CHECK(run.stored_pages() == 7);
    run.resume();
    run.add({6, 0, 2, /**/ 1, 5, 7, /**/ 7, 4, 3, /**/ 1, 0, 0});
    CHECK(run.stored_pages() == 8);
}

TEST_CASE("Over a long run, no page is stored while the checkpoint before has its like") {
    constexpr std::uint32_t instances = 5;
    Recording run(instances);
    std::mt19937 random(1);
    std::set<std::uint32_t> before;
    std::size_t new_pages = 0;
    Recording::Numbers numbers(3 * instances);
    for (std::uint32_t fresh = 1; fresh < 600;) {
        const Recording::Numbers old = numbers;
        for (std::uint32_t& number : numbers) number = random() % 3 == 0 ? old[random() % old.size()] : fresh++;
        const std::set now(numbers.begin(), numbers.end());
        new_pages += std::ranges::count_if(now, [&](std::uint32_t number) { return !before.contains(number); });
        before = now;
        run.add(numbers);
    }
    CHECK(run.stored_pages() == new_pages);
}

TEST_CASE("Pages whose digests collide are kept apart") {
    /// Gives every page of named state the same digest.
    struct Colliding final : Snapshot {
        explicit Colliding(Images images) : images(std::move(images)) {}
        std::size_t bytes() const override { return 0; }
        void read(const std::function<void(const PageRun&)>& visit) override {
            std::vector<PageKey> keys(images.size() * page_count(images.layout()));
            hash_pages(images, keys);
            for (PageKey& key : keys) key.digest = UINT64_MAX;
            visit({.keys = keys, .words = images.words()});
        }
        Images images;
    };
    Recording run(2);
    run.writer().add(std::make_unique<Colliding>(run.next_images({1, 2, 3, /**/ 4, 5, 1})));
    run.writer().add(std::make_unique<Colliding>(run.next_images({1, 6, 3, /**/ 7, 5, 2})));
    CHECK(run.stored_pages() == 7);
}

TEST_CASE("The check tells apart pages that are built to have one XXH64") {
    // A lane of XXH64 adds input * prime2 and rotates by 31, so a difference of 2^32 there becomes the top bit. The
    // multiplication that follows keeps it so, and the top bit of the lane's next input takes it away again.
    constexpr std::uint64_t prime2 = 0xc2b2ae3d27d4eb4f;
    std::uint64_t inverse = prime2;
    for (int i = 0; i < 5; ++i) inverse *= 2 - prime2 * inverse;
    const std::vector<Word> page(page_words);
    int collisions = 0;
    for (const std::uint64_t difference : {inverse << 32, 0 - (inverse << 32)}) {
        std::vector<Word> other = page;
        write64(other, 0, difference);
        write64(other, 8, std::uint64_t{1} << 63);
        collisions += PageKey::of(page).digest == PageKey::of(other).digest ? 1 : 0;
        CHECK(PageKey::of(page).check != PageKey::of(other).check);
    }
    CHECK(collisions == 1);
}

TEST_CASE("Frames that many threads compress are written in order, between ring entries and commits") {
    constexpr std::uint32_t instances = 300; // Over a dozen frames a checkpoint.
    Recording run(instances);
    Recording::Numbers numbers(3 * instances);
    RingEntries entries;
    const std::vector<Word> payload(100, 7);
    for (std::uint64_t i = 0; i < 1000; ++i) entries.append({.cycle = {0}, .instance = i / 4, .payload = payload});
    std::uint32_t fresh = 1;
    for (int round = 0; round < 3; ++round) {
        for (std::uint32_t& number : numbers) number = fresh++;
        if (round == 1) run.writer().add(entries);
        run.add(numbers);
        if (round == 1) run.writer().commit();
    }
    CHECK(run.stored_pages() == 9 * instances);

    const RunReader reader = run.open();
    RingEntries stored;
    reader.for_each_entry(reader.checkpoints()[1], [&](const RingEntry& entry) { stored.append(entry); });
    CHECK(stored == entries);
    // Random pages shrink by a bit a word at most.
    CHECK(run.writer().last_cost().bytes > 0.9 * 3 * instances * page_words * sizeof(Word));
    CHECK(run.writer().last_cost().bytes < 1.1 * 3 * instances * page_words * sizeof(Word));
}

TEST_CASE("A write that fails on a compressing thread is reported, and the last commit stands") {
    constexpr std::uint32_t instances = 300;
    Recording run(instances);
    Recording::Numbers numbers(3 * instances);
    run.add(numbers);
    run.writer().commit();

    std::iota(numbers.begin(), numbers.end(), 1);
    rlimit usual{};
    REQUIRE(getrlimit(RLIMIT_FSIZE, &usual) == 0);
    const rlimit small{.rlim_cur = 1 << 20, .rlim_max = usual.rlim_max};
    const auto handler = std::signal(SIGXFSZ, SIG_IGN);
    REQUIRE(setrlimit(RLIMIT_FSIZE, &small) == 0);
    std::string message;
    try {
        run.add(numbers);
        run.writer().commit();
    } catch (const Error& error) {
        message = error.what();
    }
    setrlimit(RLIMIT_FSIZE, &usual);
    std::signal(SIGXFSZ, handler);

    CHECK_THAT(message, Catch::Matchers::ContainsSubstring("cannot write"));
    CHECK(run.open().checkpoints().size() == 1);
    CHECK_NOTHROW(run.open().check_records());
}
