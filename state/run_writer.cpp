#include "state/run_writer.hpp"

#include <cassert>

namespace replay {
namespace {

template <typename T>
void extend(std::vector<T>& list, const std::vector<T>& more) {
    list.insert(list.end(), more.begin(), more.end());
}

void extend(InputLog& log, const InputLog& more) {
    extend(log.injections, more.injections);
    extend(log.live, more.live);
}

} // namespace

RunWriter::RunWriter(File file, RunSetup setup, std::string_view stored_model, std::shared_ptr<const Layout> layout)
    : layout_(std::move(layout)), instances_(setup.instances), records_(std::move(file)), heap_(records_, 0) {
    setup.model = heap_.append(std::as_bytes(std::span(stored_model)));
    setup.fingerprint = layout_->fingerprint();
    complete_.setup = std::move(setup);
}

RunWriter::RunWriter(File file, const RunReader& reader, std::shared_ptr<const Layout> layout)
    : layout_(std::move(layout)), instances_(reader.setup().instances), records_(std::move(file), reader.index()),
      heap_(records_, reader.heap_size()) {
    const Checkpoint& last = reader.last_checkpoint();
    checkpoint_.cycle = last.cycle + 1;
    addresses_ = reader.page_table(*layout_, last, 0, instances_);
    for_each_chunk(*layout_, instances_, [&](std::uint32_t first, std::uint32_t count) {
        const Images images = reader.images(layout_, last, first, count);
        for (std::uint32_t i = 0; i < count; ++i) extend(digests_, page_digests(*layout_, images[i]));
    });
}

void RunWriter::add(const InputLog& inputs) { extend(open_.inputs, inputs); }

void RunWriter::add(const RingEntries& entries) {
    assert(images_added_ == 0); // The entries of one checkpoint lie together in the heap.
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
    assert(images_added_ + images.size() <= instances_);
    for (std::size_t i = 0; i < images.size(); ++i) add_image(images[i]);
    if (images_added_ == instances_) complete_checkpoint();
}

void RunWriter::add_image(ConstImage image) {
    const std::vector<std::uint64_t> digests = page_digests(*layout_, image);
    const std::size_t pages = digests.size();
    const std::size_t row = pages * images_added_;
    const bool stored_before = row < digests_.size();
    if (!stored_before) {
        digests_.resize(row + pages);
        addresses_.resize(row + pages);
    }
    for (std::size_t page = 0; page < pages; ++page) {
        const std::size_t at = row + page;
        if (stored_before && digests_[at] == digests[page]) continue;
        digests_[at] = digests[page];
        // Sweeps repeat the instance before, and untouched memories repeat the page before.
        if (row > 0 && digests_[at - pages] == digests[page])
            addresses_[at] = addresses_[at - pages];
        else if (page > 0 && digests_[at - 1] == digests[page])
            addresses_[at] = addresses_[at - 1];
        else
            addresses_[at] = heap_.append(std::as_bytes(page_of(*layout_, image, page))).start;
    }

    checkpoint_.cycle = std::max(checkpoint_.cycle, cycle_of(image));
    checkpoint_.running += status_of(image) == Status::running ? 1 : 0;
    checkpoint_.failed += status_of(image) >= Status::failed ? 1 : 0;
    checkpoint_.digests.add(*layout_, image, digests);
    ++images_added_;
}

void RunWriter::complete_checkpoint() {
    checkpoint_.page_table = heap_.append(std::as_bytes(std::span(addresses_))).start;
    if (const std::vector<Word> tables = encode_tables(tables_.take()); !tables.empty())
        checkpoint_.tables = heap_.append(std::as_bytes(std::span(tables)));
    complete_.checkpoints.push_back(checkpoint_);
    extend(complete_.stretches, open_.stretches);
    extend(complete_.inputs, open_.inputs);
    open_ = {};
    checkpoint_ = {.cycle = checkpoint_.cycle + 1};
    images_added_ = 0;
}

void RunWriter::commit() {
    if (!has_uncommitted()) return;
    heap_.flush();
    records_.append_catalog(complete_);
    records_.commit();
    complete_ = {};
}

} // namespace replay
