// What a testbench sets. Unlike an injection, an assignment takes effect on leaving its cycle, and may be repeated.
#pragma once

#include "runtime/model/model.hpp"
#include "state/file/catalog.hpp"

namespace replay {

bool fits(const Assignment& assignment, const Layout& layout);

/// The name that was set, without any index.
std::string_view target_of(const Assignment& assignment);

// These take assignments in the order of their cycles.

std::span<const Assignment> assignments_at(std::span<const Assignment> all, Cycle cycle);
/// The first cycle after `cycle` that has any, or `never`.
Cycle next_assignment(std::span<const Assignment> all, Cycle cycle);
/// Applies those of the image's own cycle and instance, if it still runs.
void assign_own_cycle(const Model& model, std::span<const Assignment> all, Image image);

// These take the assignments of one cycle, and consecutive instances that stand at it or have ended.

/// Whether any sets more than an input.
bool sets_state(std::span<const Assignment> some);
void assign(const Model& model, std::span<const Assignment> due, Images& images);
/// The same, and the inputs take their new values at once. It shows what the cycle will see, and must not be run.
void preview(const Model& model, std::span<const Assignment> due, Images& images);

struct LaneRange {
    std::uint32_t first = 0;
    std::uint32_t count = 0;
    std::uint64_t first_instance = 0;
};
/// However each list divides the instances.
bool set_the_same(std::span<const Assignment> a, std::span<const Assignment> b, const LaneRange& lanes);
/// One that sets a whole input moves only that input's words.
void assign_lanes(const Model& model, std::span<const Assignment> due, Engine& engine, const LaneRange& lanes);

} // namespace replay
