#include "state/image/page.hpp"

#include "state/image/fill.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <mutex>
#include <unordered_map>
#include <xxhash.h>

namespace replay {
namespace {

/// The pages that exist, of those with some keys. Pages whose keys collide are told apart by their words.
struct PageSet {
    struct Member {
        const Page* page;
        std::weak_ptr<const Page> owners;
    };
    std::mutex mutex;
    std::unordered_multimap<PageKey, Member, PageKey::Hash> members;
};

PageSet& set_of(const PageKey& key) {
    // Never destroyed, since a page may outlive any static object.
    static auto& sets = *new std::array<PageSet, 64>;
    return sets.at(key.check % sets.size());
}

void forget(const Page* page) {
    const std::unique_ptr<const Page> owned(page);
    PageSet& set = set_of(page->key());
    const std::scoped_lock lock(set.mutex);
    const auto [first, end] = set.members.equal_range(page->key());
    const auto member = std::find_if(first, end, [&](const auto& one) { return one.second.page == page; });
    if (member != end) set.members.erase(member);
}

} // namespace

PageKey PageKey::of(std::span<const Word> page) {
    const Word* const words = page.data();
    const std::size_t size = page.size();
    std::uint64_t check = size;
    std::uint64_t salt = split_mix::step;
    // The mixing can be undone, so a change to one pair of words always changes the sum.
    for (std::size_t i = 0; i + 1 < size; i += 2, salt += split_mix::step) {
        std::uint64_t pair = 0;
        std::memcpy(&pair, words + i, sizeof pair);
        check += split_mix::finalise(pair + salt);
    }
    if (size % 2 != 0) check += split_mix::finalise(words[size - 1] + salt);
    return {.digest = XXH64(words, page.size_bytes(), 0), .check = check};
}

Page::Shared Page::of(std::span<const Word> words) {
    const PageKey key = PageKey::of(words);
    // Made outside the lock, which its deleter takes.
    Shared made(new Page(key, words), forget);
    PageSet& set = set_of(key);
    const std::scoped_lock lock(set.mutex);
    for (auto [member, end] = set.members.equal_range(key); member != end; ++member) {
        if (!std::ranges::equal(member->second.page->words(), words)) continue;
        if (Shared known = member->second.owners.lock()) return known;
    }
    set.members.emplace(key, PageSet::Member{made.get(), made});
    return made;
}

} // namespace replay
