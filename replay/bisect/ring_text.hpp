// Compares rings by what they print. Digests do not tell that for two designs: equal bits read otherwise in a field of
// another width or sign, and the same text may come from other statements.
#pragma once

#include "replay/bisect/pairing.hpp"

#include <compare>

namespace replay {

/// What an entry adds to its ring's content, whatever its cycle and site. Empty for one that prints nothing, as that of
/// $finish.
std::string entry_content(const Model& model, const RingEntry& entry);

/// The rings whose content differs, given the entries that one instance of each side has made in one cycle.
std::vector<RingDifference> ring_differences(const Pairing& pairing, const std::array<RingEntries, 2>& entries);

struct InstanceCycle {
    Cycle cycle;
    std::uint64_t instance = 0;
    auto operator<=>(const InstanceCycle&) const = default;
};

/// Where the entries that the two files hold for these rings first differ in content.
std::optional<InstanceCycle> first_stored_difference(const Pairing& pairing, std::span<const RingPair> rings,
                                                     const Window& window);

} // namespace replay
