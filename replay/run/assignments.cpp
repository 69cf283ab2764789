#include "replay/run/assignments.hpp"

#include "state/image/pages.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace replay {
namespace {

/// Calls `write(bit in the element, values, first bit of the values)` for each entry that an instance is given.
void for_each_entry_set(const Assignment& assignment, const Element& element, std::uint64_t instance,
                        const auto& write) {
    const std::span<const Word> values = assignment.values_of(instance);
    for (std::uint32_t i = 0; i < assignment.entries; ++i)
        write(element.entry_bit(assignment.entry + i) + assignment.offset, values,
              i * words_for(assignment.width) * word_bits);
}

void store_bits(const Assignment& assignment, const Element& element, Image image) {
    for_each_entry_set(assignment, element, instance_of(image),
                       [&](std::uint64_t bit, std::span<const Word> values, std::uint64_t from) {
                           write_bits(image, element, bit, values, from, assignment.width);
                       });
}

void write_to_lanes(const Assignment& assignment, const Element& element, Engine& engine, const LaneRange& lanes) {
    const std::uint64_t first = (element.entry_bit(assignment.entry) + assignment.offset) / word_bits;
    const std::size_t words =
        words_for(element.entry_bit(assignment.entry + assignment.entries - 1) + assignment.offset + assignment.width) -
        first;
    const bool fills_words =
        assignment.width == element.width && (element.depth == 0 || entry_stride(element.width) >= word_bits);
    if (fills_words && (lanes.count == 1 || assignment.values.size() > words))
        return engine.write_element(Lane{lanes.first}, element, first, words,
                                    {assignment.values_of(lanes.first_instance).data(), lanes.count * words});
    for_each_chunk(ImageSize{words * sizeof(Word)}, lanes.count, [&](std::uint32_t skipped, std::uint32_t count) {
        const Lane lane{lanes.first + skipped};
        std::vector<Word> stored(count * words);
        if (!fills_words) engine.read_element(lane, element, first, words, stored);
        for (std::uint32_t i = 0; i < count; ++i) {
            overlay(assignment, element, lanes.first_instance + skipped + i, first,
                    std::span(stored).subspan(i * words, words));
        }
        engine.write_element(lane, element, first, words, stored);
    });
}

/// `image(i)` gives those of `count` consecutive instances.
void assign_images(const Model& model, std::span<const Assignment> due, std::size_t count, const auto& image) {
    const LaneRange all{.count = static_cast<std::uint32_t>(count), .first_instance = instance_of(image(0))};
    std::vector<bool> changed_state(all.count);
    std::vector<OwnedImage> before;
    for (std::size_t i = 0; i < count && model.traits().has_threads && sets_state(due, *model.layout()); ++i)
        before.emplace_back(image(i));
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
        if (changed_state[i] && !before.empty()) model.images().wake(image(i), model, before[i]);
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

LaneRange lanes_of(const Assignment& assignment, const LaneRange& all) {
    const std::uint64_t first = std::max(assignment.first_instance, all.first_instance);
    const std::uint64_t end =
        std::min(assignment.first_instance + assignment.instances, all.first_instance + all.count);
    if (first >= end) return {};
    return {.first = static_cast<std::uint32_t>(all.first + (first - all.first_instance)),
            .count = static_cast<std::uint32_t>(end - first),
            .first_instance = first};
}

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

bool sets_state(std::span<const Assignment> some, const Layout& layout) {
    return std::ranges::any_of(
        some, [&](const Assignment& one) { return layout.find(one.element)->role != ElementRole::next_input; });
}

void assign_image(const Model& model, std::span<const Assignment> due, Image image) {
    assign_images(model, due, 1, [&](std::size_t) { return image; });
}

void preview(const Model& model, std::span<const Assignment> due, Images& images) {
    if (due.empty() || images.size() == 0) return;
    assign_images(model, due, images.size(), [&](std::size_t i) { return images[i]; });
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

void overlay(const Assignment& assignment, const Element& element, std::uint64_t instance, std::uint64_t first_word,
             std::span<Word> words) {
    const std::uint64_t start = first_word * word_bits;
    for_each_entry_set(
        assignment, element, instance, [&](std::uint64_t bit, std::span<const Word> values, std::uint64_t from) {
            const std::uint64_t low = std::max(bit, start);
            const std::uint64_t high = std::min(bit + assignment.width, start + words.size() * word_bits);
            if (low < high) copy_bits(words, low - start, values, from + (low - bit), high - low);
        });
}

void assign_lanes(const Model& model, std::span<const Assignment> due, Engine& engine, const LaneRange& lanes) {
    if (model.traits().has_threads && sets_state(due, *model.layout())) { // Threads are woken on the host.
        return for_each_chunk(engine, lanes.count, [&](std::uint32_t skipped, std::uint32_t count) {
            const Lane lane{lanes.first + skipped};
            Images images = engine.capture(lane, count);
            assign_images(model, due, count, [&](std::size_t i) { return images[i]; });
            engine.load(images, lane);
        });
    }
    std::set<std::pair<std::uint32_t, std::uint32_t>> stirred;
    for (const Assignment& assignment : due) {
        const Element& element = *engine.layout()->find(assignment.element);
        const LaneRange own = lanes_of(assignment, lanes);
        if (own.count == 0) continue;
        write_to_lanes(assignment, element, engine, own);
        if (element.role != ElementRole::next_input && model.images().settles_with(element))
            stirred.emplace(own.first, own.count);
    }
    for (const auto& [first, count] : stirred) model.images().settle_lanes(engine, Lane{first}, count);
}

} // namespace replay
