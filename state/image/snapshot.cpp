#include "state/image/snapshot.hpp"

#include "support/parallel.hpp"

#include <cassert>
#include <cstring>
#include <xxhash.h>

namespace replay {
namespace {

/// SplitMix64's steps. They can be undone, so a change to one pair of words always changes the sum.
std::uint64_t mix(std::uint64_t x) {
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
}

class ImageSnapshot final : public Snapshot {
public:
    explicit ImageSnapshot(Images images) : images_(std::move(images)) {}

    std::size_t bytes() const override { return images_.words().size_bytes(); }

    void read(const std::function<void(const PageRun&)>& visit) override {
        std::vector<PageKey> keys(images_.size() * page_count(images_.layout()));
        hash_pages(images_, keys);
        visit({.keys = keys, .words = images_.words()});
    }

private:
    Images images_;
};

} // namespace

PageKey PageKey::of(std::span<const Word> page) {
    constexpr std::uint64_t step = 0x9e3779b97f4a7c15;
    const Word* const words = page.data();
    const std::size_t size = page.size();
    std::uint64_t check = size;
    std::uint64_t salt = step;
    for (std::size_t i = 0; i + 1 < size; i += 2, salt += step) {
        std::uint64_t pair = 0;
        std::memcpy(&pair, words + i, sizeof pair);
        check += mix(pair + salt);
    }
    if (size % 2 != 0) check += mix(words[size - 1] + salt);
    return {.digest = XXH64(words, page.size_bytes(), 0), .check = check};
}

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

unsigned workers_for(std::size_t bytes) {
    const std::size_t shares = bytes >> 20;
    return shares < 2 ? 1 : static_cast<unsigned>(std::min<std::size_t>(shares, usable_cores()));
}

} // namespace replay
