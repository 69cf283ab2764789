#include "runtime/design/initial_images.hpp"

#include "runtime/interp/interpreter.hpp"

#include <algorithm>

namespace replay {
namespace {

/// SplitMix64's finaliser: each bit of the result depends on every bit given.
std::uint64_t scramble(std::uint64_t x) {
    x += 0x9e3779b97f4a7c15;
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
}

/// The bits of an element's word that hold values.
Word used_bits(const Element& element, std::size_t word) {
    const std::uint64_t stride = entry_stride(element.width);
    if (element.depth == 0 || stride >= word_bits)
        return low_mask(element.width - word % words_for(element.width) * word_bits);
    const std::uint64_t per_word = word_bits / stride;
    Word mask = 0;
    for (std::uint64_t i = 0; i < per_word && word * per_word + i < element.depth; ++i)
        mask |= low_mask(element.width) << (i * stride);
    return mask;
}

/// What all instances start from, and which of its bits have no initial value.
struct Pattern {
    std::vector<Word> values;
    std::vector<Word> open;

    void add(const Element& element, std::span<const Word> initial, std::span<const Word> defined) {
        for (std::size_t i = 0; i < element.words(); ++i) {
            const Word given = i < initial.size() && i < defined.size() ? defined[i] : 0;
            const Word used = used_bits(element, i);
            if (given != 0) values[element.offset + i] = initial[i] & given & used;
            open[element.offset + i] = ~given & used;
        }
    }
};

Pattern make_pattern(const PlacedDesign& design) {
    const std::vector<Word> zeros(design.map.layout->words());
    Pattern pattern{.values = zeros, .open = zeros};
    for (std::size_t i = 0; i < design.netlist.registers.size(); ++i) {
        const Register& reg = design.netlist.registers[i];
        pattern.add(*design.map.registers[i], reg.initial.words(), reg.defined.words());
    }
    for (std::size_t i = 0; i < design.netlist.memories.size(); ++i) {
        const Memory& memory = design.netlist.memories[i];
        if (const Element* element = design.map.memories[i]) pattern.add(*element, memory.initial, memory.defined);
    }
    return pattern;
}

/// Keyed by name, so that no element's value depends on which others there are.
void fill_randomly(Image image, const Layout& layout, std::span<const Word> open, std::uint64_t stream) {
    for (const Element& element : layout.elements()) {
        const std::uint64_t key = scramble(stream ^ Digest::of(element.name).low);
        for (std::size_t i = 0; i < element.words(); ++i)
            image[element.offset + i] |= static_cast<Word>(scramble(key + i)) & open[element.offset + i];
    }
}

} // namespace

Images initial_images(const PlacedDesign& design, std::uint64_t seed, Init init, std::uint64_t first,
                      std::size_t count) {
    Pattern pattern = make_pattern(design);
    if (init == Init::ones) std::ranges::transform(pattern.values, pattern.open, pattern.values.begin(), std::bit_or());
    write64(pattern.values, image_word::seed, seed);

    Images images(design.map.layout, count);
    interp::Interpreter interpreter(design);
    for (std::size_t i = 0; i < count; ++i) {
        const Image image = images[i];
        std::ranges::copy(pattern.values, image.begin());
        write64(image, image_word::instance, first + i);
        if (init == Init::random)
            fill_randomly(image, images.layout(), pattern.open, scramble(scramble(seed) + first + i));
        interpreter.bind(image, {});
        interpreter.take_inputs();
        interpreter.settle_levels();
    }
    return images;
}

} // namespace replay
