#include "state/read/run_reader.hpp"

#include "state/file/heap_reader.hpp"
#include "state/file/run_index.hpp"
#include "state/read/memory_reader.hpp"
#include "state/salvage/salvage.hpp"

#include <atomic>
#include <cassert>
#include <format>
#include <unordered_set>
#include <utility>

namespace replay {
namespace {

constexpr std::uint32_t most_entry_words = 1U << 22;

const Checkpoint& last_up_to(const std::vector<Checkpoint>& checkpoints, Cycle cycle) {
    return *std::prev(std::ranges::upper_bound(checkpoints, cycle, {}, &Checkpoint::cycle));
}

std::vector<Checkpoint> checkpoints_at(const File& file, const Link& link) {
    Catalog catalog = read_catalog(file, record_at(file, link.offset, RecordKind::catalog));
    if (catalog.checkpoints.empty() || catalog.checkpoints.front().cycle.value != link.key)
        report_damage(file, std::format("the catalog at byte {} is not the one that the index names", link.offset));
    return std::move(catalog.checkpoints);
}

std::size_t image_count(std::span<const ImageRange> ranges) {
    std::size_t count = 0;
    for (const ImageRange& range : ranges) count += range.count;
    return count;
}

} // namespace

/// The checkpoints that have been asked for.
struct RunReader::Loaded {
    std::mutex mutex;
    std::atomic<bool> has_all = false;
    std::vector<Checkpoint> all;
    std::map<Cycle, Checkpoint> some;
    // The last catalog record that was searched.
    Link link;
    std::vector<Checkpoint> of_link;
};

RunReader::RunReader(File file)
    : file_(std::move(file)), index_(std::make_unique<RunIndex>(file_)), loaded_(std::make_unique<Loaded>()) {
    heap_ = std::make_unique<HeapReader>(file_, index_->top().heap_size(), [this](std::uint64_t address) {
        const std::optional<Link> link = index_->find(IndexList::frames, address);
        if (!link) return std::optional<HeapFrame>();
        return std::optional(HeapFrame{.start = link->key, .record = record_at(file_, link->offset, RecordKind::data)});
    });
    std::uint64_t bytes = 0;
    index_->for_each(IndexList::events, [&](const Link& link) {
        const Record record = record_at(file_, link.offset, RecordKind::catalog);
        Catalog more = read_catalog(file_, record);
        if (more.setup.has_value() == catalog_.setup.has_value())
            report_damage(std::format("the catalog at byte {} is out of order", link.offset));
        bytes += record.header.content_size;
        require_allowed(file_, "its input log", bytes);
        add_events(catalog_, more, [this, record] { return read_catalog(file_, record); });
    });
    check_events();
    const Cycle start = stretches().front().from;
    first_ = find_checkpoint(start);
    if (first_.cycle != start || (start > Cycle{} && index_->find(IndexList::catalogs, start.value - 1)))
        report_damage("it does not start with a checkpoint");
    last_ = find_checkpoint(never);
    if (stretches().back().from > last_.cycle) report_damage("its stretches are out of order");
}

RunReader::RunReader(File file, const Salvage& salvage)
    : file_(std::move(file)),
      heap_(std::make_unique<HeapReader>(file_, INT64_MAX,
                                         [&salvage](std::uint64_t address) { return salvage.frame_at(address); })),
      loaded_(std::make_unique<Loaded>()), catalog_(salvage.catalog()) {
    check_events();
    loaded_->all = std::exchange(catalog_.checkpoints, {});
    loaded_->has_all = true;
    if (loaded_->all.empty() || loaded_->all.front().cycle != stretches().front().from)
        report_damage("it does not start with a checkpoint");
    first_ = loaded_->all.front();
    last_ = loaded_->all.back();
}

RunReader::~RunReader() = default;

void RunReader::check_events() {
    if (!catalog_.setup || stretches().empty()) report_damage("it has no catalog");
    setup_ = *catalog_.setup;
    memories_ = std::make_unique<MemoryReader>(*heap_, setup_.instances > 1);
    if (!std::ranges::is_sorted(stretches(), {}, &Stretch::from)) report_damage("its stretches are out of order");
    // A fork brings along those that are still to come, and a testbench may then add earlier ones.
    catalog_.inputs.assignments.sort();
    // Each instance has a first page of its own, and at least its address.
    if (setup_.instances > std::min(heap_->size() / 48, memory_allowance(file_) / 8))
        report_damage(std::format("it is too small for the {} instances that it claims", setup_.instances));
}

void RunReader::check(const Checkpoint& checkpoint) const {
    if (std::uint64_t{checkpoint.running} + checkpoint.failed > setup_.instances)
        report_damage(std::format("the checkpoint at cycle {} counts too many instances", checkpoint.cycle.value));
}

Checkpoint RunReader::find_checkpoint(Cycle cycle) const {
    const std::optional<Link> link = index_->find(IndexList::catalogs, cycle.value);
    if (!link) report_damage("it does not start with a checkpoint");
    if (loaded_->of_link.empty() || *link != loaded_->link) {
        loaded_->of_link = checkpoints_at(file_, *link);
        loaded_->link = *link;
    }
    const Checkpoint& checkpoint = last_up_to(loaded_->of_link, cycle);
    check(checkpoint);
    return checkpoint;
}

const Checkpoint& RunReader::checkpoint_before(Cycle cycle) const {
    assert(cycle >= first_cycle());
    if (loaded_->has_all) return last_up_to(loaded_->all, cycle);
    const std::scoped_lock lock(loaded_->mutex);
    const Checkpoint found = find_checkpoint(cycle);
    return loaded_->some.try_emplace(found.cycle, found).first->second;
}

const std::vector<Checkpoint>& RunReader::checkpoints() const {
    if (loaded_->has_all) return loaded_->all;
    const std::scoped_lock lock(loaded_->mutex);
    if (!loaded_->has_all) {
        std::vector<Checkpoint> all;
        for_each_checkpoint([&](const Checkpoint& checkpoint) { all.push_back(checkpoint); });
        loaded_->all = std::move(all);
        loaded_->has_all = true;
    }
    return loaded_->all;
}

void RunReader::for_each_checkpoint(const std::function<void(const Checkpoint&)>& visit) const {
    if (loaded_->has_all) {
        for (const Checkpoint& checkpoint : loaded_->all) visit(checkpoint);
        return;
    }
    std::optional<Cycle> before;
    std::uint64_t count = 0;
    const std::uint64_t most = file_.size(); // A checkpoint's digests alone take 48 bytes.
    index_->for_each(IndexList::catalogs, [&](const Link& link) {
        for (const Checkpoint& checkpoint : checkpoints_at(file_, link)) {
            if (before ? checkpoint.cycle <= *before : checkpoint.cycle != first_cycle())
                report_damage(std::format("the catalog at byte {} is out of order", link.offset));
            if (++count > most) report_damage("it is too small for the checkpoints that it claims");
            check(checkpoint);
            visit(checkpoint);
            before = checkpoint.cycle;
        }
    });
    if (before != last_cycle()) report_damage("its index is out of order");
}

const Stretch& RunReader::stretch_of(Cycle cycle) const {
    assert(cycle >= first_cycle());
    return *std::prev(std::ranges::upper_bound(stretches(), cycle, {}, &Stretch::from));
}

std::uint64_t RunReader::heap_size() const { return heap_->size(); }

std::string RunReader::torn_tail() const {
    if (!index_) return {};
    const std::uint64_t end = index_->last_commit().end();
    const std::uint64_t size = index_->size_when_opened();
    if (size <= end || file_.has_other_writer() || file_.size() != size) return {};
    const Tail& tail = index_->tail();
    if (!tail.damage.empty()) {
        return std::format("{} is damaged: {}, so it is read only up to cycle {}; `replay repair` recovers the rest",
                           path().string(), tail.damage, last_cycle().value);
    }
    return std::format("{} has a torn tail: the {} bytes from byte {} on {}, so the run ends at cycle {}",
                       path().string(), size - end, end,
                       tail.whole.empty() ? "hold no whole checkpoint" : "have no commit, but their checkpoints count",
                       last_cycle().value);
}

void RunReader::require_droppable_tail() const { index_->require_droppable_tail(); }

void RunReader::check_records() const {
    const std::optional<Record> bad = index_->check_records();
    if (!bad) return require_droppable_tail();
    std::optional<Extent> frame;
    index_->for_each(IndexList::frames, [&](const Link& link) {
        if (link.offset == bad->offset) frame = {.start = link.key, .size = bad->header.content_size};
    });
    std::string place;
    if (frame && frame->start < setup_.model.start + setup_.model.size) {
        place = "; it holds the design";
    } else if (frame) {
        // A checkpoint's page table is nearly the last of it in the heap.
        Cycle from = first_cycle();
        Cycle to = last_cycle();
        for_each_checkpoint([&](const Checkpoint& checkpoint) {
            if (checkpoint.page_table < frame->start) from = checkpoint.cycle;
            if (checkpoint.page_table >= frame->start + frame->size) to = std::min(to, checkpoint.cycle);
        });
        place = std::format("; it was written between cycles {} and {}", from.value, to.value);
    }
    report_damage(describe_bad_body(file_, *bad) + place);
}

void RunReader::report_damage(std::string_view what) const { replay::report_damage(file_, what); }

std::string RunReader::stored_model() const {
    heap_->require(setup_.model);
    require_allowed(file_, "its design", setup_.model.size);
    std::string bytes(setup_.model.size, '\0');
    heap_->read(setup_.model.start, std::as_writable_bytes(std::span(bytes)));
    return bytes;
}

std::vector<std::uint64_t> RunReader::page_tables(const Layout& layout, std::span<const ImageRange> ranges) const {
    if (layout.fingerprint() != setup_.fingerprint) report_damage("its checkpoints do not fit its design");
    const std::size_t row = page_count(layout) * sizeof(std::uint64_t);
    if (row > heap_->size() / setup_.instances) report_damage("it refers to data that it does not hold");
    std::vector<std::uint64_t> table(page_count(layout) * image_count(ranges));
    std::span<std::byte> rest = std::as_writable_bytes(std::span(table));
    HeapReader::Gather gather(*heap_);
    for (const ImageRange& range : ranges) {
        assert(std::uint64_t{range.first} + range.count <= setup_.instances);
        heap_->require({.start = range.checkpoint->page_table, .size = row * setup_.instances});
        gather.add(range.checkpoint->page_table + row * range.first, rest.first(row * range.count));
        rest = rest.subspan(row * range.count);
    }
    gather.read();
    return table;
}

std::vector<std::uint64_t> RunReader::page_table(const Layout& layout, const Checkpoint& checkpoint,
                                                 std::uint32_t first, std::uint32_t count) const {
    const ImageRange range{.checkpoint = &checkpoint, .first = first, .count = count};
    return page_tables(layout, {&range, 1});
}

void RunReader::read_images(const Layout& layout, std::span<const ImageRange> ranges, std::span<Word> into) const {
    const std::size_t count = image_count(ranges);
    assert(into.size() == count * layout.words());
    const auto image_at = [&](std::size_t index) { return into.subspan(index * layout.words(), layout.words()); };

    const std::vector<std::uint64_t> table = page_tables(layout, ranges);
    const std::size_t pages = page_count(layout);
    HeapReader::Gather gather(*heap_);
    for (std::size_t index = 0; index < count; ++index) {
        for (std::size_t page = 0; page < pages; ++page)
            gather.add(table[index * pages + page], std::as_writable_bytes(page_of(layout, image_at(index), page)));
    }
    gather.read();

    std::size_t index = 0;
    for (const ImageRange& range : ranges) {
        const Cycle cycle = range.checkpoint->cycle;
        for (std::uint32_t i = 0; i < range.count; ++i) {
            const std::span<const Word> image = image_at(index++);
            const bool in_time =
                status_of(image) == Status::running ? cycle_of(image) == cycle : cycle_of(image) <= cycle;
            if (!in_time || instance_of(image) != setup_.first_instance + range.first + i)
                report_damage(std::format("the checkpoint at cycle {} holds another's image", cycle.value));
        }
    }
}

Images RunReader::images(const std::shared_ptr<const Layout>& layout, std::span<const ImageRange> ranges) const {
    Images images(layout, image_count(ranges));
    read_images(*layout, ranges, images.words());
    if (!layout->sparse().empty()) memories_->read(memory_rows(*layout, ranges), images.memories());
    return images;
}

std::vector<StoredMemory> RunReader::memory_rows(const Layout& layout, std::span<const ImageRange> ranges) const {
    const std::size_t each = layout.sparse().size();
    const std::uint64_t table = page_count(layout) * sizeof(std::uint64_t) * setup_.instances;
    std::vector<StoredMemory> rows;
    for (const ImageRange& range : ranges) {
        heap_->require(
            {.start = range.checkpoint->page_table, .size = table + each * sizeof(StoredMemory) * setup_.instances});
        rows.resize(rows.size() + each * range.count);
        heap_->read(range.checkpoint->page_table + table + each * sizeof(StoredMemory) * range.first,
                    std::as_writable_bytes(std::span(rows).last(each * range.count)));
    }
    return rows;
}

void RunReader::for_each_sparse_page(const Layout& layout, const ImageRange& range, const VisitPage& visit) const {
    if (layout.sparse().empty()) return;
    const std::vector<StoredMemory> rows = memory_rows(layout, {&range, 1});
    const std::vector<SparseMemory> shapes = blank_memories(layout, 1);
    for (std::size_t memory = 0; memory < rows.size(); ++memory) {
        const std::vector<StoredPage> list = memories_->list(rows[memory], shapes[memory % shapes.size()].paging());
        for (std::size_t i = 0; i < list.size(); ++i) visit(memory, i, list[i]);
    }
}

std::uint64_t RunReader::sparse_pages(const Layout& layout, const Checkpoint& checkpoint) const {
    if (layout.sparse().empty()) return 0;
    std::uint64_t pages = 0;
    const ImageRange all{.checkpoint = &checkpoint, .count = setup_.instances};
    for (const StoredMemory& row : memory_rows(layout, {&all, 1})) pages += row.pages;
    return pages;
}

ImageSize RunReader::image_size(const Layout& layout) const {
    std::size_t bytes = layout.image_bytes();
    if (layout.sparse().empty()) return {bytes};
    const ImageRange all{.checkpoint = &last_, .count = setup_.instances};
    const std::vector<StoredMemory> rows = memory_rows(layout, {&all, 1});
    const auto fullest = std::ranges::max_element(rows, {}, &StoredMemory::pages) - rows.begin();
    std::unordered_set<std::uint64_t> shared;
    for_each_sparse_page(layout, {.checkpoint = &first_, .count = 1},
                         [&](std::size_t, std::size_t, const StoredPage& page) { shared.insert(page.address); });
    for_each_sparse_page(
        layout,
        {.checkpoint = &last_, .first = static_cast<std::uint32_t>(fullest / layout.sparse().size()), .count = 1},
        [&](std::size_t, std::size_t, const StoredPage& page) {
            bytes +=
                sizeof(SparseMemory::NumberedPage) + (shared.contains(page.address) ? 0 : page_words * sizeof(Word));
        });
    return {bytes};
}

Images RunReader::images(const std::shared_ptr<const Layout>& layout, const Checkpoint& checkpoint, std::uint32_t first,
                         std::uint32_t count) const {
    const ImageRange range{.checkpoint = &checkpoint, .first = first, .count = count};
    return images(layout, {&range, 1});
}

Extent RunReader::for_each_entry(const Checkpoint& checkpoint, const std::function<void(const RingEntry&)>& visit,
                                 std::uint64_t enough_bytes) const {
    const auto report = [&](std::string_view fault) {
        report_damage(std::format("a ring entry before cycle {} is {}", checkpoint.cycle.value, fault));
    };
    HeapReader::Cursor cursor(*heap_, checkpoint.entries);
    std::vector<Word> payload;
    std::pair<std::uint64_t, std::uint64_t> place;
    while (cursor.left() > 0 && checkpoint.entries.size - cursor.left() < enough_bytes) {
        StoredEntry stored;
        if (cursor.left() < sizeof stored) report("cut short");
        cursor.read(std::as_writable_bytes(std::span(&stored, 1)));
        if (stored.words > most_entry_words) report(std::format("over the limit of {} words", most_entry_words));
        if (cursor.left() < stored.words * sizeof(Word)) report("cut short");
        if (std::pair(stored.cycle, stored.instance) < place || stored.cycle > checkpoint.cycle.value ||
            stored.instance - setup_.first_instance >= setup_.instances)
            report("out of place");
        place = {stored.cycle, stored.instance};
        payload.resize(stored.words);
        cursor.read(std::as_writable_bytes(std::span(payload)));
        visit({.cycle = {stored.cycle}, .instance = stored.instance, .site = stored.site, .payload = payload});
    }
    return {.start = checkpoint.entries.start + checkpoint.entries.size - cursor.left(), .size = cursor.left()};
}

Tables RunReader::tables(const Checkpoint& checkpoint) const {
    heap_->require(checkpoint.tables);
    require_allowed(file_, "a checkpoint's share of the trace tables", checkpoint.tables.size);
    std::vector<Word> words(checkpoint.tables.size / sizeof(Word));
    heap_->read(checkpoint.tables.start, std::as_writable_bytes(std::span(words)));
    std::optional<Tables> tables = decode_tables(words);
    if (!tables || checkpoint.tables.size % sizeof(Word) != 0)
        report_damage(std::format("the tables before cycle {} are not valid", checkpoint.cycle.value));
    return std::move(*tables);
}

} // namespace replay
