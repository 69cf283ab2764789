#include "design/process/link/contents.hpp"

#include "design/passes/sparse_memories.hpp"
#include "state/image/sparse_memory.hpp"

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

Contents::Held& Contents::of(std::uint32_t variable) {
    if (before_use) before_use(variable);
    return made(variable);
}

Contents::Held& Contents::made(std::uint32_t variable) {
    if (held_[variable]) return *held_[variable];
    Held& held = *(held_[variable] = std::make_unique<Held>());
    const Variable& declared = hierarchy_.declaration(variable);
    const Shape& shape = declared.shape;
    const bool is_memory = hierarchy_.is_memory(variable);
    const bool is_large = is_memory && is_worth_paging(shape.entry_width(), shape.depth());
    const std::uint64_t page_bits = is_large ? Paging{shape.entry_width()}.words() * word_bits : UINT64_MAX;
    if (!declared.start) {
        held.page_bits = page_bits;
        return held;
    }
    const Constant& start = hierarchy_.instances[hierarchy_.owner(variable)].module->constants[*declared.start];
    const bool is_zero = start.value.is_zero();
    if (is_large && is_zero && start.x.is_zero()) return held = {.page_bits = page_bits, .is_cleared = true};

    Planes& planes = held.pages[0];
    Bits defined = Bits::ones(shape.element_width);
    for (std::uint32_t bit = 0; bit < start.x.width(); ++bit) defined.set_bit(bit, !start.x.bit(bit));
    const std::uint64_t per_entry = is_memory ? shape.elements() / shape.depth() : shape.elements();
    const std::uint64_t stride = is_memory ? entry_stride(shape.entry_width()) : 0;
    for (std::uint64_t element = shape.elements(); element-- > 0;) {
        const std::uint64_t offset = element / per_entry * stride + element % per_entry * shape.element_width;
        put_words(planes.defined, offset, defined.words(), shape.element_width);
        if (!is_zero) put_words(planes.value, offset, start.value.words(), shape.element_width);
    }
    return held;
}

void Contents::move_into(Memory& memory, std::uint32_t variable) {
    Held& held = of(variable);
    memory.is_cleared = held.is_cleared;
    for (auto& [page, planes] : held.pages) {
        planes.value.resize(std::max(planes.value.size(), planes.defined.size()));
        memory.pieces.push_back(
            {page * (held.page_bits / word_bits), std::move(planes.value), std::move(planes.defined)});
    }
    held.pages.clear();
}

Term Contents::get(Terms& terms, const Span& whole, Plane plane) {
    const Held& held = of(whole.variable);
    const auto width = static_cast<std::uint32_t>(whole.width);
    const Span bits{whole.variable, whole.offset % held.page_bits, whole.width};
    if (const std::uint64_t room = held.page_bits - bits.offset; width > room) {
        Bits joined(width);
        joined.insert(0, terms.bits(get(terms, {whole.variable, whole.offset, room}, plane)));
        joined.insert(static_cast<std::uint32_t>(room),
                      terms.bits(get(terms, {whole.variable, whole.offset + room, width - room}, plane)));
        return terms.constant(joined);
    }
    const auto page = held.pages.find(whole.offset / held.page_bits);
    if (page == held.pages.end()) return terms.constant(width, 0);
    const std::vector<Word>& words = page->second.*plane;
    const std::uint64_t stored = words.size() * word_bits;
    if (bits.offset >= stored) return terms.constant(width, 0);
    const auto count = static_cast<std::uint32_t>(std::min(bits.width, stored - bits.offset));
    if (width > Term::small_bits) return terms.resize(terms.constant(Bits(count, words, bits.offset)), width);
    std::array<Word, 2> small{};
    copy_bits(small, 0, words, bits.offset, count);
    return {small[0] | std::uint64_t{small[1]} << word_bits, width};
}

void Contents::put(Terms& terms, const Span& bits, const Value& value) {
    Held& held = of(bits.variable);
    held.is_assigned = true;
    const Values values(terms);
    const std::uint64_t offset = bits.offset % held.page_bits;
    if (held.page_bits - offset < value.width()) {
        const auto room = static_cast<std::uint32_t>(held.page_bits - offset);
        put(terms, {bits.variable, bits.offset, room}, values.slice(value, 0, room));
        return put(terms, {bits.variable, bits.offset + room, bits.width - room},
                   values.slice(value, room, value.width() - room));
    }
    Planes& planes = held.pages[bits.offset / held.page_bits];
    const Term floating = values.or_zeros(value.z, value.width());
    put_term(planes.value, offset, terms, value.bits);
    put_term(planes.defined, offset, terms, terms.invert(value.x ? terms.either(value.x, floating) : floating));
    if (value.z || !planes.floating.empty()) put_term(planes.floating, offset, terms, floating);
}

bool Contents::clear(std::uint32_t variable) {
    Held& held = of(variable);
    if (held.page_bits == UINT64_MAX) return false;
    held = {.page_bits = held.page_bits, .is_cleared = true, .is_assigned = true};
    return true;
}

std::optional<Span> Contents::entry(Terms& terms, std::uint32_t variable, const Term& entry) const {
    const Shape& shape = hierarchy_.declaration(variable).shape;
    const auto number = static_cast<std::uint64_t>(terms.integer(entry, false));
    if (number >= shape.depth()) return std::nullopt;
    return Span{variable, number * entry_stride(shape.entry_width()), shape.entry_width()};
}

} // namespace replay::process
