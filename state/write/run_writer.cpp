#include "state/write/run_writer.hpp"

#include <cassert>
#include <utility>

namespace replay {
namespace {

template <typename T>
void extend(std::vector<T>& list, const std::vector<T>& more) {
    list.insert(list.end(), more.begin(), more.end());
}

std::vector<PageKey> last_keys(const RunReader& reader, const std::shared_ptr<const Layout>& layout) {
    const std::size_t pages = page_count(*layout);
    std::vector<PageKey> keys;
    for_each_chunk(reader.image_size(*layout), reader.setup().instances, [&](std::uint32_t first, std::uint32_t count) {
        const Images images = reader.images(layout, reader.last_checkpoint(), first, count);
        keys.resize(keys.size() + count * pages);
        hash_pages(images, std::span(keys).last(count * pages));
    });
    return keys;
}

void remember_last_pages(MemoryWriter& writer, const RunReader& reader, const std::shared_ptr<const Layout>& layout) {
    if (layout->sparse().empty()) return;
    for_each_chunk(reader.image_size(*layout), reader.setup().instances, [&](std::uint32_t first, std::uint32_t count) {
        const ImageRange range{.checkpoint = &reader.last_checkpoint(), .first = first, .count = count};
        const Images images = reader.images(layout, {&range, 1});
        reader.for_each_sparse_page(*layout, range, [&](std::size_t memory, std::size_t index, const StoredPage& page) {
            writer.remember((*images.memories()[memory].pages())[index].page->key(), page.address);
        });
    });
}

} // namespace

RunWriter::RunWriter(File file, RunSetup setup, std::string_view stored_model, std::shared_ptr<const Layout> layout)
    : layout_(std::move(layout)), records_(std::move(file)), heap_(records_, 0),
      pages_(heap_, layout_, setup.instances), memories_(heap_, *layout_, setup) {
    setup.model = heap_.append(std::as_bytes(std::span(stored_model)));
    heap_.flush(); // Its frames are stored twice, so they hold nothing else.
    setup.fingerprint = layout_->fingerprint();
    complete_.setup = std::move(setup);
}

RunWriter::RunWriter(File file, const RunReader& reader, std::shared_ptr<const Layout> layout,
                     std::vector<PageKey> keys)
    : layout_(std::move(layout)), records_(std::move(file), reader.index()), heap_(records_, reader.heap_size()),
      pages_(heap_, layout_, reader.setup().instances, keys.empty() ? last_keys(reader, layout_) : std::move(keys),
             reader.page_table(*layout_, reader.last_checkpoint(), 0, reader.setup().instances)),
      memories_(heap_, *layout_, reader.setup()), checkpoint_{.cycle = reader.last_cycle() + 1} {
    remember_last_pages(memories_, reader, layout_);
}

void RunWriter::add(const InputLog& inputs) { open_.inputs.append(inputs); }

void RunWriter::add(const RingEntries& entries) {
    assert(pages_.is_between_checkpoints()); // The entries of one checkpoint lie together in the heap.
    if (checkpoint_.entries.size == 0) checkpoint_.entries.start = heap_.size();
    for (std::size_t i = 0; i < entries.size(); ++i) {
        const RingEntry entry = entries[i];
        const StoredEntry stored{.cycle = entry.cycle.value,
                                 .instance = entry.instance,
                                 .site = entry.site,
                                 .words = static_cast<std::uint32_t>(entry.payload.size())};
        heap_.append(std::as_bytes(std::span(&stored, 1)));
        heap_.append(std::as_bytes(entry.payload));
    }
    checkpoint_.entries.size = heap_.size() - checkpoint_.entries.start;
}

void RunWriter::add(const Images& images) {
    layout_->require_fit(images.layout());
    if (images.size() == 0) return;
    add_pages([&] {
        std::vector<PageKey> keys(images.size() * page_count(*layout_));
        hash_pages(images, keys);
        memories_.add(images.memories(), checkpoint_);
        return pages_.add({.keys = keys, .words = images.words()}, checkpoint_);
    });
}

void RunWriter::add(std::unique_ptr<Snapshot> snapshot) {
    add_pages([&] {
        if (const std::shared_ptr<const Layout> layout = snapshot->new_layout()) pages_.resize(layout);
        bool complete = false;
        memories_.add(snapshot->memories(), checkpoint_);
        snapshot->read([&](const PageRun& run) { complete = pages_.add(run, checkpoint_); });
        snapshot.reset(); // An engine may be waiting for its memory.
        return complete;
    });
}

/// `add_all` returns whether it added the checkpoint's last page.
void RunWriter::add_pages(const std::function<bool()>& add_all) {
    const auto start = std::chrono::steady_clock::now();
    const std::uint64_t heap_start = heap_.size();
    const bool complete = add_all();
    open_cost_.time += std::chrono::steady_clock::now() - start;
    open_cost_.bytes += static_cast<double>(heap_.size() - heap_start);
    if (complete) complete_checkpoint();
}

void RunWriter::complete_checkpoint() {
    memories_.complete_checkpoint();
    if (const std::vector<Word> tables = encode_tables(tables_.take()); !tables.empty())
        checkpoint_.tables = heap_.append(std::as_bytes(std::span(tables)));
    complete_.checkpoints.push_back(checkpoint_);
    extend(complete_.stretches, open_.stretches);
    complete_.inputs.append(open_.inputs);
    open_ = {};
    checkpoint_ = {.cycle = checkpoint_.cycle + 1};
    complete_cost_ = std::exchange(open_cost_, {});
}

void RunWriter::commit() {
    if (!has_uncommitted()) return;
    heap_.flush();
    records_.append_catalog(complete_);
    records_.commit();
    complete_ = {};
    committed_cost_ = {.time = complete_cost_.time, .bytes = complete_cost_.bytes * heap_.ratio()};
}

void RunWriter::commit_twice() {
    commit();
    heap_.flush();
    records_.commit();
}

} // namespace replay
