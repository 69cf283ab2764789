#include "replay/run/assignments.hpp"

#include "state/image/pages.hpp"

#include <algorithm>
#include <map>

namespace replay {
namespace {

bool sets_input(const Assignment& assignment) { return assignment.element.starts_with(next_input_prefix); }

bool sets_whole_input(const Assignment& assignment, const Layout& layout) {
    return sets_input(assignment) && assignment.width == layout.find(assignment.element)->width;
}

void store_bits(const Assignment& assignment, const Element& element, Image image) {
    const std::span<const Word> values = assignment.values_of(instance_of(image));
    for (std::uint32_t i = 0; i < assignment.entries; ++i) {
        copy_bits(image, element.first_bit(assignment.entry + i) + assignment.offset, values,
                  i * words_for(assignment.width) * word_bits, assignment.width);
    }
}

/// The lanes that hold any of these instances.
LaneRange lanes_among(const LaneRange& lanes, std::uint64_t first, std::uint64_t end) {
    first = std::max(first, lanes.first_instance);
    end = std::min(end, lanes.first_instance + lanes.count);
    if (first >= end) return {};
    return {.first = static_cast<std::uint32_t>(lanes.first + (first - lanes.first_instance)),
            .count = static_cast<std::uint32_t>(end - first),
            .first_instance = first};
}

LaneRange lanes_of(const Assignment& assignment, const LaneRange& all) {
    return lanes_among(all, assignment.first_instance, assignment.first_instance + assignment.instances);
}

void write_input(const Assignment& assignment, Engine& engine, const LaneRange& all) {
    const LaneRange lanes = lanes_of(assignment, all);
    if (lanes.count == 0) return;
    const std::size_t words = assignment.words_each();
    const Word* values = assignment.values_of(lanes.first_instance).data();
    std::vector<Word> repeated;
    if (lanes.count > 1 && assignment.values.size() == words) {
        repeated.resize(lanes.count * words);
        for (std::size_t start = 0; start < repeated.size(); start += words)
            std::copy_n(values, words, &repeated[start]);
        values = repeated.data();
    }
    engine.write_words(Lane{lanes.first}, engine.layout()->find(assignment.element)->offset, words,
                       {values, lanes.count * words});
}

/// `words` holds the images one after another.
void assign_images(const Model& model, std::span<const Assignment> due, std::span<Word> words) {
    const std::size_t each = model.layout()->words();
    const auto image = [&](std::size_t index) -> Image { return words.subspan(index * each, each); };
    const LaneRange all{.count = static_cast<std::uint32_t>(words.size() / each), .first_instance = instance_of(words)};
    std::vector<bool> changed_state(all.count);
    for (const Assignment& assignment : due) {
        const Element& element = *model.layout()->find(assignment.element);
        const LaneRange own = lanes_of(assignment, all);
        for (std::uint32_t i = own.first; i < own.first + own.count; ++i) {
            if (status_of(image(i)) != Status::running) continue;
            store_bits(assignment, element, image(i));
            if (!sets_input(assignment)) changed_state[i] = true;
        }
    }
    for (std::uint32_t i = 0; i < all.count; ++i) {
        if (changed_state[i]) model.settle(image(i));
    }
}

/// What some assignments give each instance of a range, by the bits that they set.
auto values_given(std::span<const Assignment> some, const LaneRange& all) {
    std::map<std::tuple<std::string, std::uint64_t, std::uint32_t, std::uint32_t, std::uint32_t>, std::vector<Bits>>
        given;
    for (const Assignment& one : some) {
        const LaneRange own = lanes_of(one, all);
        if (own.count == 0) continue;
        std::vector<Bits>& values = given[{one.element, one.entry, one.entries, one.offset, one.width}];
        values.resize(all.count);
        for (std::uint32_t i = 0; i < own.count; ++i) {
            const std::span<const Word> words = one.values_of(own.first_instance + i);
            values[own.first + i] = Bits(static_cast<std::uint32_t>(words.size() * word_bits), words, 0);
        }
    }
    return given;
}

} // namespace

bool fits(const Assignment& assignment, const Layout& layout) {
    const Element* element = layout.find(assignment.element);
    if (element == nullptr || (sets_input(assignment) && element->depth != 0)) return false;
    const std::uint64_t entries = std::max<std::uint64_t>(element->depth, 1);
    return std::uint64_t{assignment.offset} + assignment.width <= element->width && assignment.entry < entries &&
           assignment.entries <= entries - assignment.entry;
}

std::string_view target_of(const Assignment& assignment) {
    return std::string_view(assignment.element).substr(sets_input(assignment) ? next_input_prefix.size() : 0);
}

std::span<const Assignment> assignments_at(std::span<const Assignment> all, Cycle cycle) {
    return std::ranges::equal_range(all, cycle, {}, &Assignment::cycle);
}

Cycle next_assignment(std::span<const Assignment> all, Cycle cycle) {
    const auto next = std::ranges::upper_bound(all, cycle, {}, &Assignment::cycle);
    return next == all.end() ? never : next->cycle;
}

bool sets_state(std::span<const Assignment> some) { return !std::ranges::all_of(some, sets_input); }

void assign(const Model& model, std::span<const Assignment> due, Images& images) {
    if (images.size() != 0) assign_images(model, due, images.words());
}

void assign_own_cycle(const Model& model, std::span<const Assignment> all, Image image) {
    assign_images(model, assignments_at(all, cycle_of(image)), image);
}

void preview(const Model& model, std::span<const Assignment> due, Images& images) {
    if (due.empty()) return;
    assign(model, due, images);
    for (std::size_t i = 0; i < images.size(); ++i) {
        if (status_of(images[i]) != Status::running) continue;
        for (const Model::FreeInput& input : model.free_inputs())
            copy_bits(images[i], input.held->first_bit(), images[i], input.next->first_bit(), input.next->width);
        model.settle(images[i]);
    }
}

bool set_the_same(std::span<const Assignment> a, std::span<const Assignment> b, const LaneRange& lanes) {
    return std::ranges::equal(a, b) || values_given(a, lanes) == values_given(b, lanes);
}

void assign_lanes(const Model& model, std::span<const Assignment> due, Engine& engine, const LaneRange& lanes) {
    const Layout& layout = *engine.layout();
    std::uint64_t first = UINT64_MAX;
    std::uint64_t end = 0;
    for (const Assignment& assignment : due) {
        if (sets_whole_input(assignment, layout)) {
            write_input(assignment, engine, lanes);
        } else {
            first = std::min(first, assignment.first_instance);
            end = std::max(end, assignment.first_instance + assignment.instances);
        }
    }
    const LaneRange rest = lanes_among(lanes, first, end);
    for_each_chunk(layout, rest.count, [&](std::uint32_t skipped, std::uint32_t count) {
        const Lane lane{rest.first + skipped};
        Images images = engine.capture(lane, count);
        assign(model, due, images);
        engine.load(images, lane);
    });
}

} // namespace replay
