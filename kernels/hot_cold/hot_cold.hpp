// Code for the many lanes of a GPU's warp, which skips the logic that is idle in all of them.
//
// One lane changes few of its values in a cycle, but a warp changes nearly every value that the workload ever does. So
// logic is either *hot*, and runs in every cycle as straight code, or *cold*, and lies in blocks that sleep:
//
//   graph     finds the rare conditions under which each value is needed, and from a profile each node's phase
//   schedule  orders the nodes of each phase so that few values are alive, and cuts them into blocks
//   hot_cold  writes that out as a split program
//
// A cycle runs the cold blocks that hot logic reads, then the hot logic, and then all other cold blocks. Each cold
// block has a bit in each lane, and runs if any lane of the warp has that set. Whatever it reads is compared with its
// old value, and sets the bit on a change. Take `if (miss) line <= address`, where `miss` is rare and `address` is
// busy:
//
//   hot:   address = ...; miss = ...; if (miss != kept_miss) awake |= refill; kept_miss = miss;
//   cold:  if (any(awake & refill)) { awake &= ~refill; if (kept_miss) { line = address; awake |= refill; } }
//
// The profile decides only the grouping, so a misleading one gives slow code and never wrong code. All blocks are awake
// as a batch starts.
#pragma once

#include "kernels/activity/profile.hpp"
#include "kernels/hot_cold/sizes.hpp"

namespace replay::kernels {

/// Whether its cycle is straight code.
bool can_split_hot_cold(const Program& program);

/// In place of add_guards() and split().
Program split_hot_cold(Program program, const Profile& profile, const HotColdSizes& sizes);

} // namespace replay::kernels
