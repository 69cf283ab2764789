#include "state/background_writer.hpp"
#include "state/run_index.hpp"
#include "support/error.hpp"
#include "support/files.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fstream>
#include <random>

using namespace replay;
using Catch::Matchers::ContainsSubstring;
namespace fs = std::filesystem;

namespace {

/// Made-up images and entries, which are a function of the cycle and the instance.
struct Sample {
    explicit Sample(std::uint64_t depth = 4, std::uint32_t instances = 2)
        : layout(std::make_shared<Layout>(
              std::vector<Element>{{.name = "count", .width = 32}, {.name = "mem", .width = 32, .depth = depth}},
              std::vector<std::string>{"display"})),
          instances(instances) {}

    Images images(std::uint64_t cycle, std::uint32_t first, std::uint32_t count) const {
        Images images(layout, count);
        for (std::uint32_t i = 0; i < count; ++i) {
            const Image image = images[i];
            std::mt19937 random(first + i);
            std::ranges::generate(image.subspan(layout->find("mem")->offset), random);
            write64(image, image_word::cycle, cycle);
            write64(image, image_word::instance, first + i);
            image[layout->find("count")->offset] = static_cast<Word>(cycle * 7);
        }
        return images;
    }

    static RingEntries entries(std::uint64_t cycle) {
        RingEntries entries;
        const std::vector<Word> payload{static_cast<Word>(cycle), 5};
        if (cycle > 0) entries.append({.cycle = {cycle - 1}, .instance = 1, .site = 3, .payload = payload});
        return entries;
    }

    std::unique_ptr<RunWriter> create(bool replace = false) const {
        auto writer =
            std::make_unique<RunWriter>(File::create(path, replace), RunSetup{.instances = instances}, "model", layout);
        writer->add(Stretch{.interval = 10, .backend = "test"});
        return writer;
    }

    std::unique_ptr<RunWriter> reopen() const {
        File file = File::open_to_write(path);
        const RunReader reader(file.duplicate());
        return std::make_unique<RunWriter>(std::move(file), reader, layout);
    }

    void checkpoint(RunWriter& writer, std::uint64_t cycle) const {
        writer.add(entries(cycle));
        writer.add(images(cycle, 0, instances));
    }

    /// Commits cycles 0, 10 and 20, and returns the file's size after each.
    std::vector<std::size_t> record() const {
        const auto writer = create();
        std::vector<std::size_t> sizes;
        for (const std::uint64_t cycle : {0, 10, 20}) {
            checkpoint(*writer, cycle);
            writer->commit();
            sizes.push_back(fs::file_size(path));
        }
        return sizes;
    }

    void overwrite(std::string_view bytes) const { std::ofstream(path, std::ios::binary) << bytes; }

    /// Whether all that the reader gives is what was written.
    bool holds_truth(const RunReader& reader) const {
        return reader.stored_model() == "model" &&
               std::ranges::all_of(reader.checkpoints(), [&](const Checkpoint& one) {
                   RingEntries stored;
                   reader.for_each_entry(one, [&](const RingEntry& entry) { stored.append(entry); });
                   return stored == entries(one.cycle.value) &&
                          std::ranges::equal(reader.images(layout, one, 0, instances).words(),
                                             images(one.cycle.value, 0, instances).words());
               });
    }

    RunReader open() const { return RunReader(File::open_to_read(path)); }

    TemporaryFolder folder;
    fs::path path = folder.path() / "run.ckpt";
    std::shared_ptr<const Layout> layout;
    std::uint32_t instances;
};

} // namespace

TEST_CASE("A run file cut at any length opens at its last whole commit") {
    const Sample sample;
    const std::vector<std::size_t> commits = sample.record();
    const std::string bytes = read_file(sample.path);
    for (std::size_t length = 0; length <= bytes.size(); ++length) {
        CAPTURE(length);
        sample.overwrite(bytes.substr(0, length));
        const auto whole = static_cast<std::size_t>(std::ranges::upper_bound(commits, length) - commits.begin());
        if (whole == 0) {
            REQUIRE_THROWS_AS(sample.open(), Error);
            continue;
        }
        const RunReader reader = sample.open();
        REQUIRE(reader.checkpoints().size() == whole);
        REQUIRE(reader.torn_tail().empty() == (length == commits[whole - 1]));
        REQUIRE(sample.holds_truth(reader));
    }
}

TEST_CASE("A flipped bit in any byte is damage, except that in the last commit record it is a torn tail") {
    const Sample sample;
    sample.record();
    const std::string bytes = read_file(sample.path);
    const std::uint64_t last_commit = sample.open().index().last_commit().offset;
    for (std::size_t at = 0; at < bytes.size(); ++at) {
        CAPTURE(at);
        std::string flipped = bytes;
        flipped[at] = static_cast<char>(flipped[at] ^ (1 << (at % 8)));
        sample.overwrite(flipped);
        if (at < last_commit) {
            REQUIRE_THROWS_AS(sample.open().check_records(), Error);
            continue;
        }
        const RunReader reader = sample.open();
        REQUIRE(reader.last_cycle() == Cycle{10});
        REQUIRE_THAT(reader.torn_tail(), ContainsSubstring("torn tail"));
        REQUIRE(sample.holds_truth(reader));
    }
}

