#include "state/run_reader.hpp"

#include <cassert>
#include <format>
#include <numeric>

namespace replay {

RunReader::RunReader(File file)
    : file_(std::move(file)), size_when_opened_(file_.size()), records_(committed_records(file_)),
      heap_(file_, records_) {
    for (const Record& record : records_) {
        if (record.header.kind == RecordKind::catalog && !add_catalog(catalog_, read_content(file_, record)))
            report_damage(std::format("the catalog at byte {} is not valid", record.offset));
    }
    if (!catalog_.setup) report_damage("it has no catalog");
    setup_ = *catalog_.setup;
    if (!std::ranges::is_sorted(stretches(), {}, &Stretch::from)) report_damage("its stretches are out of order");
}

const Checkpoint& RunReader::checkpoint_before(Cycle cycle) const {
    assert(cycle >= first_cycle());
    return *std::prev(std::ranges::upper_bound(checkpoints(), cycle, {}, &Checkpoint::cycle));
}

const Stretch& RunReader::stretch_of(Cycle cycle) const {
    assert(cycle >= first_cycle());
    return *std::prev(std::ranges::upper_bound(stretches(), cycle, {}, &Stretch::from));
}

std::string RunReader::torn_tail() const {
    const std::uint64_t end = last_commit().end();
    if (size_when_opened_ <= end || file_.has_other_writer() || file_.size() != size_when_opened_) return {};
    return std::format("{} has a torn tail: the {} bytes from byte {} on were never committed, so the run ends at "
                       "cycle {}",
                       path().string(), size_when_opened_ - end, end, last_cycle().value);
}

void RunReader::check_records() const {
    for (const Record& record : records_) read_content(file_, record);
}

std::string RunReader::stored_model() const {
    heap_.require(setup_.model);
    std::string bytes(setup_.model.size, '\0');
    heap_.read(setup_.model.start, std::as_writable_bytes(std::span(bytes)));
    return bytes;
}

std::vector<std::uint64_t> RunReader::page_table(const Layout& layout, const Checkpoint& checkpoint,
                                                 std::uint32_t first, std::uint32_t count) const {
    assert(std::uint64_t{first} + count <= setup_.instances);
    if (layout.fingerprint() != setup_.fingerprint) report_damage("its checkpoints do not fit its design");
    const std::size_t row = page_count(layout) * sizeof(std::uint64_t);
    heap_.require({.start = checkpoint.page_table, .size = row * setup_.instances});
    std::vector<std::uint64_t> table(page_count(layout) * count);
    heap_.read(checkpoint.page_table + row * first, std::as_writable_bytes(std::span(table)));
    return table;
}

Images RunReader::images(const std::shared_ptr<const Layout>& layout, const Checkpoint& checkpoint, std::uint32_t first,
                         std::uint32_t count) const {
    const std::vector<std::uint64_t> table = page_table(*layout, checkpoint, first, count);
    // In the order of their addresses, so that no frame is decompressed twice.
    std::vector<std::size_t> order(table.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](std::size_t index) { return table[index]; });

    Images images(layout, count);
    const std::size_t pages = page_count(*layout);
    for (const std::size_t index : order)
        heap_.read(table[index], std::as_writable_bytes(page_of(*layout, images[index / pages], index % pages)));
    for (std::uint32_t i = 0; i < count; ++i) {
        const ConstImage image = images[i];
        const bool in_time = status_of(image) == Status::running ? cycle_of(image) == checkpoint.cycle
                                                                 : cycle_of(image) <= checkpoint.cycle;
        if (!in_time || instance_of(image) != setup_.first_instance + first + i)
            report_damage(std::format("the checkpoint at cycle {} holds another's image", checkpoint.cycle.value));
    }
    return images;
}

void RunReader::for_each_entry(const Checkpoint& checkpoint, const std::function<void(const RingEntry&)>& visit) const {
    heap_.require(checkpoint.entries);
    std::uint64_t address = checkpoint.entries.start;
    const std::uint64_t end = address + checkpoint.entries.size;
    std::vector<Word> payload;
    while (address < end) {
        StoredEntry stored;
        heap_.read(address, std::as_writable_bytes(std::span(&stored, 1)));
        const std::uint64_t next = address + sizeof stored + stored.words * sizeof(Word);
        if (next > end) report_damage(std::format("a ring entry before cycle {} is cut short", checkpoint.cycle.value));
        payload.resize(stored.words);
        heap_.read(address + sizeof stored, std::as_writable_bytes(std::span(payload)));
        visit({.cycle = {stored.cycle}, .instance = stored.instance, .site = stored.site, .payload = payload});
        address = next;
    }
}

} // namespace replay
