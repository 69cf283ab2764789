#include "design/process/link/contents.hpp"

#include <array>

namespace replay::process {
namespace {

void put_words(std::vector<Word>& plane, std::uint64_t offset, std::span<const Word> words, std::uint64_t width) {
    if (plane.size() < words_for(offset + width)) plane.resize(words_for(offset + width));
    copy_bits(plane, offset, words, 0, width);
}

void put_term(std::vector<Word>& plane, std::uint64_t offset, Terms& terms, const Term& term) {
    if (!term.is_small()) return put_words(plane, offset, terms.bits(term).words(), term.width);
    put_words(plane, offset, std::array{static_cast<Word>(term.number), static_cast<Word>(term.number >> word_bits)},
              term.width);
}

} // namespace

Contents::Planes& Contents::of(std::uint32_t variable) {
    if (planes_[variable]) return *planes_[variable];
    Planes& planes = *(planes_[variable] = std::make_unique<Planes>());
    const Variable& declared = hierarchy_.declaration(variable);
    if (!declared.start) return planes;
    const Constant& start = hierarchy_.instances[hierarchy_.owner(variable)].module->constants[*declared.start];
    const Shape& shape = declared.shape;
    Bits defined = Bits::ones(shape.element_width);
    for (std::uint32_t bit = 0; bit < start.x.width(); ++bit) defined.set_bit(bit, !start.x.bit(bit));
    const bool is_memory = hierarchy_.is_memory(variable);
    const std::uint64_t per_entry = is_memory ? shape.elements() / shape.depth() : shape.elements();
    const std::uint64_t stride = is_memory ? entry_stride(shape.entry_width()) : 0;
    const bool is_zero = start.value.is_zero();
    for (std::uint64_t element = shape.elements(); element-- > 0;) {
        const std::uint64_t offset = element / per_entry * stride + element % per_entry * shape.element_width;
        put_words(planes.defined, offset, defined.words(), shape.element_width);
        if (!is_zero) put_words(planes.value, offset, start.value.words(), shape.element_width);
    }
    return planes;
}

Term Contents::get(Terms& terms, const Span& bits, Plane plane) {
    const std::vector<Word>& words = of(bits.variable).*plane;
    const auto width = static_cast<std::uint32_t>(bits.width);
    const std::uint64_t stored = words.size() * word_bits;
    if (bits.offset >= stored) return terms.constant(width, 0);
    const auto count = static_cast<std::uint32_t>(std::min(bits.width, stored - bits.offset));
    if (width > Term::small_bits) return terms.resize(terms.constant(Bits(count, words, bits.offset)), width);
    std::array<Word, 2> small{};
    copy_bits(small, 0, words, bits.offset, count);
    return {small[0] | std::uint64_t{small[1]} << word_bits, width};
}

void Contents::put(Terms& terms, const Span& bits, const Value& value) {
    Planes& planes = of(bits.variable);
    planes.is_assigned = true;
    const Values values(terms);
    const Term floating = values.or_zeros(value.z, value.width());
    put_term(planes.value, bits.offset, terms, value.bits);
    put_term(planes.defined, bits.offset, terms, terms.invert(value.x ? terms.either(value.x, floating) : floating));
    if (value.z || !planes.floating.empty()) put_term(planes.floating, bits.offset, terms, floating);
}

std::optional<Span> Contents::entry(Terms& terms, std::uint32_t variable, const Term& entry) const {
    const Shape& shape = hierarchy_.declaration(variable).shape;
    const auto number = static_cast<std::uint64_t>(terms.integer(entry, false));
    if (number >= shape.depth()) return std::nullopt;
    return Span{variable, number * entry_stride(shape.entry_width()), shape.entry_width()};
}

} // namespace replay::process
