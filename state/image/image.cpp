#include "state/image/image.hpp"

#include <algorithm>

namespace replay {
namespace {

/// Calls `visit(index, shift, done, length)` for each word's share of some bits.
template <typename Visit>
void for_each_word(std::uint64_t bit, std::uint64_t count, const Visit& visit) {
    for (std::uint64_t done = 0; done < count;) {
        const std::uint64_t shift = (bit + done) % word_bits;
        const std::uint64_t length = std::min(count - done, word_bits - shift);
        visit((bit + done) / word_bits, shift, done, length);
        done += length;
    }
}

} // namespace

void copy_image(ConstImage from, Image to) {
    std::ranges::copy(from.words(), to.words().begin());
    std::ranges::copy(from.memories(), to.memories().begin());
}

bool same_image(ConstImage a, ConstImage b) {
    return std::ranges::equal(a.words(), b.words()) && std::ranges::equal(a.memories(), b.memories());
}

void read_bits(std::span<Word> to, std::uint64_t to_bit, ConstImage image, const Element& element, std::uint64_t bit,
               std::uint64_t count) {
    if (!element.is_sparse) return copy_bits(to, to_bit, image, element.first_bit() + bit, count);
    for_each_word(bit, count, [&](std::uint64_t index, std::uint64_t shift, std::uint64_t done, std::uint64_t length) {
        const Word word = image.memory(element).word(index);
        copy_bits(to, to_bit + done, {&word, 1}, shift, length);
    });
}

void write_bits(Image image, const Element& element, std::uint64_t bit, std::span<const Word> from,
                std::uint64_t from_bit, std::uint64_t count) {
    if (!element.is_sparse) return copy_bits(image, element.first_bit() + bit, from, from_bit, count);
    for_each_word(bit, count, [&](std::uint64_t index, std::uint64_t shift, std::uint64_t done, std::uint64_t length) {
        Word word = image.memory(element).word(index);
        copy_bits({&word, 1}, shift, from, from_bit + done, length);
        image.memory(element).set_word(index, word);
    });
}

Bits value_of(ConstImage image, const Element& element, std::uint64_t entry) {
    if (!element.is_sparse) return {element.width, image.words(), element.first_bit(entry)};
    std::vector<Word> words(words_for(element.width));
    read_bits(words, 0, image, element, element.entry_bit(entry), element.width);
    return {element.width, words};
}

OwnedImage::OwnedImage(ConstImage image)
    : words_(image.words()), memories_(image.memories().begin(), image.memories().end()) {}

Images::Images(std::shared_ptr<const Layout> layout, std::size_t count)
    : layout_(std::move(layout)), words_(layout_->words() * count), memories_(blank_memories(*layout_, count)) {}

Images::Images(std::shared_ptr<const Layout> layout, std::size_t count, ConstImage image)
    : Images(std::move(layout), count) {
    for (std::size_t i = 0; i < count; ++i) copy_image(image, (*this)[i]);
}

Images Images::part(std::size_t first, std::size_t count) const {
    Images some(layout_, count);
    for (std::size_t i = 0; i < count; ++i) copy_image((*this)[first + i], some[i]);
    return some;
}

std::vector<SparseMemory> blank_memories(const Layout& layout, std::size_t count) {
    std::vector<SparseMemory> memories;
    memories.reserve(count * layout.sparse().size());
    while (memories.size() < count * layout.sparse().size()) {
        const Element& element = layout.elements()[layout.sparse()[memories.size() % layout.sparse().size()]];
        memories.emplace_back(Paging{element.width, element.depth}, SparseMemory::Fills{});
    }
    return memories;
}

} // namespace replay
