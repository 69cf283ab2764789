#include "replay/edit/repair.hpp"

#include "models/rtl/design_model.hpp"
#include "models/self_test/sketch.hpp"
#include "replay/record/recorder.hpp"
#include "state/file/run_index.hpp"
#include "support/files.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

using namespace replay;
using Catch::Matchers::ContainsSubstring;

namespace {

/// A counter that is logged, a sum that an injection changes, and a register that is large and never changes.
std::shared_ptr<const Model> logged_counter() {
    Sketch sketch;
    const NetId count = sketch.counter("count", 32, {.net = sketch.clock});
    const auto sum = sketch.reg("sum", 32);
    sketch.flop(sum, sketch.binary(Op::add, sum.q, sketch.binary(Op::add, count, sketch.instance(32))));
    sketch.reg("table", 64 * 1024, 0x5eed);
    sketch.emit(sketch.equals(sketch.resize(count, 2), 1), sum.q);
    return make_design_model(sketch.finished());
}

/// A run with checkpoints every 4 cycles, and commits at 0, 8, 16 and 22.
struct Damaged {
    Damaged() {
        RunHost host;
        record(
            *logged_counter(),
            {.file = path,
             .instances = 2,
             .injections = {{.cycle = {0}, .element = "sum", .bit = 9}, {.cycle = {10}, .element = "sum", .bit = 4}}},
            {.stop = {8}, .backend = "interp", .interval = 4}, host);
        for (const std::uint64_t stop : {16, 22}) {
            File file = File::open_to_write(path);
            const Run run(file.duplicate());
            resume(run, std::move(file), {.stop = {stop}, .backend = "interp"}, host);
        }
        bytes = read_file(path);
        whole = summary(path);
        const File file = File::open_to_read(path);
        for (auto record = read_header(file, first_record); record; record = read_header(file, record->end()))
            records.push_back(*record);
    }

    /// All that a run holds.
    static std::string summary(const std::filesystem::path& path) {
        const RunReader run(File::open_to_read(path));
        run.check_records();
        std::string text = run.torn_tail() + Digest::of(run.stored_model()).hex();
        for (const Stretch& stretch : run.stretches()) text += std::format("\nfrom {}", stretch.from.value);
        for (const Injection& flip : run.inputs().injections) text += std::format("\nflip {}", flip.cycle.value);
        for (const Checkpoint& checkpoint : run.checkpoints()) {
            run.for_each_entry(checkpoint, [&](const RingEntry& entry) {
                text += std::format(" {}:{}={}", entry.cycle.value, entry.instance, entry.payload[0]);
            });
            text += std::format("\n{} {}", checkpoint.cycle.value, checkpoint.digests.image.hex());
        }
        return text;
    }

    Repair repair_from(const std::string& damaged) const {
        write_file(path, damaged);
        Observer observer;
        return repair({.from = path, .to = repaired, .replace = true, .backend = "interp"}, observer);
    }

    const Record& nth(RecordKind kind, std::size_t skipped) const {
        return *std::ranges::find_if(records,
                                     [&](const Record& one) { return one.header.kind == kind && skipped-- == 0; });
    }

    std::string without(std::initializer_list<Record> lost) const {
        std::string damaged = bytes;
        for (const Record& record : lost)
            damaged.replace(record.offset, record.end() - record.offset, record.end() - record.offset, '\0');
        return damaged;
    }

    /// In memory, where a sync costs nothing.
    TemporaryFolder folder{"/dev/shm"};
    std::filesystem::path path = folder.path() / "run.ckpt";
    std::filesystem::path repaired = folder.path() / "repaired.ckpt";
    std::string bytes;
    std::string whole;
    std::vector<Record> records;
};

} // namespace

