#pragma once

#include "state/image/image.hpp"

namespace replay {

/// The entries of an element in an image, from `first` on. A register has one.
struct Entries {
    ConstImage image;
    const Element& element;
    std::uint64_t first = 0;
};

/// Where two runs of entries may differ, counted from their starts. The cost follows the pages in use.
struct EntryRanges {
    struct Range {
        std::uint64_t first = 0;
        std::uint64_t end = 0;
    };
    /// Rising and apart. Outside them, either the two are equal or neither has been written.
    std::vector<Range> in_use;
    /// The same with a sample of what neither has written, if they fill that in other ways. It is large enough to
    /// differ if the rest does.
    std::vector<Range> to_compare;
    bool is_sampled = false; ///< Whether there is such a rest.

    EntryRanges(const Entries& a, const Entries& b, std::uint64_t count);
};

/// For two elements of one width and depth.
bool same_entries(const Entries& a, const Entries& b);

} // namespace replay
