#include "hosts/program/bisect/calls.hpp"

#include "hosts/program/inspect.hpp"

#include <bit>
#include <cmath>

namespace replay::program {
namespace {

const Place* pointer_at(const Step& step, std::size_t offset) {
    for (const auto& [at, place] : step.pointers)
        if (at == offset) return &place;
    return nullptr;
}

std::uint64_t value_in(std::string_view arguments, std::size_t offset, std::size_t size) {
    std::uint64_t value = 0;
    if (offset < arguments.size())
        arguments.copy(reinterpret_cast<char*>(&value), std::min<std::size_t>(size, 8), offset);
    return value;
}

CallDifference compare_launches(const Step& a, const Step& b, const Names& names_a, const Names& names_b,
                                const Aligner& aligner, const std::optional<Tolerance>& tolerance) {
    const Signature& ours = names_a.signature_of(a.call);
    const Signature& theirs = names_b.signature_of(b.call);
    const auto head_a = a.call.head<Launch>();
    const auto head_b = b.call.head<Launch>();
    if (ours.name != theirs.name || ours.arguments.size() != theirs.arguments.size())
        return {std::format("a launches {}, and b {}", names_a.describe(a.call), names_b.describe(b.call)), true};
    if (head_a.shape != head_b.shape)
        return {std::format("a launches it as {}, and b as {}", Names::shape_text(head_a), Names::shape_text(head_b)),
                true};
    if (head_a.shape[0] == 0 && head_a.call.identity != head_b.call.identity)
        return {.in_struct = "the arguments of its nodes differ"};

    const std::string_view bytes_a = a.call.tail<Launch>();
    const std::string_view bytes_b = b.call.tail<Launch>();
    const auto is_same_address = [&](std::size_t at_a, std::size_t at_b) {
        const Place* place_a = pointer_at(a, at_a / 8 * 8);
        const Place* place_b = pointer_at(b, at_b / 8 * 8);
        if (place_a != nullptr && place_b != nullptr)
            return place_a->region == aligner.in_a(place_b->region) && place_a->offset == place_b->offset;
        return is_host_address(word_at(bytes_a, at_a)) && is_host_address(word_at(bytes_b, at_b));
    };
    CallDifference found;
    if (a.in_place.namings == b.in_place.namings && a.in_place != b.in_place && a.in_place.digest != InPlace::unknown &&
        b.in_place.digest != InPlace::unknown)
        found.in_struct = "the host's memory that kernels read in place has other bytes";
    for (std::size_t i = 0; i < ours.arguments.size() && bytes_a != bytes_b; ++i) {
        const Argument& one = ours.arguments[i];
        const Argument& other = theirs.arguments[i];
        const std::size_t size = std::min<std::size_t>({one.place.size, other.place.size, bytes_a.size()});
        const std::size_t unit = one.is_plain ? 8 : 4;
        for (std::size_t at = 0; at < size; at += unit) {
            const std::uint64_t x = value_in(bytes_a, one.place.offset + at, std::min(unit, size - at));
            const std::uint64_t y = value_in(bytes_b, other.place.offset + at, std::min(unit, size - at));
            if (x == y || (size >= 8 && is_same_address(one.place.offset + at, other.place.offset + at))) continue;
            if (one.is_plain && tolerance && !one.is_pointer && one.type.numeric == Numeric::real &&
                tolerance->allows(Numeric::real, one.type.width, x, y))
                continue;
            if (one.is_plain) {
                const auto text = [](const Step& step, const Names& names, const Argument& argument) {
                    const Place* place = pointer_at(step, argument.place.offset);
                    return place != nullptr ? names.name_of(*place)
                                            : names.argument_text(argument, step.call.tail<Launch>());
                };
                return {std::format("argument {} is {} in a and {} in b", i + 1, text(a, names_a, one),
                                    text(b, names_b, other))};
            }
            if (found.in_struct.empty())
                found.in_struct = member_text(
                    ours, {one.place.offset + at,
                           {word_at(bytes_a, one.place.offset + at), word_at(bytes_b, other.place.offset + at)}});
        }
    }
    return found;
}

} // namespace

/// The member's type is not known, so its bytes are read in the first way that gives a likely number on both sides.
std::string member_text(const Signature& signature, const ChangedMember& member) {
    const std::uint32_t argument = std::max(signature.argument_at(member.offset), 1U);
    const auto [a, b] = member.words;
    const auto half = [&](std::uint64_t word) {
        return static_cast<std::uint32_t>(word >> member.offset % 8 / 4 * 32);
    };
    const auto is_likely = [](double value) {
        return value == 0 || (std::abs(value) > 1e-12 && std::abs(value) < 1e12);
    };
    const bool fits_float = is_likely(std::bit_cast<float>(half(a))) && is_likely(std::bit_cast<float>(half(b)));
    const bool fits_double = is_likely(std::bit_cast<double>(a)) && is_likely(std::bit_cast<double>(b));
    const bool is_double = fits_double && !(fits_float && signature.likely.is_known() && signature.likely.width <= 32);
    const auto text = [&](std::uint64_t word) {
        if (is_double) return std::format("{} ({:#x})", number_text(Numeric::real, 64, word), word);
        return std::format("{} ({:#x})",
                           number_text(fits_float ? Numeric::real : Numeric::signed_integer, 32, half(word)),
                           half(word));
    };
    const std::uint64_t offset = is_double ? member.offset / 8 * 8 : member.offset;
    const std::uint64_t start =
        argument <= signature.arguments.size() ? signature.arguments[argument - 1].place.offset : 0;
    return std::format("at byte {} of argument {}, a has {} and b {}", offset - std::min(start, offset), argument,
                       text(a), text(b));
}

CallDifference compare_calls(const Step& a, const Step& b, const Names& names_a, const Names& names_b,
                             const Aligner& aligner, const std::optional<Tolerance>& tolerance) {
    if (a.call.kind == Kind::launch && b.call.kind == Kind::launch)
        return compare_launches(a, b, names_a, names_b, aligner, tolerance);
    const auto both = [&] {
        return CallDifference{std::format("a makes {}, and b {}", names_a.describe(a.call), names_b.describe(b.call)),
                              true};
    };
    if (a.call.kind != b.call.kind) return both();
    if (a.call.kind == Kind::release) return {};
    if (a.call.kind == Kind::allocate)
        return a.call.head<Region>().size == b.call.head<Region>().size ? CallDifference() : both();
    const auto ours = a.call.head<Transfer>();
    const auto theirs = b.call.head<Transfer>();
    const auto is_same = [&](const Place& x, const Place& y) {
        return x.region == aligner.in_a(y.region) && x.offset == y.offset;
    };
    if (ours.size != theirs.size || !is_same(ours.to, theirs.to) || !is_same(ours.from, theirs.from)) return both();
    if (ours.content == theirs.content || a.call.kind == Kind::download) return {};
    if (a.call.kind != Kind::upload) return {both().certain};
    if (aligner.has_moved() && ours.placeless == theirs.placeless)
        return {.certain = names_a.describe(a.call) + " has other addresses", .is_only_moved = true};
    return tolerance ? CallDifference() : CallDifference{names_a.describe(a.call) + " has other bytes"};
}

std::optional<ArrayDifference> compare_values(const std::string& name, NumberType type, const Step::Written& a,
                                              const Step::Written& b, const std::optional<Tolerance>& tolerance) {
    const std::uint64_t from = std::max(a.effect.values_from, b.effect.values_from);
    const std::uint64_t written_end = (std::max(a.effect.end, b.effect.end) + 7) / 8 * 8;
    const std::uint64_t to =
        std::min({a.effect.values_from + a.values.size(), b.effect.values_from + b.values.size(), written_end});
    if (to <= from || from - a.effect.values_from > a.values.size() || from - b.effect.values_from > b.values.size())
        return std::nullopt;
    Element array = array_of(name, type, to - from);
    if (array.depth == 0) return std::nullopt;
    array.base = static_cast<std::int64_t>(from * 8 / array.width);
    const auto words = [&](const Step::Written& side) {
        return words_of(
            std::string_view(side.values).substr(from - side.effect.values_from, array.depth * array.width / 8));
    };
    // What lies before the first write may be another tensor's.
    const std::uint64_t first = (std::max(std::min(a.effect.first, b.effect.first), from) - from) * 8 / array.width;
    return compare_arrays(array, words(a), words(b), [&](const ArrayDifference::Entry& one) {
        return one.entry >= first && !(tolerance && tolerance->allows(array.numeric, array.width, one.a, one.b));
    });
}

} // namespace replay::program
