#include "support/word_buffer.hpp"

#include "support/error.hpp"
#include "support/scratch_file.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <map>
#include <mutex>
#include <sys/mman.h>
#include <thread>
#include <utility>

namespace replay {
namespace {

std::atomic<int> spillers = 0;
std::mutex spilled_mutex;
std::map<Word*, std::size_t> spilled_buffers; ///< With their bytes.
std::condition_variable_any has_spilled;

/// Null if the folder for temporary files has no room, which is no reason to fail while memory has.
Word* map_spilled(std::size_t bytes) {
    try {
        Word* const words = static_cast<Word*>(ScratchFile().map(bytes));
        const std::scoped_lock lock(spilled_mutex);
        spilled_buffers.emplace(words, bytes);
        has_spilled.notify_all();
        return words;
    } catch (const Error&) {
        return nullptr;
    }
}

/// The caller holds `spilled_mutex`.
void hand_back_pages() {
    for (const auto& [words, bytes] : spilled_buffers) madvise(words, bytes, MADV_DONTNEED);
}

} // namespace

WordBuffer::WordBuffer(std::size_t size) : size_(size) {
    if (size == 0) return;
    if (size >= Spilling::least_bytes / sizeof(Word) && Spilling::is_on()) words_ = map_spilled(size * sizeof(Word));
    is_spilled_ = words_ != nullptr;
    if (!is_spilled_) words_ = static_cast<Word*>(std::calloc(size, sizeof(Word)));
    if (words_ == nullptr) throw std::bad_alloc();
}

WordBuffer::WordBuffer(std::span<const Word> words) : WordBuffer(words.size()) { std::ranges::copy(words, words_); }

WordBuffer& WordBuffer::operator=(WordBuffer&& other) noexcept {
    if (&other == this) return *this;
    WordBuffer old;
    old.words_ = std::exchange(words_, std::exchange(other.words_, nullptr));
    old.size_ = std::exchange(size_, std::exchange(other.size_, 0));
    old.is_spilled_ = std::exchange(is_spilled_, std::exchange(other.is_spilled_, false));
    return *this;
}

WordBuffer::~WordBuffer() {
    if (!is_spilled_) {
        std::free(words_);
        return;
    }
    std::unique_lock lock(spilled_mutex);
    spilled_buffers.erase(words_);
    lock.unlock(); // Dropping the file is slow, and the sweeper must not wait for it.
    munmap(words_, size_ * sizeof(Word));
}

bool WordBuffer::operator==(const WordBuffer& other) const { return std::ranges::equal(*this, other); }

struct Spilling::Sweeper {
    static void sweep(const std::stop_token& stop) {
        constexpr std::chrono::microseconds period(400); // Little is copied in that time.
        std::condition_variable_any stopped;
        std::unique_lock lock(spilled_mutex);
        while (has_spilled.wait(lock, stop, [] { return !spilled_buffers.empty(); }) && !stop.stop_requested()) {
            const auto start = std::chrono::steady_clock::now();
            hand_back_pages();
            stopped.wait_for(lock, stop, period + (std::chrono::steady_clock::now() - start), [] { return false; });
        }
    }
    std::jthread thread{sweep};
};

Spilling::Spilling(std::size_t bytes) {
    if (bytes < least_bytes) return;
    sweeper_ = std::make_unique<Sweeper>();
    ++spillers;
}

Spilling::~Spilling() { spillers -= sweeper_ ? 1 : 0; }

bool Spilling::is_on() { return spillers > 0; }

void Spilling::in_pieces(std::size_t words, const std::function<void(std::size_t, std::size_t)>& visit) {
    constexpr std::size_t piece = (2 << 20) / sizeof(Word); // A huge page.
    if (!is_on() || words <= piece) return visit(0, words);
    for (std::size_t first = 0; first < words; first += piece) {
        visit(first, std::min(piece, words - first));
        const std::scoped_lock lock(spilled_mutex);
        hand_back_pages();
    }
}

} // namespace replay
