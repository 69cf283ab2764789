#include "tools/reports/sweep_text.hpp"

#include "tools/cli/console.hpp"

#include <algorithm>
#include <format>

namespace replay {

std::string_view name_of(Status status) {
    if (status == Status::running) return "running";
    return status == Status::finished ? "finished" : "failed";
}

std::string count_by_status(std::uint64_t instances, std::span<const EndGroup> groups) {
    std::uint64_t finished = 0;
    std::uint64_t failed = 0;
    for (const EndGroup& group : groups) (group.status == Status::finished ? finished : failed) += group.instances;
    return std::format("{}: {} running, {} finished, {} failed", instances, instances - finished - failed, finished,
                       failed);
}

std::string describe(const EndReport& report) {
    std::string text = report.reason;
    if (!report.scope.empty()) text += " in " + report.scope;
    if (!report.source.empty()) text += " at " + report.source.text();
    return text;
}

std::string stop_flag(const EndGroup& group) {
    return std::format("{} {}", group.is_timeout ? "--timeout" : "--cycles", group.reached().value);
}

std::string describe(const EndGroup& group) {
    std::string line = std::format("{} at cycle {} in instance {}: {}", name_of(group.status), group.cycle.value,
                                   group.instance, describe(group.report));
    if (group.instances > 1) line += std::format(" (the first of {} instances)", group.instances);
    return line;
}

std::string describe(const Fork& fork) {
    std::string text = std::format("{} at cycle {}", fork.parent, fork.cycle.value);
    if (fork.instance) text += std::format(", instance {}", *fork.instance);
    if (fork.edited) text += ", into an edited design";
    if (fork.redrawn) text += std::format(", with inputs drawn again (the seed was {})", fork.parent_seed);
    return text;
}

Cycle lead_in(const EndGroup& group, Cycle first) {
    constexpr std::uint64_t cycles_shown = 100;
    return std::max(first, std::max(group.reached(), Cycle{cycles_shown}) - cycles_shown);
}

std::string reproduce_from(const std::string& file, Cycle first, const EndGroup& group) {
    const std::string stem = std::format("{}-{}", std::filesystem::path(file).stem().string(), group.instance);
    std::string alone = stem + ".ckpt";
    std::error_code unknown;
    for (unsigned copy = 2; std::filesystem::exists(alone, unknown); ++copy)
        alone = std::format("{}.{}.ckpt", stem, copy);
    return std::format("replay fork {0} --at {1} --instance {2} -o {3} && replay resume {3} {4}", shell_word(file),
                       lead_in(group, first).value, group.instance, shell_word(alone), stop_flag(group));
}

} // namespace replay