TEST_CASE("A run with a flipped bit in any field of any record is repaired in full") {
    const Damaged recording;
    std::vector<std::uint64_t> places{0, 7, 8, 11};
    for (const Record& record : recording.records) {
        for (const std::uint64_t field : {1, 4, 7, 8, 19, 29, 38, 40, 46}) places.push_back(record.offset + field);
        places.push_back(record.end() - 1);
    }
    for (const std::uint64_t at : places) {
        CAPTURE(at);
        std::string damaged = recording.bytes;
        damaged[at] = static_cast<char>(damaged[at] ^ 1 << at % 8);
        const Repair result = recording.repair_from(damaged);
        REQUIRE(result.faults.size() == 1);
        REQUIRE(result.losses.empty());
        REQUIRE(Damaged::summary(recording.repaired) == recording.whole);
        REQUIRE(read_file(recording.path) == damaged);
    }
}

TEST_CASE("A run with a block of zeros anywhere is repaired in full, or says what is lost") {
    const Damaged recording;
    constexpr std::size_t block = 256;
    std::size_t in_full = 0;
    std::size_t tried = 0;
    for (std::size_t at = 0; at < recording.bytes.size(); at += 61, ++tried) {
        CAPTURE(at);
        std::string damaged = recording.bytes;
        damaged.replace(at, block, std::min(block, damaged.size() - at), '\0');
        const Repair result = recording.repair_from(damaged);
        const Run run(recording.repaired);
        run.file().check_records();
        write_file(recording.path, recording.bytes);
        const Run original(recording.path);
        for (const Checkpoint& checkpoint : run.file().checkpoints())
            REQUIRE(checkpoint.digests == original.file().checkpoint_before(checkpoint.cycle).digests);
        REQUIRE(run.file().last_cycle() == result.last);
        if (result.last < Cycle{22} && result.losses.empty())
            REQUIRE_THAT(result.faults.back(), ContainsSubstring("torn tail"));
        if (result.last == Cycle{22} && result.losses.empty() && result.doubts.empty())
            REQUIRE(run.file().stretches().size() == 3);
        in_full += Damaged::summary(recording.repaired) == recording.whole ? 1 : 0;
    }
    CHECK(in_full > tried / 2);
}

TEST_CASE("Repair re-executes only what is damaged") {
    const Damaged recording;
    const Repair result = recording.repair_from(recording.without({recording.nth(RecordKind::data, 3)}));
    REQUIRE(result.rebuilt.size() == 1);
    CHECK(result.rebuilt[0].from == Cycle{8});
    CHECK(result.rebuilt[0].to == Cycle{16});
    CHECK(Damaged::summary(recording.repaired) == recording.whole);
}

TEST_CASE("Repair makes the checkpoints of a lost catalog again, up to the one that its commit names") {
    const Damaged recording;
    const Repair result = recording.repair_from(
        recording.without({recording.nth(RecordKind::catalog, 3), recording.nth(RecordKind::copy, 3)}));
    REQUIRE(result.losses.size() == 1);
    CHECK_THAT(result.losses[0], ContainsSubstring("the size budget") && ContainsSubstring("between cycles 16 and 22"));
    CHECK(result.last == Cycle{22});
    std::string expected = recording.whole;
    expected.erase(expected.find("\nfrom 16"), 8);
    CHECK(Damaged::summary(recording.repaired) == expected);
}

TEST_CASE("Without its design or its setup, and their copies, a run cannot be repaired") {
    const Damaged recording;
    CHECK_THROWS_WITH(recording.repair_from(
                          recording.without({recording.nth(RecordKind::data, 0), recording.nth(RecordKind::copy, 0)})),
                      ContainsSubstring("cannot be repaired: its design") && ContainsSubstring("bytes 12 to"));
    CHECK_THROWS_WITH(recording.repair_from(recording.without(
                          {recording.nth(RecordKind::catalog, 0), recording.nth(RecordKind::copy, 1)})),
                      ContainsSubstring("cannot be repaired: its first commit"));
    CHECK(std::distance(std::filesystem::directory_iterator(recording.folder.path()), {}) == 1);
}
