#include "models/rtl/initial_images.hpp"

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

} // namespace

/// What all instances start from, and which of its bits have no initial value.
struct InitialImages::Pattern {
    std::vector<Word> values;
    std::vector<Word> open;
    std::vector<std::uint64_t> name_keys; ///< For each element.

    explicit Pattern(const PlacedDesign& design) : values(design.map.layout->words()), open(values.size()) {
        for (std::size_t i = 0; i < design.netlist.registers.size(); ++i) {
            const Register& reg = design.netlist.registers[i];
            add(*design.map.registers[i], reg.initial.words(), reg.defined.words());
        }
        for (std::size_t i = 0; i < design.netlist.memories.size(); ++i) {
            const Memory& memory = design.netlist.memories[i];
            if (const Element* element = design.map.memories[i]) add(*element, memory.initial, memory.defined);
        }
        for (const Element& element : design.map.layout->elements()) name_keys.push_back(Digest::of(element.name).low);
    }

    void add(const Element& element, std::span<const Word> initial, std::span<const Word> defined) {
        for (std::size_t i = 0; i < element.words(); ++i) {
            const Word given = i < initial.size() && i < defined.size() ? defined[i] : 0;
            const Word used = used_bits(element, i);
            if (given != 0) values[element.offset + i] = initial[i] & given & used;
            open[element.offset + i] = ~given & used;
        }
    }

    /// Keyed by name, so that no element's value depends on which others there are.
    void fill_randomly(Image image, const Layout& layout, std::uint64_t stream) const {
        for (std::size_t index = 0; index < name_keys.size(); ++index) {
            const Element& element = layout.elements()[index];
            const std::uint64_t key = scramble(stream ^ name_keys[index]);
            for (std::size_t i = 0, words = element.words(); i < words; ++i)
                image[element.offset + i] |= static_cast<Word>(scramble(key + i)) & open[element.offset + i];
        }
    }
};

InitialImages::InitialImages(const PlacedDesign& design) : design_(design) {}
InitialImages::~InitialImages() = default;

std::unique_ptr<interp::Interpreter> InitialImages::take_interpreter() {
    {
        const std::scoped_lock lock(mutex_);
        if (!pattern_) pattern_ = std::make_unique<Pattern>(design_);
        if (!idle_.empty()) {
            std::unique_ptr<interp::Interpreter> interpreter = std::move(idle_.back());
            idle_.pop_back();
            return interpreter;
        }
    }
    return std::make_unique<interp::Interpreter>(design_);
}

Images InitialImages::make(std::uint64_t seed, Init init, std::uint64_t first, std::size_t count) {
    std::unique_ptr<interp::Interpreter> interpreter = take_interpreter();
    Images images(design_.map.layout, count);
    for (std::size_t i = 0; i < count; ++i) {
        const Image image = images[i];
        if (init == Init::ones)
            std::ranges::transform(pattern_->values, pattern_->open, image.begin(), std::bit_or());
        else
            std::ranges::copy(pattern_->values, image.begin());
        write64(image, image_word::seed, seed);
        write64(image, image_word::instance, first + i);
        if (init == Init::random) pattern_->fill_randomly(image, images.layout(), scramble(scramble(seed) + first + i));
        interpreter->bind(image, {});
        interpreter->take_inputs();
        interpreter->settle_levels();
    }
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(interpreter));
    return images;
}

} // namespace replay
