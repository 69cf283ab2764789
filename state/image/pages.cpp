#include "state/image/pages.hpp"

#include <xxhash.h>

namespace replay {
namespace {

template <typename T>
void add_hash(Digest& sum, std::span<T> values, std::uint64_t instance) {
    const XXH128_hash_t hash = XXH3_128bits_withSeed(values.data(), values.size_bytes(), instance);
    sum.low += hash.low64;
    sum.high += hash.high64 + (sum.low < hash.low64 ? 1 : 0);
}

} // namespace

std::vector<std::uint64_t> page_digests(const Layout& layout, ConstImage image) {
    std::vector<std::uint64_t> digests(page_count(layout));
    for (std::size_t page = 0; page < digests.size(); ++page) {
        const std::span<const Word> words = page_of(layout, image, page);
        digests[page] = XXH64(words.data(), words.size_bytes(), 0);
    }
    return digests;
}

void ImageDigests::add(const Layout& layout, ConstImage instance, std::span<const std::uint64_t> pages) {
    const std::uint64_t number = instance_of(instance);
    add_hash(image, pages, number);

    thread_local std::vector<std::uint64_t> named; // An allocation would take longer than the hashes.
    named = {cycle_of(instance).value, instance[image_word::status]};
    named.insert(named.end(), pages.begin() + 1, pages.end());
    add_hash(state, std::span(named), number);

    add_hash(history, page_of(layout, instance, 0).subspan(image_word::outputs_digest), number);
    add(number, instance.memories());
}

void ImageDigests::add(std::uint64_t instance, std::span<const SparseMemory> memories) {
    if (memories.empty()) return;
    std::vector<Digest> digests;
    for (const SparseMemory& memory : memories) digests.push_back(memory.digest());
    add_hash(image, std::span(digests), instance);
    add_hash(state, std::span(digests), instance);
}

} // namespace replay
