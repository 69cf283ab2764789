#include "replay/endings.hpp"

#include <algorithm>
#include <tuple>

namespace replay {

void Endings::add(const Images& images) {
    for (std::size_t i = 0; i < images.size(); ++i) add(images[i]);
}

void Endings::add(ConstImage image) {
    if (status_of(image) == Status::running) return;
    furthest_ = std::max(furthest_, cycle_of(image));
    EndGroup& group = by_cause_[{status_of(image), image[image_word::cause]}];
    const Cycle cycle = std::max(cycle_of(image), Cycle{1}) - 1;
    if (group.instances++ == 0) {
        group.status = status_of(image);
        group.report = model_.explain_end(image);
    } else if (group.cycle <= cycle) {
        return;
    }
    group.cycle = cycle;
    group.instance = instance_of(image);
}

std::vector<EndGroup> Endings::sorted() const {
    std::vector<EndGroup> groups;
    groups.reserve(by_cause_.size());
    for (const auto& [cause, group] : by_cause_) groups.push_back(group);
    std::ranges::stable_sort(groups, {}, [](const EndGroup& group) {
        return std::tuple(group.status == Status::finished, group.cycle, group.instance);
    });
    return groups;
}

std::vector<EndGroup> endings_of(const Run& run) {
    const Checkpoint& last = run.file().last_checkpoint();
    if (last.running == run.instances()) return {};
    Endings endings(run.model());
    for_each_chunk(run.layout(), run.instances(), [&](std::uint32_t first, std::uint32_t count) {
        endings.add(run.images(last, run.first_instance() + first, count));
    });
    return endings.sorted();
}

} // namespace replay
