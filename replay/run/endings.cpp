#include "replay/run/endings.hpp"

#include "state/file/heap_reader.hpp"

#include <algorithm>
#include <array>
#include <tuple>

namespace replay {

Cycle ending_cycle(std::span<const Word> image) { return std::max(cycle_of(image), Cycle{1}) - 1; }

bool has_ending_site(const Model& model) {
    return std::ranges::any_of(model.outputs().end_sites(),
                               [](const EndSite& site) { return site.status != Status::unsettled; });
}

void Endings::add(const Images& images) {
    for (std::size_t i = 0; i < images.size(); ++i) add(images[i]);
}

void Endings::add(std::span<const Word> image) {
    if (status_of(image) == Status::running) return;
    furthest_ = std::max(furthest_, cycle_of(image));
    EndGroup& group = by_cause_[{status_of(image), image[image_word::cause]}];
    const Cycle cycle = ending_cycle(image);
    if (group.instances++ == 0) {
        group.status = status_of(image);
        group.report = model_.outputs().explain_end(image);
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
    // Only the start of each instance's first page is read, as its state may be large.
    using Start = std::array<Word, image_word::outputs_digest>;
    const std::size_t pages = page_count(run.layout());
    const auto most = static_cast<std::uint32_t>(std::max<std::size_t>((std::size_t{1} << 18) / pages, 1));
    for (std::uint32_t first = 0; first < run.instances(); first += most) {
        const std::uint32_t count = std::min(most, run.instances() - first);
        const std::vector<std::uint64_t> table = run.file().page_table(run.layout(), last, first, count);
        std::vector<Start> starts(count);
        HeapReader::Gather gather(run.file().heap());
        for (std::size_t i = 0; i < count; ++i)
            gather.add(table[i * pages], std::as_writable_bytes(std::span(starts[i])));
        gather.read();
        for (const Start& start : starts) endings.add(start);
    }
    return endings.sorted();
}

} // namespace replay
