#include "replay/run/input_player.hpp"
#include "state/image/pages.hpp"

#include <algorithm>

namespace replay {

InputPlayer::Arrival InputPlayer::play(Engine& engine, std::uint64_t first_instance, Cycle from, Cycle limit,
                                       const RunLanes& run, std::span<const Assignment> unlogged) const {
    leave(engine, {.count = engine.lanes(), .first_instance = first_instance}, from, unlogged);
    const Cycle reached = run(std::min(limit, next_stop(from)));
    if (!flips(from, reached)) return {};
    return {.flipped = true, .undone = inject(engine, 0, engine.lanes())};
}

InputPlayer::Arrival InputPlayer::play(Image image, Cycle limit, const std::function<void(Cycle stop)>& run) const {
    const Cycle from = cycle_of(image);
    if (from < limit) leave(image);
    run(std::min(limit, next_stop(from)));
    return arrive(image, from);
}

InputPlayer::Arrival InputPlayer::start(Images& images) const {
    Arrival arrival{.flipped = std::ranges::count(log_.injections, Cycle{}, &Injection::cycle) > 0};
    for (std::size_t i = 0; arrival.flipped && i < images.size(); ++i) arrival.undone |= inject(images[i]);
    return arrival;
}

Cycle InputPlayer::next_stop(Cycle from) const {
    return std::min(next_injection(from), log_.assignments.next_after(from));
}

Cycle InputPlayer::next_injection(Cycle from) const {
    Cycle next = never;
    for (const Injection& injection : log_.injections) {
        if (injection.cycle > from) next = std::min(next, injection.cycle);
    }
    return next;
}

void InputPlayer::leave(Engine& engine, const LaneRange& lanes, Cycle cycle,
                        std::span<const Assignment> unlogged) const {
    const Log<Assignment>::Held logged = assignments_at(cycle);
    if (logged.empty()) return assign_lanes(model_, unlogged, engine, lanes);
    if (unlogged.empty()) return assign_lanes(model_, logged, engine, lanes);
    std::vector<Assignment> all(logged.begin(), logged.end()); // Together, since state settles once.
    all.insert(all.end(), unlogged.begin(), unlogged.end());
    assign_lanes(model_, all, engine, lanes);
}

void InputPlayer::leave(Image image) const { assign_image(model_, assignments_at(cycle_of(image)), image); }

void InputPlayer::arrive(Engine& engine, std::span<const Cycle> from, std::span<const Cycle> to) const {
    if (log_.injections.empty()) return;
    for (std::uint32_t first = 0; first < from.size(); ++first) {
        std::uint32_t end = first;
        while (end < from.size() && flips(from[end], to[end])) ++end;
        if (end > first) inject(engine, first, end - first);
        first = end;
    }
}

InputPlayer::Arrival InputPlayer::arrive(Image image, Cycle from) const {
    if (!flips(from, cycle_of(image))) return {};
    return {.flipped = true, .undone = inject(image)};
}

bool InputPlayer::inject(Image image) const {
    if (status_of(image) != Status::running) return false;
    const OwnedImage before = model_.traits().has_threads ? OwnedImage(image) : OwnedImage();
    std::map<std::pair<const Element*, std::uint64_t>, Word> flipped;
    const auto bit_at = [&](const auto& place) {
        return word_of(image, *place.first, place.second / word_bits) >> (place.second % word_bits) & 1U;
    };
    for (const Injection& injection : log_.injections) {
        if (injection.cycle != cycle_of(image)) continue;
        const Element* element = model_.layout()->find(injection.element);
        const std::pair place(element, element->entry_bit(injection.entry) + injection.bit);
        const Word bit = flipped[place] = bit_at(place) ^ 1U;
        write_bits(image, *element, place.second, {&bit, 1}, 0, 1);
    }
    if (!flipped.empty()) model_.images().settle(image);
    if (!flipped.empty() && !before.empty()) model_.images().wake(image, model_, before);
    return std::ranges::any_of(flipped, [&](const auto& flip) { return bit_at(flip.first) != flip.second; });
}

bool InputPlayer::inject(Engine& engine, std::uint32_t first, std::uint32_t count) const {
    bool undone = false;
    for_each_chunk(engine, count, [&](std::uint32_t skipped, std::uint32_t size) {
        const Lane lane{first + skipped};
        Images images = engine.capture(lane, size);
        for (std::uint32_t i = 0; i < size; ++i) undone |= inject(images[i]);
        engine.load(images, lane);
    });
    return undone;
}

} // namespace replay
