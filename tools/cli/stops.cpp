#include "tools/cli/stops.hpp"

#include "support/error.hpp"
#include "support/text/literals.hpp"
#include "tools/cli/common.hpp"

#include "support/text/spelling.hpp"
#include <algorithm>

namespace replay {

std::string Stops::words() const {
    return (asked == never ? "" : std::format(" --cycles {}", asked.value)) +
           (timeout == never ? "" : std::format(" --timeout {}", timeout.value));
}

void check_stops(const Arguments& arguments) {
    if (arguments.has("--cycles") && arguments.has("--until")) throw Error("give either --cycles or --until");
    // A bare number could as well be meant in the design's time unit.
    if (arguments.has("--until") && !parse_time(arguments.text("--until")))
        throw Error("--until takes a time in fs, ps, ns, us, ms or s, such as 1250ns, not '{}'; --cycles takes a cycle",
                    arguments.text("--until"));
    for (const char* name : {"--cycles", "--timeout"}) {
        if (arguments.has(name)) require_cycle_or_time(name, arguments.text(name));
    }
}

Stops stops_of(const Arguments& arguments, const Model& model, const Run* resumed) {
    const auto stop_of = [&](const char* name) {
        const Cycle stop = given_cycle(arguments, name, model, Round::up).value_or(never);
        if (resumed != nullptr && stop < resumed->file().last_cycle())
            throw Error("{} is at cycle {} already; {} counts from cycle 0, and is not an amount to add",
                        resumed->name(), resumed->file().last_cycle().value, name);
        return stop;
    };
    const Stops stops{.asked = stop_of(arguments.has("--until") ? "--until" : "--cycles"),
                      .timeout = stop_of("--timeout")};
    if (stops.first() != never || (resumed != nullptr && resumed->has_ended())) return stops;
    if (!model.traits().can_end)
        throw Error("a model with its own kernels never ends, so say where to stop with --cycles N");
    if (!has_ending_site(model))
        throw Error(
            "this design has no $finish, nor anything else that ends it, so say where to stop with --cycles N or "
            "--until TIME");
    return stops;
}

void add_timeouts(RunSummary& summary, const Model& model, Cycle timeout) {
    if (summary.to < timeout) return;
    const std::uint64_t period = model.traits().cycle_femtoseconds;
    const std::string length =
        period == 0 ? counted(timeout.value, "cycle") : spell_time(Femtoseconds{period} * timeout.value);
    EndGroup group{.status = Status::failed,
                   .report = {.reason = "timeout after " + length},
                   .cycle = timeout,
                   .is_timeout = true};
    for (const Identity& identity : summary.identities) {
        if (status_of(identity) == Status::running && group.instances++ == 0) group.instance = instance_of(identity);
    }
    if (group.instances == 0) return;
    // It is the latest of the failures.
    summary.endings.insert(std::ranges::find(summary.endings, Status::finished, &EndGroup::status), std::move(group));
}

} // namespace replay
