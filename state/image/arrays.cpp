#include "state/image/arrays.hpp"

#include "support/error.hpp"
#include "support/word_buffer.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <numeric>
#include <strings.h>
#include <utility>

namespace replay {
namespace {

double real_of(std::uint32_t width, std::uint64_t bits) {
    if (width == 64) return std::bit_cast<double>(bits);
    if (width == 32) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    const int exponent = static_cast<int>(bits >> 10 & 31);
    const auto fraction = static_cast<double>(bits & 1023);
    const double size = exponent == 31  ? (fraction == 0 ? INFINITY : NAN)
                        : exponent == 0 ? std::ldexp(fraction, -24)
                                        : std::ldexp(fraction + 1024, exponent - 25);
    return bits >> 15 != 0 ? -size : size;
}

std::int64_t signed_of(std::uint32_t width, std::uint64_t bits) {
    return static_cast<std::int64_t>(bits << (64 - width)) >> (64 - width);
}

/// Its place among all values of its type, from the lowest up. Both zeros have the same.
std::uint64_t rank_of(Numeric numeric, std::uint32_t width, std::uint64_t bits) {
    const std::uint64_t sign = std::uint64_t{1} << (width - 1);
    if (numeric == Numeric::real) return (bits & sign) != 0 ? sign - (bits ^ sign) : sign + bits;
    return numeric == Numeric::signed_integer ? bits ^ sign : bits;
}

ErrorMap empty_map(const Element& array) {
    constexpr std::uint64_t most_components = 4;
    constexpr std::uint64_t most_cells = 128;
    const std::vector<std::uint64_t>& shape = array.shape;
    if (shape.size() < 2) return {};
    std::vector<std::size_t> axes(shape.size());
    std::iota(axes.begin(), axes.end(), 0);
    std::ranges::stable_sort(axes, std::greater(), [&](std::size_t axis) { return shape[axis]; });
    if (shape[axes[1]] <= most_components) return {};
    ErrorMap map{.row_axis = std::min(axes[0], axes[1]), .column_axis = std::max(axes[0], axes[1])};
    map.rows = static_cast<std::uint32_t>(std::min(shape[map.row_axis], most_cells));
    map.columns = static_cast<std::uint32_t>(std::min(shape[map.column_axis], most_cells));
    map.cells.assign(std::size_t{map.rows} * map.columns, -1);
    return map;
}

std::uint64_t index_along(const Element& array, std::size_t axis, std::uint64_t entry) {
    for (std::size_t later = axis + 1; later < array.shape.size(); ++later) entry /= array.shape[later];
    return entry % array.shape[axis];
}

void add_to(ArrayDifference& all, const ArrayDifference::Entry& one) {
    constexpr std::size_t most_listed = 8;
    const Element& array = all.array;
    const Distance distance = distance_between(array.numeric, array.width, one.a, one.b);
    if (all.count++ == 0 || distance.ulps > all.largest.ulps) all.furthest = one;
    if (all.first.size() < most_listed) all.first.push_back(one);
    all.largest = {.absolute = std::max(all.largest.absolute, distance.absolute),
                   .relative = std::max(all.largest.relative, distance.relative),
                   .ulps = std::max(all.largest.ulps, distance.ulps)};
    ErrorMap& map = all.map;
    if (map.rows == 0) return;
    const std::uint64_t row = index_along(array, map.row_axis, one.entry) * map.rows / array.shape[map.row_axis];
    const std::uint64_t column =
        index_along(array, map.column_axis, one.entry) * map.columns / array.shape[map.column_axis];
    double& cell = map.cells[row * map.columns + column];
    cell = std::max(cell, distance.absolute);
}

} // namespace

std::string type_text(Numeric numeric, std::uint32_t width) {
    return std::format("{}{}", numeric == Numeric::real ? 'f' : numeric == Numeric::signed_integer ? 'i' : 'u', width);
}

std::string array_text(const Element& array) {
    std::string text = type_text(array.numeric, array.width);
    for (const std::uint64_t& extent : array.shape)
        text += std::format("{}{}", &extent == array.shape.data() ? '[' : ',', extent);
    return text + ']';
}

std::string index_text(const Element& array, std::uint64_t entry) {
    std::string text;
    for (std::size_t axis = 0; axis < array.shape.size(); ++axis)
        text +=
            std::format("{}{}", axis == 0 ? "" : ",", index_along(array, axis, entry) + (axis == 0 ? array.base : 0));
    return text;
}

std::string number_text(Numeric numeric, std::uint32_t width, std::uint64_t bits) {
    if (numeric == Numeric::signed_integer) return std::to_string(signed_of(width, bits));
    if (numeric != Numeric::real) return std::to_string(bits);
    const double value = real_of(width, bits);
    return width == 64 ? std::format("{}", value) : std::format("{}", static_cast<float>(value));
}

Distance distance_between(Numeric numeric, std::uint32_t width, std::uint64_t a, std::uint64_t b) {
    const std::uint64_t rank_a = rank_of(numeric, width, a);
    const std::uint64_t rank_b = rank_of(numeric, width, b);
    const std::uint64_t steps = std::max(rank_a, rank_b) - std::min(rank_a, rank_b);
    if (steps == 0) return {};
    const auto value = [&](std::uint64_t bits) {
        if (numeric == Numeric::real) return real_of(width, bits);
        return numeric == Numeric::signed_integer ? static_cast<double>(signed_of(width, bits))
                                                  : static_cast<double>(bits);
    };
    const double x = value(a);
    const double y = value(b);
    if (std::isnan(x) && std::isnan(y)) return {};
    if (std::isnan(x) || std::isnan(y)) return {.absolute = INFINITY, .relative = INFINITY, .ulps = Distance::infinite};
    const double absolute = numeric == Numeric::real ? std::abs(x - y) : static_cast<double>(steps);
    return {.absolute = absolute,
            .relative = std::isinf(absolute) ? absolute : absolute / std::max(std::abs(x), std::abs(y)),
            .ulps = steps};
}

std::string distance_text(Numeric numeric, const Distance& distance) {
    if (numeric != Numeric::real) return std::format("apart by {}", distance.ulps);
    return distance.ulps == Distance::infinite ? "one is NaN" : std::format("{} ulp", distance.ulps);
}

Tolerance Tolerance::parse(std::string_view text) {
    std::string rest(text);
    std::erase(rest, ' ');
    Tolerance tolerance;
    for (std::size_t start = 0; start <= rest.size();) {
        const std::size_t stop = std::min(rest.find(',', start), rest.size());
        double number = 0;
        const auto [end, failure] = std::from_chars(rest.data() + start, rest.data() + stop, number);
        const std::string unit(end, std::as_const(rest).data() + stop);
        const bool is_ulps = strcasecmp(unit.c_str(), "ulp") == 0 || strcasecmp(unit.c_str(), "ulps") == 0;
        if (failure != std::errc() || !std::isfinite(number) || number < 0 || !(is_ulps || unit.empty() || unit == "%"))
            throw Error("a tolerance is absolute as in 1e-6, relative as in 0.1%, both as in 1e-6,0.1%, or in the last "
                        "place as in 4ulp; not '{}'",
                        text);
        std::optional<double>& bound = is_ulps ? tolerance.ulps : unit.empty() ? tolerance.absolute : tolerance.percent;
        if (bound) throw Error("the tolerance '{}' has two bounds of one kind", text);
        bound = number;
        start = stop + 1;
    }
    return tolerance;
}

std::string Tolerance::text() const {
    std::string all;
    for (const auto& [bound, unit] : {std::pair(absolute, ""), std::pair(percent, "%"), std::pair(ulps, " ulp")}) {
        if (bound) all += std::format("{}{}{}", all.empty() ? "" : " or ", *bound, unit);
    }
    return all;
}

bool Tolerance::allows(Numeric numeric, std::uint32_t width, std::uint64_t a, std::uint64_t b) const {
    const Distance distance = distance_between(numeric, width, a, b);
    if (distance.ulps == 0) return true;
    return (absolute && distance.absolute <= *absolute) || (percent && 100 * distance.relative <= *percent) ||
           (ulps && numeric == Numeric::real && distance.ulps != Distance::infinite &&
            static_cast<double>(distance.ulps) <= *ulps);
}

std::optional<ArrayDifference> compare_arrays(const Element& array, std::span<const Word> a, std::span<const Word> b,
                                              const CountsDifference& counts) {
    std::optional<ArrayDifference> all;
    const auto entry_at = [&](std::uint64_t word) {
        return std::min(word * word_bits / entry_stride(array.width), array.depth);
    };
    Spilling::in_pieces(array.words(), [&](std::size_t first, std::size_t count) {
        if (std::ranges::equal(a.subspan(first, count), b.subspan(first, count))) return;
        for (std::uint64_t entry = entry_at(first), end = entry_at(first + count); entry < end; ++entry) {
            const ArrayDifference::Entry one{entry, entry_bits(a, array.width, entry),
                                             entry_bits(b, array.width, entry)};
            if (one.a == one.b || (counts && !counts(one))) continue;
            if (!all) all = ArrayDifference{.array = array, .map = empty_map(array)};
            add_to(*all, one);
        }
    });
    return all;
}

} // namespace replay
