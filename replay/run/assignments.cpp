#include "replay/run/assignments.hpp"

#include "state/image/pages.hpp"

#include <algorithm>
#include <map>

namespace replay {
namespace {

bool sets_whole_input(const Assignment& assignment, const Layout& layout) {
    const Element& element = *layout.find(assignment.element);
    return element.role == ElementRole::next_input && assignment.width == element.width;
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
    if (element == nullptr || (element->role == ElementRole::next_input && element->depth != 0)) return false;
    const std::uint64_t entries = std::max<std::uint64_t>(element->depth, 1);
    return std::uint64_t{assignment.offset} + assignment.width <= element->width && assignment.entry < entries &&
           assignment.entries <= entries - assignment.entry;
}

std::string_view target_of(const Assignment& assignment, const Model& model) {
    for (const ModelInputs::Free& input : model.inputs().free) {
        if (input.next->name == assignment.element) return input.name;
    }
    return assignment.element;
}

std::span<const Assignment> assignments_at(std::span<const Assignment> all, Cycle cycle) {
    return std::ranges::equal_range(all, cycle, {}, &Assignment::cycle);
}

Cycle next_assignment(std::span<const Assignment> all, Cycle cycle) {
    const auto next = std::ranges::upper_bound(all, cycle, {}, &Assignment::cycle);
    return next == all.end() ? never : next->cycle;
}

bool sets_state(std::span<const Assignment> some, const Layout& layout) {
    return std::ranges::any_of(
        some, [&](const Assignment& one) { return layout.find(one.element)->role != ElementRole::next_input; });
}

void assign_images(const Model& model, std::span<const Assignment> due, std::span<Word> words) {
    if (words.empty()) return;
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
            if (element.role != ElementRole::next_input) changed_state[i] = true;
        }
    }
    for (std::uint32_t i = 0; i < all.count; ++i) {
        if (changed_state[i]) model.images().settle(image(i));
    }
}

void preview(const Model& model, std::span<const Assignment> due, Images& images) {
    if (due.empty()) return;
    assign_images(model, due, images.words());
    for (std::size_t i = 0; i < images.size(); ++i) {
        if (status_of(images[i]) != Status::running) continue;
        for (const ModelInputs::Free& input : model.inputs().free)
            copy_bits(images[i], input.held->first_bit(), images[i], input.next->first_bit(), input.next->width);
        model.images().settle(images[i]);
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
        assign_images(model, due, images.words());
        engine.load(images, lane);
    });
}

} // namespace replay
