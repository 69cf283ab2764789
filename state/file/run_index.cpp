#include "state/file/run_index.hpp"

#include "support/parallel.hpp"

#include <format>
#include <span>

namespace replay {
namespace {

constexpr std::size_t node_links = 128;
constexpr std::uint64_t most_levels = 9;
constexpr std::size_t nodes_kept = 1024;

std::string_view bytes_of_links(std::span<const Link> links) {
    return {reinterpret_cast<const char*>(links.data()), links.size_bytes()};
}

/// Nothing unless there are that many, with rising keys.
std::optional<std::vector<Link>> take_links(std::string_view& bytes, std::uint64_t count) {
    std::vector<Link> links;
    while (links.size() < count) {
        const std::optional<Link> link = take_value<Link>(bytes);
        if (!link || (!links.empty() && link->key <= links.back().key)) return std::nullopt;
        links.push_back(*link);
    }
    return links;
}

Link last_up_to(const std::vector<Link>& links, std::uint64_t key) {
    return *std::prev(std::ranges::upper_bound(links, key, {}, &Link::key));
}

} // namespace

std::optional<IndexTop> IndexTop::decode(std::string_view root) {
    IndexTop top;
    top.heap_size_ = take_value<std::uint64_t>(root).value_or(0);
    if (top.heap_size_ > INT64_MAX) return std::nullopt;
    for (Levels& levels : top.lists_) {
        const std::uint64_t height = take_value<std::uint64_t>(root).value_or(UINT64_MAX);
        if (height > most_levels) return std::nullopt;
        while (levels.size() < height) {
            const std::uint64_t count = take_value<std::uint64_t>(root).value_or(UINT64_MAX);
            std::optional<std::vector<Link>> links = count < node_links ? take_links(root, count) : std::nullopt;
            if (!links) return std::nullopt;
            levels.push_back(std::move(*links));
        }
    }
    return top;
}

void IndexTop::link(IndexList list, Link link) {
    Levels& levels = lists_.at(static_cast<std::size_t>(list));
    if (levels.empty()) levels.emplace_back();
    levels.front().push_back(link);
}

void IndexTop::add(const Record& record, const Catalog* catalog) {
    ++records_since_root_;
    bytes_since_root_ += record.end() - record.offset;
    if (record.header.kind == RecordKind::data && record.header.content_size > 0) {
        link(IndexList::frames, {.key = heap_size_, .offset = record.offset});
        heap_size_ += record.header.content_size;
    }
    if (catalog == nullptr) return;
    if (!catalog->checkpoints.empty())
        link(IndexList::catalogs, {.key = catalog->checkpoints.front().cycle.value, .offset = record.offset});
    if (has_events(*catalog)) link(IndexList::events, {.key = record.offset, .offset = record.offset});
}

bool IndexTop::wants_root() const { return records_since_root_ >= 128 || bytes_since_root_ >= 256 << 10; }

std::uint64_t IndexTop::store(const Append& append) {
    std::string root(bytes_of_value(heap_size_));
    for (Levels& levels : lists_) {
        for (std::size_t level = 0; level < levels.size(); ++level) {
            if (levels[level].size() >= node_links && level + 1 == levels.size()) levels.emplace_back();
            std::span<const Link> rest = levels[level];
            for (; rest.size() >= node_links; rest = rest.subspan(node_links)) {
                const std::uint64_t offset = append(RecordKind::node, bytes_of_links(rest.first(node_links)));
                levels[level + 1].push_back({.key = rest.front().key, .offset = offset});
            }
            levels[level] = std::vector(rest.begin(), rest.end());
        }
        root += bytes_of_value(std::uint64_t{levels.size()});
        for (const std::vector<Link>& links : levels)
            root.append(bytes_of_value(std::uint64_t{links.size()})).append(bytes_of_links(links));
    }
    const std::uint64_t offset = append(RecordKind::root, root);
    records_since_root_ = bytes_since_root_ = 0;
    return offset;
}

RunIndex::RunIndex(const File& file) : file_(file), size_when_opened_(file.size()) {
    require_version(file_);
    const auto commit = find_last_commit(file_, size_when_opened_);
    if (!commit) report_damage(file_, std::format("it ends at byte {}, before its first commit", size_when_opened_));
    std::tie(last_commit_, note_) = *commit;
    if (note_.version != run_format_version)
        report_damage(file_, std::format("its format version, at byte 8, is {}, but its last commit has {}",
                                         run_format_version, note_.version));
    if (last_commit_.end() < size_when_opened_ && !file_.has_other_writer())
        tail_ = examine_tail(file_, last_commit_, size_when_opened_);

    const std::optional<Record> root = note_.root > 0 ? read_header(file_, note_.root) : std::nullopt;
    std::optional<IndexTop> stored;
    if (root && root->header.kind == RecordKind::root && root->end() <= last_commit_.offset)
        stored = IndexTop::decode(try_content(file_, *root).value_or(""));
    if (stored)
        top_ = std::move(*stored);
    else
        note_.root = 0;

    std::optional<Cycle> cycle;
    walk(root && stored ? &*root : nullptr, [&](const Record& record) {
        if (record.header.kind == RecordKind::data && record.header.content_size > largest_frame)
            report_damage(file_, describe_bad_body(file_, record));
        if (record.header.kind != RecordKind::catalog) {
            top_.add(record, nullptr);
            return;
        }
        const Catalog catalog = read_catalog(file_, record);
        if (!catalog.checkpoints.empty()) {
            if (catalog.checkpoints.front().cycle <= cycle)
                report_damage(file_, std::format("the catalog at byte {} is out of order", record.offset));
            cycle = catalog.checkpoints.back().cycle;
        }
        top_.add(record, &catalog);
    });
}

void RunIndex::require_droppable_tail() const {
    if (!tail_.damage.empty()) report_damage(file_, tail_.damage);
}

void RunIndex::walk(const Record* after, const std::function<void(const Record&)>& visit) const {
    std::uint64_t offset = after != nullptr ? after->end() : first_record;
    std::uint64_t previous = after != nullptr ? after->header.checksum : 0;
    while (offset < last_record().end()) {
        const std::optional<Record> record = read_header(file_, offset);
        if (!record || record->header.previous != previous ||
            (offset != last_record().offset && record->end() > last_record().offset))
            report_bad_header(file_, offset);
        visit(*record);
        offset = record->end();
        previous = record->header.checksum;
    }
}

RunIndex::Node RunIndex::node(const Link& link) const {
    const std::scoped_lock lock(mutex_);
    if (nodes_.size() >= nodes_kept) nodes_.clear();
    Node& node = nodes_[link.offset];
    if (!node) {
        const std::string content = read_content(file_, record_at(file_, link.offset, RecordKind::node));
        std::string_view bytes = content;
        if (auto links = take_links(bytes, node_links)) node = std::make_shared<std::vector<Link>>(std::move(*links));
    }
    if (!node || node->front().key != link.key)
        report_damage(file_, std::format("the index at byte {} is not valid", link.offset));
    return node;
}

std::optional<Link> RunIndex::find(IndexList list, std::uint64_t key) const {
    const IndexTop::Levels& levels = top_.levels(list);
    for (std::size_t level = 0; level < levels.size(); ++level) {
        if (levels[level].empty() || levels[level].front().key > key) continue;
        Link link = last_up_to(levels[level], key);
        for (std::size_t depth = 0; depth < level; ++depth) link = last_up_to(*node(link), key);
        if (link.offset > last_record().offset) report_bad_header(file_, link.offset);
        return link;
    }
    return std::nullopt;
}

void RunIndex::for_each(IndexList list, const std::function<void(const Link&)>& visit) const {
    std::uint64_t last_offset = 0;
    const auto descend = [&](const auto& self, const std::vector<Link>& links, std::size_t level) -> void {
        for (const Link& link : links) {
            if (level > 0) {
                self(self, *node(link), level - 1);
                continue;
            }
            // So no record is visited twice, whatever the nodes link to.
            if (link.offset <= last_offset || link.offset > last_record().offset)
                report_damage(file_, std::format("its index is out of order at byte {}", link.offset));
            last_offset = link.offset;
            visit(link);
        }
    };
    const IndexTop::Levels& levels = top_.levels(list);
    for (std::size_t level = levels.size(); level-- > 0;) descend(descend, levels[level], level);
}

void RunIndex::require_link(IndexList list, std::uint64_t key, const Record& record) const {
    if (find(list, key) != Link{.key = key, .offset = record.offset})
        report_damage(file_, std::format("its index lacks the record at byte {}", record.offset));
}

std::optional<Record> RunIndex::check_records() const {
    std::optional<Record> first_bad;
    std::vector<Record> unread;
    const auto read_bodies = [&] {
        std::vector<std::uint8_t> valid(unread.size());
        parallel_for(unread.size(), usable_cores(),
                     [&](std::size_t i, unsigned) { valid[i] = try_content(file_, unread[i]) ? 1 : 0; });
        if (const auto bad = std::ranges::find(valid, 0); bad != valid.end())
            first_bad = unread[static_cast<std::size_t>(bad - valid.begin())];
        unread.clear();
    };
    CommitNote expected;
    std::uint64_t links = 0;
    const auto expect_link = [&](IndexList list, std::uint64_t key, const Record& record) {
        require_link(list, key, record);
        ++links;
    };
    walk(nullptr, [&](const Record& record) {
        if (first_bad) return;
        if (record.header.kind == RecordKind::catalog) {
            const Catalog catalog = read_catalog(file_, record);
            expected.count(catalog);
            if (has_events(catalog)) expect_link(IndexList::events, record.offset, record);
            if (catalog.checkpoints.empty()) return;
            expect_link(IndexList::catalogs, catalog.checkpoints.front().cycle.value, record);
            return;
        }
        if (record.header.kind == RecordKind::data && record.header.content_size > 0) {
            expect_link(IndexList::frames, expected.heap_size, record);
            expected.heap_size += record.header.content_size;
        } else if (record.header.kind == RecordKind::root) {
            expected.root = record.offset;
        } else if (const std::optional<CommitNote> note = read_commit(file_, record); note && *note != expected) {
            report_damage(file_, std::format("the commit at byte {} does not match the run", record.offset));
        }
        unread.push_back(record);
        if (unread.size() == 1024) read_bodies();
    });
    read_bodies();
    if (first_bad) return first_bad;
    for (const IndexList list : {IndexList::frames, IndexList::catalogs, IndexList::events})
        for_each(list, [&](const Link&) { --links; });
    if (links != 0 || expected.heap_size != top_.heap_size())
        report_damage(file_, std::format("the index at byte {} is not valid", note_.root));
    return std::nullopt;
}

} // namespace replay
