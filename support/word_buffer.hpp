#pragma once

#include "support/bits.hpp"

#include <functional>
#include <memory>

namespace replay {

/// Words that start as zeros and take memory only once they are touched.
class WordBuffer {
public:
    WordBuffer() = default;
    explicit WordBuffer(std::size_t size);
    explicit WordBuffer(std::span<const Word> words);
    WordBuffer(const WordBuffer& other) : WordBuffer(std::span<const Word>(other)) {}
    WordBuffer(WordBuffer&& other) noexcept { *this = std::move(other); }
    WordBuffer& operator=(const WordBuffer& other) { return *this = WordBuffer(other); }
    WordBuffer& operator=(WordBuffer&& other) noexcept;
    ~WordBuffer();

    std::size_t size() const { return size_; }
    bool empty() const { return size_ == 0; }
    Word* begin() { return words_; }
    Word* end() { return words_ + size_; }
    const Word* begin() const { return words_; }
    const Word* end() const { return words_ + size_; }
    Word& operator[](std::size_t index) { return words_[index]; }
    bool operator==(const WordBuffer& other) const;

private:
    Word* words_ = nullptr;
    std::size_t size_ = 0;
    bool is_spilled_ = false;
};

/// For work that keeps many large buffers and uses one or two at a time. While one exists, each new large WordBuffer of
/// the process is a mapped ScratchFile, if there is room for that, and a thread hands the pages of those back to the
/// system, which may then keep them cached or write them out.
class Spilling {
public:
    static constexpr std::size_t least_bytes = 4 << 20;
    /// It does nothing unless `bytes` is at least that.
    explicit Spilling(std::size_t bytes);
    ~Spilling();
    Spilling(const Spilling&) = delete;
    Spilling& operator=(const Spilling&) = delete;

    static bool is_on();
    /// Visits so many words in pieces. It hands pages back between those, as a copy can outrun the thread that does.
    static void in_pieces(std::size_t words, const std::function<void(std::size_t first, std::size_t count)>& visit);

private:
    struct Sweeper;
    std::unique_ptr<Sweeper> sweeper_;
};

} // namespace replay
