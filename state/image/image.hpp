#pragma once

#include "state/image/cycle.hpp"
#include "state/image/layout.hpp"

#include <memory>
#include <span>

namespace replay {

/// Whether an instance still runs. Every value from `failed` up is a failure; the model explains the `cause` word.
enum class Status : std::uint8_t { running, finished, failed, unsettled };

/// The words of one instance, laid out as state/image/layout.hpp says.
using Image = std::span<Word>;
using ConstImage = std::span<const Word>;

inline std::uint64_t read64(ConstImage image, std::size_t offset) {
    return image[offset] | std::uint64_t{image[offset + 1]} << word_bits;
}

inline void write64(Image image, std::size_t offset, std::uint64_t value) {
    image[offset] = static_cast<Word>(value);
    image[offset + 1] = static_cast<Word>(value >> word_bits);
}

inline Cycle cycle_of(ConstImage image) { return {read64(image, image_word::cycle)}; }
inline std::uint64_t instance_of(ConstImage image) { return read64(image, image_word::instance); }
inline Status status_of(ConstImage image) { return static_cast<Status>(image[image_word::status]); }

/// The value of an element, or of a memory's entry counted from 0.
inline Bits value_of(ConstImage image, const Element& element, std::uint64_t entry = 0) {
    return {element.width, image, element.first_bit(entry)};
}

/// Images of one layout, end to end. They start as zeros.
class Images {
public:
    Images(std::shared_ptr<const Layout> layout, std::size_t count)
        : layout_(std::move(layout)), words_(layout_->words() * count) {}

    const Layout& layout() const { return *layout_; }
    std::size_t size() const { return words_.size() / layout_->words(); }
    Image operator[](std::size_t index) { return words().subspan(index * layout_->words(), layout_->words()); }
    ConstImage operator[](std::size_t index) const {
        return words().subspan(index * layout_->words(), layout_->words());
    }
    std::span<Word> words() { return words_; }
    std::span<const Word> words() const { return words_; }

private:
    std::shared_ptr<const Layout> layout_;
    std::vector<Word> words_;
};

} // namespace replay
