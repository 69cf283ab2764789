// What a testbench sets, and how that changes an image. InputPlayer decides when.
#pragma once

#include "runtime/model/model.hpp"
#include "state/file/catalog.hpp"

namespace replay {

bool fits(const Assignment& assignment, const Layout& layout);

/// The name that was set, without any index.
std::string_view target_of(const Assignment& assignment, const Model& model);

/// Applies it to some words of the element in one of its instances.
void overlay(const Assignment& assignment, const Element& element, std::uint64_t instance, std::uint64_t first_word,
             std::span<Word> words);

// These take the assignments of one cycle, and consecutive instances that stand at it or have ended.

/// Whether any sets more than an input.
bool sets_state(std::span<const Assignment> some, const Layout& layout);
void assign_image(const Model& model, std::span<const Assignment> due, Image image);
/// The same, and the inputs take their new values at once. It shows what the cycle will see, and must not be run.
void preview(const Model& model, std::span<const Assignment> due, Images& images);

struct LaneRange {
    std::uint32_t first = 0;
    std::uint32_t count = 0;
    std::uint64_t first_instance = 0;
};
/// Those that hold any of its instances.
LaneRange lanes_of(const Assignment& assignment, const LaneRange& all);
/// However each list divides the instances.
bool set_the_same(std::span<const Assignment> a, std::span<const Assignment> b, const LaneRange& lanes);
/// It moves only the words that are set, and those that settling needs.
void assign_lanes(const Model& model, std::span<const Assignment> due, Engine& engine, const LaneRange& lanes);

} // namespace replay
