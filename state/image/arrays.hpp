// Elements that are arrays of numbers: how their entries read, and how far apart two of them are.
#pragma once

#include "state/image/layout.hpp"

#include <functional>

namespace replay {

/// "f32", "u8".
std::string type_text(Numeric numeric, std::uint32_t width);
/// "f32[256,4]".
std::string array_text(const Element& array);
/// "3,1", for an entry counted from 0.
std::string index_text(const Element& array, std::uint64_t entry);
/// The shortest text that gives these bits again, except for a NaN.
std::string number_text(Numeric numeric, std::uint32_t width, std::uint64_t bits);

/// An entry of 8, 16, 32 or 64 bits. `words` starts with the array's first.
inline std::uint64_t entry_bits(std::span<const Word> words, std::uint32_t width, std::uint64_t entry) {
    if (width == 64) return words[2 * entry] | std::uint64_t{words[2 * entry + 1]} << word_bits;
    return words[entry * width / word_bits] >> (entry * width % word_bits) & low_mask(width);
}

/// A NaN is infinitely far from every number, and no distance from another NaN.
struct Distance {
    static constexpr std::uint64_t infinite = UINT64_MAX;

    double absolute = 0;
    double relative = 0;    ///< To the larger of the two.
    std::uint64_t ulps = 0; ///< Steps from one to the other, through all the values between.
};
Distance distance_between(Numeric numeric, std::uint32_t width, std::uint64_t a, std::uint64_t b);
/// "3 ulp", or for integers "apart by 3".
std::string distance_text(Numeric numeric, const Distance& distance);

/// How far numbers may differ. Two numbers agree if they are within any one of the bounds.
struct Tolerance {
    std::optional<double> absolute;
    std::optional<double> percent;
    std::optional<double> ulps; ///< For real numbers alone.

    /// From "1e-6", "0.1%" or "4ulp", or from several of them with commas between. Throws Error for anything else.
    static Tolerance parse(std::string_view text);
    std::string text() const;
    bool allows(Numeric numeric, std::uint32_t width, std::uint64_t a, std::uint64_t b) const;
};

/// Where two arrays differ, seen along their two longest axes. A cell may stand for many entries.
struct ErrorMap {
    std::size_t row_axis = 0;
    std::size_t column_axis = 0;
    std::uint32_t rows = 0; ///< 0 unless the array has two long axes.
    std::uint32_t columns = 0;
    std::vector<double> cells; ///< The largest absolute error in each, or -1 if all its entries are equal.
};

struct ArrayDifference {
    struct Entry {
        std::uint64_t entry = 0;
        std::uint64_t a = 0;
        std::uint64_t b = 0;
    };
    Element array;
    std::uint64_t count = 0; ///< Of the entries that differ by more than the tolerance.
    std::vector<Entry> first;
    Entry furthest;   ///< In units in the last place.
    Distance largest; ///< Each measure by itself.
    ErrorMap map;
};

/// Nothing if they agree. `counts` may leave out pairs of entries whose bits differ.
using CountsDifference = std::function<bool(const ArrayDifference::Entry&)>;
std::optional<ArrayDifference> compare_arrays(const Element& array, std::span<const Word> a, std::span<const Word> b,
                                              const CountsDifference& counts = {});

} // namespace replay
