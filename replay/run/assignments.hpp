// What a testbench sets, and how that changes an image. InputPlayer decides when.
#pragma once

#include "runtime/model/model.hpp"
#include "state/file/catalog.hpp"

namespace replay {

bool fits(const Assignment& assignment, const Layout& layout);

/// The name that was set, without any index.
std::string_view target_of(const Assignment& assignment, const Model& model);

// These take assignments in the order of their cycles.

std::span<const Assignment> assignments_at(std::span<const Assignment> all, Cycle cycle);
/// The first cycle after `cycle` that has any, or `never`.
Cycle next_assignment(std::span<const Assignment> all, Cycle cycle);

// These take the assignments of one cycle, and consecutive instances that stand at it or have ended.

/// Whether any sets more than an input.
bool sets_state(std::span<const Assignment> some, const Layout& layout);
/// `words` holds the images one after another.
void assign_images(const Model& model, std::span<const Assignment> due, std::span<Word> words);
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
