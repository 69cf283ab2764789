#include "state/file/records.hpp"
#include "state/file/run_index.hpp"
#include "state/write/background_writer.hpp"
#include "support/error.hpp"
#include "tests/state/sample_run.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

using namespace replay;
using Catch::Matchers::ContainsSubstring;
using replay::test::Sample;
namespace fs = std::filesystem;

TEST_CASE("A writer drops a torn tail and goes on") {
    const Sample sample;
    const std::vector<std::size_t> commits = sample.record();
    sample.overwrite(read_file(sample.path).substr(0, commits[1] + 60) + std::string(5000, '\xff'));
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

TEST_CASE("What cannot be re-executed gets one copy far from it, whichever writer gets that far") {
    const Sample sample;
    sample.record();
    std::mt19937 random(1);
    for (std::uint64_t cycle = 30; cycle < 150; cycle += 10) {
        const auto writer = sample.reopen();
        std::vector<Word> noise(4000);
        std::ranges::generate(noise, std::ref(random));
        RingEntries entries;
        entries.append({.cycle = {cycle - 1}, .payload = noise});
        writer->add(entries);
        if (cycle == 50) writer->add(InputLog{.live = {{.entry = {.cycle = {45}, .payload = Bits(8, 'a')}}}});
        writer->add(sample.images(cycle, 0, 2));
        writer->commit();
    }
    const File file = File::open_to_read(sample.path);
    std::map<std::uint64_t, std::vector<bool>> is_far;
    for (auto record = read_header(file, first_record); record; record = read_header(file, record->end())) {
        if (record->header.kind != RecordKind::copy) continue;
        const std::string content = read_content(file, *record);
        std::string_view bytes = content;
        const std::uint64_t offset = take_value<std::uint64_t>(bytes).value();
        is_far[offset].push_back(record->offset >= offset + bytes.size() + 65536);
    }
    CHECK(is_far.size() == 3); // The design, the setup and the live input.
    for (const auto& [offset, copies] : is_far) CHECK(copies == std::vector{false, true});
}

TEST_CASE("A newer format is named as such") {
    const Sample sample;
    sample.record();
    std::string bytes = read_file(sample.path);
    bytes[8] = 99;
    sample.overwrite(bytes);
    CHECK_THROWS_WITH(sample.open(), ContainsSubstring("format version 99") && ContainsSubstring("newer"));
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
    const std::size_t committed = fs::file_size(sample.path);
    Images changed = sample.images(10, 0, 1);
    for (Word& word : changed.words().subspan(sample.layout->state_offset())) ++word;
    writer->add(changed);
    while (fs::file_size(sample.path) == committed) std::this_thread::yield(); // Another thread writes the frame.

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
    CHECK_THROWS_WITH(sample.create(true), ContainsSubstring("is not a run file"));
    const std::string older = file_start() + "precious";
    sample.overwrite(older);
    CHECK_THROWS_WITH(sample.create(), ContainsSubstring("replace it with --force"));
    sample.checkpoint(*sample.create(true), 0);
    CHECK(read_file(sample.path) == older);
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
    CHECK(sample.open().inputs().live == Log<LiveEntry>{{.entry = {.cycle = {3}, .payload = Bits(8, 'a')}}});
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
