// The memory that differs between two sides, each part with the number of its origin. See comparer.hpp.
#pragma once

#include "models/program/trace.hpp"

#include <algorithm>
#include <set>

namespace replay::program {

inline constexpr std::uint64_t region_end = UINT64_MAX;

/// Bytes of one of a's regions.
struct Range {
    std::uint64_t region = 0;
    std::uint64_t from = 0;
    std::uint64_t to = region_end;

    bool meets(const Range& other) const { return region == other.region && from < other.to && other.from < to; }
};

struct Taint {
    Range range;
    std::size_t origin = 0;
};

inline Range range_of(const Place& place, std::uint64_t size) {
    return {place.region, place.offset, place.offset + size};
}

/// A graph, or a kernel that writes where no argument points, may reach anything.
inline bool is_indirect(const Step& launch) {
    return launch.pointers.empty() || std::ranges::any_of(launch.writes, [](const Step::Written& one) {
               return one.effect.argument == 0 && (one.effect.buffer.region & Region::named) == 0;
           });
}

struct Taints {
    std::vector<Taint> all;

    void clear(const Range& range) {
        std::erase_if(all, [&](const Taint& one) {
            return one.range.region == range.region && one.range.from >= range.from && one.range.to <= range.to;
        });
    }

    std::set<std::size_t> origins_in(const Range& range) const {
        std::set<std::size_t> found;
        for (const Taint& one : all)
            if (one.range.meets(range)) found.insert(one.origin);
        return found;
    }

    /// A kernel reaches all variables.
    std::set<std::size_t> origins_read_by(const Step& launch) const {
        const bool reads_all = is_indirect(launch);
        std::set<std::size_t> found;
        for (const Taint& one : all) {
            const bool is_pointed_at = std::ranges::any_of(
                launch.pointers, [&](const auto& pointer) { return one.range.meets(range_of(pointer.second, 1)); });
            if (reads_all || is_pointed_at || (one.range.region & Region::named) != 0) found.insert(one.origin);
        }
        return found;
    }
};

} // namespace replay::program
