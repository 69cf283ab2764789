// Whatever happens to a file or its disk, the result is right data or a clear error.
#include "state/file/run_index.hpp"
#include "state/salvage/salvage.hpp"
#include "state/write/prune.hpp"
#include "tests/state/sample_run.hpp"
#include "tests/state/watched_disk.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

using namespace replay;
using namespace replay::test;
using Catch::Matchers::ContainsSubstring;
using Call = WatchedDisk::Call;
using Fault = WatchedDisk::Fault;
namespace fs = std::filesystem;

namespace {

/// Records with two writers, the first of which leaves a torn tail. `committed` hears of each commit that returned.
void record_with_a_stop(const Sample& sample, const std::function<void(std::uint64_t cycle)>& committed) {
    const auto commit = [&](RunWriter& writer, std::initializer_list<std::uint64_t> cycles) {
        for (const std::uint64_t cycle : cycles) sample.checkpoint(writer, cycle);
        writer.commit();
        committed(std::max(cycles));
    };
    {
        const auto writer = sample.create();
        commit(*writer, {0});
        commit(*writer, {10, 20});
    }
    {
        File file = File::open_to_write(sample.path);
        file.write(file.size(), std::string(2000, 'x'));
    }
    const auto writer = sample.reopen();
    commit(*writer, {30});
    commit(*writer, {40, 50});
}

/// The file holds at least what was committed, has no damage, and goes on.
void require_survival(const Sample& sample, std::uint64_t committed) {
    const WatchedDisk disk;
    {
        const RunReader reader = sample.open();
        REQUIRE(reader.last_cycle().value >= committed);
        reader.check_records();
    }
    {
        const auto writer = sample.reopen();
        sample.checkpoint(*writer, 99);
        writer->commit();
    }
    const RunReader reader = sample.open();
    reader.check_records();
    REQUIRE(reader.torn_tail().empty());
    REQUIRE(reader.last_cycle() == Cycle{99});
    REQUIRE(sample.holds_truth(reader));
}

/// The file after a power loss: all of the operations up to the last sync, and any sectors of the others.
std::string after_power_loss(std::span<const WatchedDisk::Operation> operations, bool syncs_work,
                             std::mt19937& random) {
    constexpr std::size_t sector = 32; // Smaller than a header, so that those tear too.
    std::size_t durable = 0;
    for (std::size_t i = 0; i < operations.size() && syncs_work; ++i) {
        if (operations[i].call == Call::sync) durable = i;
    }
    const unsigned eighths_lost = random() % 8;
    const char filler = random() % 2 == 0 ? '\0' : '\xa5';
    std::string bytes;
    for (std::size_t i = 0; i < operations.size(); ++i) {
        const auto happens = [&] { return i < durable || random() % 8 >= eighths_lost; };
        const auto& [call, offset, written] = operations[i];
        if (call == Call::truncate && happens()) bytes.resize(offset);
        if (call != Call::write) continue;
        if (happens()) bytes.resize(std::max(bytes.size(), offset + written.size()), filler);
        for (std::size_t done = 0; done < written.size();) {
            const std::size_t count = std::min(written.size() - done, sector - (offset + done) % sector);
            if (happens()) {
                bytes.resize(std::max(bytes.size(), offset + done + count), filler);
                bytes.replace(offset + done, count, written, done, count);
            }
            done += count;
        }
    }
    return bytes;
}

/// Whether it throws Error. Otherwise `read` must return true.
bool is_refused(const std::function<bool()>& read) {
    bool right = false;
    try {
        right = read();
    } catch (const Error&) {
        return true;
    }
    REQUIRE(right);
    return false;
}

void record_many(const Sample& sample, std::uint64_t count) {
    const WatchedDisk disk;
    const auto writer = sample.create(true);
    for (std::uint64_t i = 0; i < count; ++i) {
        sample.checkpoint(*writer, 10 * i);
        writer->commit();
    }
}

} // namespace

