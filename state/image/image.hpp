#pragma once

#include "state/image/cycle.hpp"
#include "state/image/sparse_memory.hpp"
#include "support/word_buffer.hpp"

#include <memory>
#include <span>

namespace replay {

/// Whether an instance still runs. Every value from `failed` up is a failure; the model explains the `cause` word.
enum class Status : std::uint8_t { running, finished, failed, unsettled };

/// A view of one instance: its words, laid out as state/image/layout.hpp says, and its sparse memories. It is no range,
/// so that nothing copies or compares the words and forgets the memories.
template <typename W, typename Memory>
class ImageView {
public:
    ImageView() = default;
    explicit ImageView(std::span<W> words, std::span<Memory> memories = {}) : words_(words), memories_(memories) {}
    template <typename Other, typename OtherMemory>
        requires std::is_const_v<W>
    ImageView(ImageView<Other, OtherMemory> other) : words_(other.words()), memories_(other.memories()) {}

    std::span<W> words() const { return words_; }
    std::span<Memory> memories() const { return memories_; }
    Memory& memory(const Element& element) const { return memories_[element.sparse_index]; }

    // Of the words:
    template <typename To>
        requires std::is_convertible_v<W*, To*>
    operator std::span<To>() const {
        return words_;
    }
    W& operator[](std::size_t offset) const { return words_[offset]; }
    std::span<W> first(std::size_t count) const { return words_.first(count); }
    std::span<W> subspan(std::size_t offset, std::size_t count = std::dynamic_extent) const {
        return words_.subspan(offset, count);
    }
    bool empty() const { return words_.empty(); }

private:
    std::span<W> words_;
    std::span<Memory> memories_;
};
using Image = ImageView<Word, SparseMemory>;
using ConstImage = ImageView<const Word, const SparseMemory>;

/// The layout of `to` is that of `from`, or starts with it.
void copy_image(ConstImage from, Image to);
bool same_image(ConstImage a, ConstImage b);

inline std::uint64_t read64(std::span<const Word> words, std::size_t offset) {
    return words[offset] | std::uint64_t{words[offset + 1]} << word_bits;
}

inline void write64(std::span<Word> words, std::size_t offset, std::uint64_t value) {
    words[offset] = static_cast<Word>(value);
    words[offset + 1] = static_cast<Word>(value >> word_bits);
}

// These need only the start of an image.
inline Cycle cycle_of(std::span<const Word> image) { return {read64(image, image_word::cycle)}; }
inline std::uint64_t instance_of(std::span<const Word> image) { return read64(image, image_word::instance); }
inline Status status_of(std::span<const Word> image) { return static_cast<Status>(image[image_word::status]); }

// These take any element, sparse or not, and count words and bits from its start.

inline Word word_of(ConstImage image, const Element& element, std::uint64_t index) {
    return element.is_sparse ? image.memory(element).word(index) : image[element.offset + index];
}

inline void set_word(Image image, const Element& element, std::uint64_t index, Word value) {
    if (element.is_sparse)
        image.memory(element).set_word(index, value);
    else
        image[element.offset + index] = value;
}

void read_bits(std::span<Word> to, std::uint64_t to_bit, ConstImage image, const Element& element, std::uint64_t bit,
               std::uint64_t count);
void write_bits(Image image, const Element& element, std::uint64_t bit, std::span<const Word> from,
                std::uint64_t from_bit, std::uint64_t count);

/// The value of an element, or of a memory's entry counted from 0.
Bits value_of(ConstImage image, const Element& element, std::uint64_t entry = 0);

/// One image that is kept for itself, or none.
class OwnedImage {
public:
    OwnedImage() = default;
    explicit OwnedImage(ConstImage image);

    operator Image() { return Image(words_, memories_); }
    operator ConstImage() const { return ConstImage(words_, memories_); }
    operator std::span<const Word>() const { return words_; }
    Word& operator[](std::size_t offset) { return words_[offset]; }
    bool empty() const { return words_.empty(); }
    bool operator==(const OwnedImage&) const = default;

private:
    WordBuffer words_;
    std::vector<SparseMemory> memories_;
};

/// Images of one layout, end to end. They start as zeros.
class Images {
public:
    Images(std::shared_ptr<const Layout> layout, std::size_t count);
    /// So many copies of one.
    Images(std::shared_ptr<const Layout> layout, std::size_t count, ConstImage image);

    const Layout& layout() const { return *layout_; }
    std::size_t size() const { return words_.size() / layout_->words(); }
    Image operator[](std::size_t index) { return at<Image>(*this, index); }
    ConstImage operator[](std::size_t index) const { return at<ConstImage>(*this, index); }
    Images part(std::size_t first, std::size_t count) const;

    std::span<Word> words() { return words_; }
    std::span<const Word> words() const { return words_; }
    /// All those of the first image, then those of the next.
    std::span<SparseMemory> memories() { return memories_; }
    std::span<const SparseMemory> memories() const { return memories_; }

    /// As if they shared nothing.
    std::size_t bytes() const { return words().size_bytes() + bytes_in_use(memories_); }
    bool operator==(const Images& other) const { return words_ == other.words_ && memories_ == other.memories_; }

private:
    template <typename View>
    static View at(auto& images, std::size_t index) {
        const std::size_t words = images.layout().words();
        const std::size_t memories = images.layout().sparse().size();
        return View(images.words().subspan(index * words, words),
                    images.memories().subspan(index * memories, memories));
    }

    std::shared_ptr<const Layout> layout_;
    WordBuffer words_;
    std::vector<SparseMemory> memories_;
};

/// The sparse memories of so many images, all zeros.
std::vector<SparseMemory> blank_memories(const Layout& layout, std::size_t count);

} // namespace replay