TEST_CASE("A writer drops a torn tail and goes on") {
    const Sample sample;
    const std::vector<std::size_t> commits = sample.record();
    sample.overwrite(read_file(sample.path).substr(0, commits[2] - 1) + std::string(5000, '\xff'));
    {
        const auto writer = sample.reopen();
        sample.checkpoint(*writer, 15);
        writer->commit();
    }
    const RunReader reader = sample.open();
    CHECK(reader.checkpoints().size() == 3);
    CHECK(reader.last_cycle() == Cycle{15});
    CHECK(reader.torn_tail().empty());
    CHECK(sample.holds_truth(reader));
}

TEST_CASE("A newer format is named as such") {
    const Sample sample;
    sample.record();
    std::string bytes = read_file(sample.path);
    bytes[8] = 3;
    sample.overwrite(bytes);
    CHECK_THROWS_WITH(sample.open(), ContainsSubstring("format version 3") && ContainsSubstring("newer"));
}

TEST_CASE("Only pages that changed are stored, also after a resume") {
    const Sample sample(100'000, 2); // 800 kB that do not compress.
    const std::vector<std::size_t> commits = sample.record();
    const auto writer = sample.reopen();
    sample.checkpoint(*writer, 30);
    writer->commit();
    CHECK(commits[0] > 800'000);
    CHECK(fs::file_size(sample.path) - commits[0] < 3 * 2 * 2 * page_words * sizeof(Word));
    CHECK(sample.holds_truth(sample.open()));
}

TEST_CASE("One instance is read without the frames of the others") {
    const Sample sample(1000, 300);
    const std::vector<std::size_t> commits = sample.record();
    std::string bytes = read_file(sample.path);
    bytes[1000] = static_cast<char>(~bytes[1000]);
    sample.overwrite(bytes);
    const RunReader reader = sample.open();
    const Checkpoint& first = reader.checkpoints().front();
    CHECK(std::ranges::equal(reader.images(sample.layout, first, 299, 1).words(), sample.images(0, 299, 1).words()));
    CHECK_THROWS_WITH(reader.images(sample.layout, first, 0, 1), ContainsSubstring("damaged"));
}

TEST_CASE("Digests combine by instance number, in any order") {
    const Sample sample;
    const auto digests_of = [&](std::initializer_list<std::uint32_t> instances, std::uint64_t seed = 0) {
        ImageDigests digests;
        for (const std::uint32_t instance : instances) {
            Images images = sample.images(5, instance, 1);
            write64(images[0], image_word::seed, seed);
            digests.add(*sample.layout, images[0], page_digests(*sample.layout, images[0]));
        }
        return digests;
    };
    CHECK(digests_of({0, 1, 2}) == digests_of({2, 0, 1}));
    CHECK(digests_of({0, 1}).history != digests_of({0, 2}).history);
    CHECK(digests_of({0}, 1).image != digests_of({0}, 2).image);
    CHECK(digests_of({0}, 1).state == digests_of({0}, 2).state);
}

TEST_CASE("A file has one writer, and its uncommitted records are no torn tail") {
    const Sample sample(100'000, 1);
    const auto writer = sample.create();
    sample.checkpoint(*writer, 0);
    writer->commit();
    Images changed = sample.images(10, 0, 1);
    for (Word& word : changed[0].subspan(sample.layout->state_offset())) ++word;
    writer->add(changed);

    const RunReader reader = sample.open();
    CHECK(fs::file_size(sample.path) > reader.index().last_commit().end());
    CHECK(reader.torn_tail().empty());
    CHECK(reader.checkpoints().size() == 1);
    CHECK_THROWS_WITH(sample.reopen(), ContainsSubstring("in use"));
    CHECK_THROWS_WITH(sample.create(true), ContainsSubstring("in use"));
}

TEST_CASE("A file is replaced only by the first commit of another") {
    const Sample sample;
    sample.overwrite("precious");
    CHECK_THROWS_WITH(sample.create(), ContainsSubstring("--force"));
    sample.checkpoint(*sample.create(true), 0);
    CHECK(read_file(sample.path) == "precious");
    CHECK(std::distance(fs::directory_iterator(sample.folder.path()), {}) == 1);
}

TEST_CASE("Entries and inputs after the last checkpoint are not committed") {
    const Sample sample;
    const auto writer = sample.create();
    sample.checkpoint(*writer, 0);
    writer->add(Sample::entries(4));
    writer->add(InputLog{.live = {{.entry = {.cycle = {3}, .payload = Bits(8, 'a')}}}});
    writer->commit();
    CHECK(sample.open().inputs().live.empty());
    CHECK(sample.holds_truth(sample.open()));

    writer->add(sample.images(4, 0, 2));
    writer->commit();
    CHECK(sample.open().inputs().live.at(0).entry == InputEntry{.cycle = {3}, .payload = Bits(8, 'a')});
    CHECK(sample.holds_truth(sample.open()));
}

TEST_CASE("Small checkpoints written in the background share frames and commits") {
    const Sample sample;
    constexpr std::uint64_t count = 2000;
    {
        BackgroundWriter writer(sample.create());
        for (std::uint64_t cycle = 0; cycle < count; ++cycle) {
            writer.add(Sample::entries(cycle));
            writer.add(sample.images(cycle, 0, 1));
            writer.add(sample.images(cycle, 1, 1));
        }
    }
    CHECK(sample.open().checkpoints().size() == count);
    CHECK(sample.holds_truth(sample.open()));
    CHECK(fs::file_size(sample.path) < count * 3 * sizeof(RecordHeader));
}
