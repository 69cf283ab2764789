#include "state/image/page.hpp"

#include "state/image/fill.hpp"

#include "support/error.hpp"
#include "support/scratch_file.hpp"
#include "support/word_buffer.hpp"
#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <mutex>
#include <pthread.h>
#include <unordered_map>
#include <xxhash.h>

namespace replay {

/// Slots of one page each. They are read and written by system calls, since a mapping would count as memory in use.
class PageFile {
public:
    /// The one that new pages go to. It lasts as long as any of them.
    static std::shared_ptr<PageFile> current() {
        // After a fork two processes have the old file, so neither may write there.
        static std::atomic<unsigned> forks = 0;
        [[maybe_unused]] static const int is_told = pthread_atfork([] { ++forks; }, nullptr, nullptr);
        static std::mutex mutex;
        static std::weak_ptr<PageFile> last;
        const std::scoped_lock lock(mutex);
        std::shared_ptr<PageFile> file = last.lock();
        if (file && file->forks_before_ == forks) return file;
        last = file = std::make_shared<PageFile>();
        file->forks_before_ = forks;
        return file;
    }

    std::uint32_t add(std::span<const Word> words) {
        std::unique_lock lock(mutex_);
        if (free_.empty()) free_.push_back(slots_++);
        const std::uint32_t slot = free_.back();
        free_.pop_back();
        lock.unlock();
        try {
            file_.write(slot * sizeof(Page::Room), {reinterpret_cast<const char*>(words.data()), words.size_bytes()});
        } catch (const Error&) {
            remove(slot);
            throw;
        }
        return slot;
    }

    const ScratchFile& file() const { return file_; }

    void read(std::uint32_t slot, std::span<Word> into) const {
        file_.read(slot * sizeof(Page::Room), {reinterpret_cast<char*>(into.data()), into.size_bytes()});
    }

    void remove(std::uint32_t slot) {
        const std::scoped_lock lock(mutex_);
        free_.push_back(slot);
    }

private:
    ScratchFile file_;
    unsigned forks_before_ = 0;
    std::mutex mutex_;
    std::uint32_t slots_ = 0;
    std::vector<std::uint32_t> free_;
};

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

Page::Page(const PageKey& key, std::span<const Word> words)
    : key_(key), size_(static_cast<std::uint32_t>(words.size())) {
    try {
        if (Spilling::is_on()) file_ = PageFile::current();
        if (file_) slot_ = file_->add(words);
    } catch (const Error&) {
        file_.reset(); // A full folder is no reason to fail while memory has room.
    }
    if (file_) return;
    words_ = std::make_unique_for_overwrite<Word[]>(size_); // NOLINT(*-avoid-c-arrays)
    std::ranges::copy(words, words_.get());
}

Page::~Page() {
    if (file_) file_->remove(slot_);
}

std::span<const Word> Page::words(std::span<Word> room) const {
    if (!file_) return {words_.get(), size_};
    file_->read(slot_, room.first(size_));
    return room.first(size_);
}

const ScratchFile* Page::file() const { return file_ ? &file_->file() : nullptr; }

Word Page::spilled_word(std::size_t index) const {
    // Whoever reads word by word mostly stays within a page of each of a few memories.
    struct Recent {
        PageKey key;
        Room words;
    };
    thread_local std::vector<Recent> recent(8);
    thread_local std::size_t misses = 0;
    if (const auto found = std::ranges::find(recent, key_, &Recent::key); found != recent.end())
        return found->words.at(index);
    Recent& oldest = recent[misses++ % recent.size()];
    oldest.key = {};
    words(oldest.words);
    oldest.key = key_;
    return oldest.words.at(index);
}

Page::Shared Page::of(std::span<const Word> words) {
    const PageKey key = PageKey::of(words);
    PageSet& set = set_of(key);
    // Both outlive the lock, which their deleter takes.
    std::unique_ptr<const Page, decltype(&forget)> page(nullptr, forget);
    Shared made;
    const std::scoped_lock lock(set.mutex);
    Room room;
    for (auto [member, end] = set.members.equal_range(key); member != end; ++member) {
        if (!std::ranges::equal(member->second.page->words(room), words)) continue;
        if (Shared known = member->second.owners.lock()) return known;
    }
    page.reset(new Page(key, words));
    made = std::move(page);
    set.members.emplace(key, PageSet::Member{made.get(), made});
    return made;
}

} // namespace replay
