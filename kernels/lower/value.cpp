#include "kernels/lower/value.hpp"

#include <algorithm>
#include <cassert>

namespace replay::kernels {

Value::Value(std::span<const Ref> words, std::uint32_t width) {
    for (std::uint32_t bit = 0; bit < width; bit += word_bits)
        append(words[bit / word_bits], 0, std::min(word_bits, width - bit));
}

void Value::append(Ref ref, std::uint32_t shift, std::uint32_t length) {
    if (!pieces_.empty() && pieces_.back().ref == ref && pieces_.back().shift + pieces_.back().length == shift)
        pieces_.back().length += length;
    else
        pieces_.push_back({.ref = ref, .shift = shift, .start = width(), .length = length});
}

Value& Value::append(const Value& above) {
    for (const Piece& piece : above.pieces_) append(piece.ref, piece.shift, piece.length);
    return *this;
}

Value Value::slice(std::uint32_t offset, std::uint32_t width) const {
    assert(offset + width <= this->width());
    Value result;
    if (width == 0) return result;
    const std::uint32_t end = offset + width;
    auto piece = std::ranges::upper_bound(pieces_, offset, {}, &Piece::start) - 1;
    for (; piece != pieces_.end() && piece->start < end; ++piece) {
        const std::uint32_t from = std::max(offset, piece->start);
        result.append(piece->ref, piece->shift + from - piece->start,
                      std::min(end, piece->start + piece->length) - from);
    }
    return result;
}

Value Value::with(std::uint32_t offset, const Value& part) const {
    const std::uint32_t end = offset + part.width();
    Value result = slice(0, offset);
    result.append(part).append(slice(end, width() - end));
    return result;
}

Value constant_value(Assembler& as, const Bits& bits) {
    if (bits.width() == 1) return {as.flag(bits.bit(0)), 1};
    std::vector<Ref> words;
    for (const Word word : bits.words()) words.push_back(as.word(word));
    return {words, bits.width()};
}

std::optional<Bits> constant_of(const Assembler& as, const Value& value) {
    if (!std::ranges::all_of(value.pieces(),
                             [&](const Value::Piece& piece) { return as.constant_of(piece.ref).has_value(); }))
        return std::nullopt;
    Bits bits(value.width());
    for (const Value::Piece& piece : value.pieces())
        bits.insert(piece.start, Bits(piece.length, as.possible(piece.ref) >> piece.shift));
    return bits;
}

Value resize(Assembler& as, const Value& value, std::uint32_t width, bool is_signed) {
    if (width <= value.width()) return value.slice(0, width);
    const Ref fill = is_signed ? as.spread(to_flag(as, value, value.width() - 1), ~Word{0}) : as.word(0);
    // A repeated bit, as in a byte enable, is then all one choice.
    Value result = is_signed && value.width() == 1 ? Value() : value;
    const std::uint32_t added = width - result.width();
    result.append(Value(std::vector(words_for(added), fill), added));
    return result;
}

Ref to_word(Assembler& as, const Value& value) {
    assert(value.width() <= word_bits);
    // Bits that come from one source by the same distance move together.
    struct Term {
        Ref ref;
        int distance;
        Word mask;
    };
    std::vector<Term> terms;
    Word constant = 0;
    for (const Value::Piece& piece : value.pieces()) {
        const Word mask = low_mask(piece.length) << piece.start;
        if (const std::optional<Word> known = as.constant_of(piece.ref)) {
            constant |= *known >> piece.shift << piece.start & mask;
            continue;
        }
        const int distance = as.is_flag(piece.ref) ? 0 : static_cast<int>(piece.start) - static_cast<int>(piece.shift);
        const auto same = std::ranges::find_if(
            terms, [&](const Term& term) { return term.ref == piece.ref && term.distance == distance; });
        if (same != terms.end())
            same->mask |= mask;
        else
            terms.push_back({.ref = piece.ref, .distance = distance, .mask = mask});
    }
    Ref result = as.word(0);
    for (const Term& term : terms) {
        if (as.is_flag(term.ref)) {
            result = as.either(result, as.spread(term.ref, term.mask));
            continue;
        }
        const Code shift = term.distance < 0 ? Code::shift_right : Code::shift_left;
        const Ref moved = as.op(shift, term.ref, static_cast<Word>(std::abs(term.distance)));
        result = as.either(result, as.op(Code::bit_and, moved, term.mask));
    }
    return as.op(Code::bit_or, result, constant);
}

std::vector<Ref> to_words(Assembler& as, const Value& value) {
    std::vector<Ref> words;
    for (std::uint32_t bit = 0; bit < value.width(); bit += word_bits)
        words.push_back(to_word(as, value.slice(bit, std::min(word_bits, value.width() - bit))));
    return words;
}

std::vector<Ref> to_loose_words(Assembler& as, const Value& value) {
    std::vector<Ref> words = to_words(as, value);
    const Value::Piece& top = value.pieces().back();
    if (top.start == (words.size() - 1) * word_bits && !as.is_flag(top.ref) && !as.constant_of(top.ref))
        words.back() = as.op(Code::shift_right, top.ref, top.shift);
    return words;
}

Ref to_flag(Assembler& as, const Value& value, std::uint32_t bit) {
    const Value::Piece piece = value.slice(bit, 1).pieces()[0];
    return as.is_flag(piece.ref) ? piece.ref : as.test(piece.ref, Word{1} << piece.shift);
}

std::vector<Ref> to_natural(Assembler& as, const Value& value) {
    return value.width() == 1 ? std::vector{to_flag(as, value)} : to_words(as, value);
}

} // namespace replay::kernels
