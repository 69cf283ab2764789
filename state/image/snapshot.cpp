#include "state/image/snapshot.hpp"

#include "support/parallel.hpp"

#include <cassert>

namespace replay {
namespace {

class ImageSnapshot final : public Snapshot {
public:
    explicit ImageSnapshot(Images images) : images_(std::move(images)) {}

    std::size_t bytes() const override { return images_.bytes(); }
    std::span<const SparseMemory> memories() const override { return images_.memories(); }

    void read(const std::function<void(const PageRun&)>& visit) override {
        std::vector<PageKey> keys(images_.size() * page_count(images_.layout()));
        hash_pages(images_, keys);
        visit({.keys = keys, .words = images_.words()});
    }

private:
    Images images_;
};

class MemorySnapshot final : public Snapshot {
public:
    explicit MemorySnapshot(std::vector<SparseMemory> memories) : memories_(std::move(memories)) {}

    std::size_t bytes() const override { return bytes_in_use(memories_); }
    std::span<const SparseMemory> memories() const override { return memories_; }
    void read(const std::function<void(const PageRun&)>& /*visit*/) override {}

private:
    std::vector<SparseMemory> memories_;
};

} // namespace

void hash_pages(const Images& images, std::span<PageKey> keys) {
    const std::size_t pages = page_count(images.layout());
    assert(keys.size() == images.size() * pages);
    constexpr std::size_t share = 64;
    parallel_for((keys.size() + share - 1) / share, workers_for(images.words().size_bytes()),
                 [&](std::size_t item, unsigned) {
                     for (std::size_t slot = item * share; slot < std::min(keys.size(), (item + 1) * share); ++slot)
                         keys[slot] = PageKey::of(page_of(images.layout(), images[slot / pages], slot % pages));
                 });
}

std::unique_ptr<Snapshot> snapshot_of(Images images) { return std::make_unique<ImageSnapshot>(std::move(images)); }

std::unique_ptr<Snapshot> snapshot_of(std::vector<SparseMemory> memories) {
    return std::make_unique<MemorySnapshot>(std::move(memories));
}

unsigned workers_for(std::size_t bytes) {
    const std::size_t shares = bytes >> 20;
    return shares < 2 ? 1 : static_cast<unsigned>(std::min<std::size_t>(shares, usable_cores()));
}

} // namespace replay
