// What becomes of a catalog of several pieces, when the file ends among them.
#include "state/file/run_index.hpp"
#include "state/salvage/salvage.hpp"
#include "tests/state/sample_run.hpp"
#include "tests/state/watched_disk.hpp"

#include <catch2/catch_test_macros.hpp>

using namespace replay;
using namespace replay::test;

namespace {

/// Commits cycle 0, and then these inputs with a checkpoint in each cycle. The file is cut after some pieces of that.
void record_and_cut(const Sample& sample, const InputLog& inputs, std::uint64_t last_cycle, int pieces) {
    const auto writer = sample.create();
    sample.checkpoint(*writer, 0);
    writer->commit();
    std::uint64_t end = std::filesystem::file_size(sample.path);
    writer->add(inputs);
    for (std::uint64_t cycle = 1; cycle <= last_cycle; ++cycle) sample.checkpoint(*writer, cycle);
    writer->commit();
    for (const File file = File::open_to_read(sample.path); pieces > 0;) {
        const Record record = read_header(file, end).value();
        if (record.header.kind == RecordKind::catalog) --pieces;
        end = record.end();
    }
    std::filesystem::resize_file(sample.path, end);
}

Assignment set_at(std::uint64_t cycle) { return {.cycle = {cycle}, .element = "count", .width = 32, .values = {1}}; }

Catalog salvaged(const Sample& sample) { return Salvage(File::open_to_read(sample.path)).catalog(); }

void require_kept(const Sample& sample, std::uint64_t cycle) {
    REQUIRE(sample.open().last_cycle().value == cycle);
    REQUIRE(salvaged(sample).checkpoints.back().cycle.value == cycle);
    sample.reopen();
    const RunReader reader = sample.open();
    reader.check_records();
    REQUIRE(reader.torn_tail().empty());
    REQUIRE(reader.last_cycle().value == cycle);
    REQUIRE(sample.holds_truth(reader));
}

} // namespace

TEST_CASE("Checkpoints after the last commit count if the inputs that led to them are there") {
    const Sample sample;
    const WatchedDisk disk;
    const InputLog typed{.live = std::vector<LiveEntry>(live_entries_per_record + 1, {.entry = {.payload = Bits(8)}})};

    SECTION("the first of two pieces of checkpoints") {
        record_and_cut(sample, {.assignments = {set_at(255)}}, 300, 1);
        require_kept(sample, 256);
        CHECK(sample.open().inputs().assignments == std::vector{set_at(255)});
    }
    SECTION("both pieces of the inputs") {
        record_and_cut(sample, typed, 3, 2);
        require_kept(sample, 3);
        CHECK(sample.open().inputs().live.size() == typed.live.size());
    }
    SECTION("but not with only the first") {
        record_and_cut(sample, typed, 3, 1);
        require_kept(sample, 0);
        CHECK(sample.open().inputs().live.empty());
    }
    SECTION("and repair must take out what a testbench set later") {
        record_and_cut(sample, {.assignments = {set_at(255), set_at(256)}}, 300, 1);
        CHECK_THROWS_AS(sample.reopen(), Damage);
        CHECK(salvaged(sample).checkpoints.back().cycle == Cycle{256});
        CHECK(salvaged(sample).inputs.assignments == std::vector{set_at(255)});
    }
}

TEST_CASE("A tail that has copies of committed records is whole all the same") {
    const Sample sample;
    const WatchedDisk disk;
    {
        const auto writer = sample.create();
        sample.checkpoint(*writer, 0);
        writer->commit();
        std::vector<Word> noise(20'000); // It takes the file far enough for a second copy of the design.
        std::ranges::generate(noise, std::mt19937(1));
        RingEntries entries;
        entries.append({.cycle = {9}, .payload = noise});
        writer->add(entries);
        writer->add(sample.images(10, 0, 2));
        writer->commit();
    }
    const std::uint64_t commit = sample.open().index().last_commit().offset;
    std::filesystem::resize_file(sample.path, commit);
    CHECK(sample.open().last_cycle() == Cycle{10});
    sample.reopen();
    sample.open().check_records();
    CHECK(sample.open().index().last_commit().offset == commit);
}