TEST_CASE("A run file cut at any length opens at its last whole catalog") {
    const Sample sample;
    const std::vector<std::size_t> commits = sample.record();
    std::vector<std::size_t> ends; // The first checkpoint needs its commit, without which a file has no name.
    const File file = File::open_to_read(sample.path);
    for (auto record = read_header(file, first_record); record; record = read_header(file, record->end())) {
        if (record->header.kind == RecordKind::catalog)
            ends.push_back(std::max<std::size_t>(record->end(), commits[0]));
    }
    for (std::size_t length = commits.back() + 1; length-- > 0;) {
        CAPTURE(length);
        fs::resize_file(sample.path, length);
        const auto whole = static_cast<std::size_t>(std::ranges::upper_bound(ends, length) - ends.begin());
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

TEST_CASE("A flipped bit in any byte is damage, and in the last commit record no writer drops what it commits") {
    const Sample sample;
    const std::size_t size = sample.record().back();
    const std::uint64_t last_commit = sample.open().index().last_commit().offset;
    for (std::size_t at = 0; at < size; ++at) {
        CAPTURE(at);
        sample.flip(at);
        const bool refused = is_refused([&] { return sample.holds_truth(sample.open()); });
        if (at >= last_commit) {
            REQUIRE_FALSE(refused);
            REQUIRE(sample.open().last_cycle() == Cycle{10});
            const auto names_it = ContainsSubstring(std::format("damaged: the commit record at byte {}", last_commit));
            REQUIRE_THAT(sample.open().torn_tail(), names_it);
            REQUIRE_THROWS_WITH(sample.open().check_records(), names_it);
            REQUIRE_THROWS_WITH(sample.reopen(), names_it);
            REQUIRE_THROWS_WITH(SizeBudget(File::open_to_write(sample.path), size, sample.layout).thin({}), names_it);
            REQUIRE(fs::file_size(sample.path) == size);
        } else if (at >= first_record) {
            REQUIRE_THROWS_WITH(sample.open().check_records(),
                                ContainsSubstring("is damaged") && ContainsSubstring("at byte"));
        } else {
            REQUIRE(refused);
        }
        sample.flip(at);
    }
}

TEST_CASE("A last commit record that is blank in part is torn, unless its writer went on") {
    const Sample sample;
    const WatchedDisk disk;
    sample.record();
    const Record commit = sample.open().index().last_commit();
    {
        const auto writer = sample.reopen();
        sample.checkpoint(*writer, 30);
        writer->commit();
    }
    std::string bytes = read_file(sample.path);
    bytes.pop_back();
    std::string changed = bytes.substr(0, commit.end());
    bytes.replace(commit.offset + sizeof commit.header, commit.header.body_size, commit.header.body_size, '\0');
    sample.overwrite(bytes);
    CHECK_THROWS_AS(sample.reopen(), Damage);

    changed.replace(commit.end() - 9, 4, "junk");
    sample.overwrite(changed);
    CHECK_THROWS_AS(sample.reopen(), Damage);

    sample.overwrite(bytes.substr(0, commit.end()));
    require_survival(sample, 20);
}

TEST_CASE("A flipped bit in the index never leads to a wrong checkpoint") {
    const Sample sample;
    record_many(sample, 130);
    const RunReader whole = sample.open();
    const File file = File::open_to_read(sample.path);
    const auto seeks_right = [&] {
        const RunReader reader = sample.open();
        const Checkpoint& found = reader.checkpoint_before(Cycle{555});
        return reader.last_cycle() == Cycle{1290} && found.cycle == Cycle{550} &&
               std::ranges::equal(reader.images(sample.layout, found, 0, 2).words(), sample.images(550, 0, 2).words());
    };
    // The root is not needed, since the index can be made again.
    const Record root = record_at(file, whole.index().note().root, RecordKind::root);
    const Record node =
        record_at(file, whole.index().top().levels(IndexList::frames).at(1).at(0).offset, RecordKind::node);
    for (const Record& record : {root, node}) {
        for (std::uint64_t at = record.offset; at < record.end(); ++at) {
            CAPTURE(at);
            sample.flip(at);
            const bool in_root_body = at >= root.offset + sizeof(RecordHeader) && at < root.end();
            REQUIRE(is_refused(seeks_right) != in_root_body);
            if (at % 64 == 0) REQUIRE_THROWS_AS(sample.open().check_records(), Damage);
            sample.flip(at);
        }
    }
}

TEST_CASE("A run survives the failure of each write, sync and rename in turn") {
    const Fault fault = GENERATE(Fault::once, Fault::torn, Fault::for_good);
    std::size_t failing = 0;
    for (;; ++failing) {
        CAPTURE(fault, failing);
        const Sample sample;
        std::optional<std::uint64_t> committed;
        {
            WatchedDisk disk;
            disk.failing = failing;
            disk.fault = fault;
            try {
                record_with_a_stop(sample, [&](std::uint64_t cycle) { committed = cycle; });
                REQUIRE(disk.operations.size() <= failing); // No failure goes unreported.
                break;
            } catch (const Error& error) {
                REQUIRE_THAT(error.what(), ContainsSubstring("run.ckpt: No space left on device"));
            }
        }
        REQUIRE(std::distance(fs::directory_iterator(sample.folder.path()), {}) == (fs::exists(sample.path) ? 1 : 0));
        if (committed || fs::exists(sample.path)) require_survival(sample, committed.value_or(0));
    }
    CHECK(failing > 25);
}

TEST_CASE("A run survives a power loss that drops, tears and reorders whatever was not synced") {
    const Sample sample;
    std::vector<WatchedDisk::Operation> operations;
    std::map<std::size_t, std::uint64_t> committed_after{{0, 0}};
    {
        WatchedDisk disk;
        record_with_a_stop(sample, [&](std::uint64_t cycle) { committed_after[disk.operations.size()] = cycle; });
        operations = disk.operations;
    }
    const auto renamed = std::ranges::find(operations, Call::rename, &WatchedDisk::Operation::call);
    REQUIRE(std::next(renamed)->call == Call::sync_folder);

    std::mt19937 random(1);
    std::size_t damaged_without_syncs = 0;
    for (auto count = static_cast<std::size_t>(renamed - operations.begin()); count <= operations.size(); ++count) {
        for (int trial = 0; trial < 8; ++trial) {
            CAPTURE(count, trial);
            sample.overwrite(after_power_loss(std::span(operations).first(count), true, random));
            const std::uint64_t committed = std::prev(committed_after.upper_bound(count))->second;
            if (sample.open().index().tail().damage.empty()) {
                require_survival(sample, committed);
                continue;
            }
            // A catalog reached the disk, and data before it did not. No writer drops what repair can make of that.
            REQUIRE(sample.open().last_cycle().value >= committed);
            REQUIRE(sample.holds_truth(sample.open()));
            REQUIRE_THROWS_AS(sample.reopen(), Damage);
            REQUIRE(Salvage(File::open_to_read(sample.path)).catalog().checkpoints.back().cycle >
                    sample.open().last_cycle());
        }
        sample.overwrite(after_power_loss(std::span(operations).first(count), false, random));
        damaged_without_syncs += is_refused([&] { return sample.holds_truth(sample.open()); }) ? 1 : 0;
    }
    CHECK(damaged_without_syncs > 0);
}

TEST_CASE("Pruning leaves the old run or the new, whichever write, sync or rename fails") {
    const Fault fault = GENERATE(Fault::once, Fault::for_good);
    const Sample sample;
    record_many(sample, 12);
    const std::string original = read_file(sample.path);
    for (std::size_t failing = 0;; ++failing) {
        CAPTURE(fault, failing);
        sample.overwrite(original);
        const RunReader live_reader = sample.open();
        bool renamed = false;
        bool failed = true;
        {
            WatchedDisk disk;
            disk.failing = failing;
            disk.fault = fault;
            const auto thin = [&] {
                SizeBudget(File::open_to_write(sample.path), original.size() / 2, sample.layout).thin({});
                return true;
            };
            failed = is_refused(thin);
            renamed = disk.operations.back().call == Call::sync_folder;
            // So a power loss cannot give the name to less than all of the new run.
            const auto rename = std::ranges::find(disk.operations, Call::rename, &WatchedDisk::Operation::call);
            if (renamed) REQUIRE(std::prev(rename)->call == Call::sync);
        }
        REQUIRE((read_file(sample.path) == original) != renamed);
        REQUIRE(std::distance(fs::directory_iterator(sample.folder.path()), {}) == 1);
        if (!renamed) continue;
        REQUIRE(sample.holds_truth(live_reader));
        const RunReader reader = sample.open();
        reader.check_records();
        REQUIRE(reader.checkpoints().size() < 12);
        REQUIRE(reader.last_checkpoint().digests == live_reader.last_checkpoint().digests);
        if (!failed) break;
    }
}

TEST_CASE("Thinning replaces no file but the one that it holds") {
    const Sample sample;
    record_many(sample, 12);
    WatchedDisk disk;
    const std::string original = read_file(sample.path);
    const fs::path other = sample.folder.path() / "other.ckpt";
    const fs::path link = sample.folder.path() / "link.ckpt";
    fs::create_symlink(sample.path, link);
    SizeBudget budget(File::open_to_write(link), original.size() / 2, sample.layout);
    const auto move_away = [&](double, double) {
        if (fs::exists(other)) return;
        fs::rename(sample.path, other);
        sample.overwrite("precious");
    };

    SECTION("when it is moved, before or meanwhile") {
        if (GENERATE(true, false)) move_away(0, 0);
        CHECK_THROWS_AS(budget.thin(move_away), Moved);
        CHECK(read_file(sample.path) == "precious");
        CHECK(read_file(other) == original);
    }
    SECTION("when it is moved at the last instant") {
        disk.before_rename = [&] { move_away(0, 0); };
        CHECK_THROWS_AS(budget.thin({}), Moved);
        CHECK(read_file(sample.path) == "precious");
        CHECK(read_file(other) == original);
    }
    SECTION("when its link is pointed elsewhere") {
        write_file(other, "precious");
        fs::remove(link);
        fs::create_symlink(other, link);
        budget.thin({});
        budget.thin({});
        CHECK(read_file(other) == "precious");
        CHECK(fs::file_size(sample.path) <= original.size() / 2);
        CHECK(sample.open().last_cycle() == Cycle{110});
    }
    CHECK(std::distance(fs::directory_iterator(sample.folder.path()), {}) == 3);
}
