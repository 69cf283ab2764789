// Finds the cycles of a run at which an expression holds. "At N" is the state that seek() gives, and an instance has
// cycles up to the one at which it ended.
#pragma once

#include "replay/observer.hpp"
#include "replay/run/run.hpp"
#include "replay/shard.hpp"

namespace replay {

/// The expression holds at every cycle from `first` to `last`.
struct Match {
    std::uint64_t instance = 0;
    Cycle first;
    Cycle last;
    bool operator==(const Match&) const = default;
};

struct Query {
    std::string expression;
    Cycle from;
    Cycle to;                              ///< It is searched too.
    std::optional<std::uint64_t> instance; ///< By default, all.
    std::string backend{automatic_backend};
    std::uint32_t most_lanes = UINT32_MAX;
    /// How many changes of the expression may wait in memory for those of earlier lanes.
    std::size_t most_held = std::size_t{1} << 22;
};

/// The query for one shard's share of the intervals that a query covers. Nothing if there are too few for it to get
/// any.
std::optional<Query> narrow_to_shard(const Run& run, Query query, Shard shard);

/// The first cycle, as a match of that one alone, in the first instance in which the expression holds then.
std::optional<Match> find_first(const Run& run, const Query& query, Observer& observer);

/// Gives every match as it becomes known, by instance and then by cycle. No two of them touch.
void find_all(const Run& run, const Query& query, Observer& observer, const std::function<void(const Match&)>& found);

} // namespace replay
