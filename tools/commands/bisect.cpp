#include "tools/common.hpp"
#include "tools/console.hpp"
#include "tools/difference_text.hpp"
#include "tools/json_reports.hpp"

#include <format>

namespace replay {
namespace {

std::string guarantee_text(const BisectReport& report) {
    if (!report.divergence)
        return "outputs and rings agree in every cycle, and state at the cycles compared. State may have differed "
               "and healed unseen between them.";
    const std::uint64_t from = report.divergence->interval_from.value;
    if (report.guarantee == Guarantee::interval)
        return std::format("only that the sides part after cycle {}. No re-execution here shows where: the backend "
                           "that recorded it is missing, or does not repeat its result.",
                           from);
    if (report.guarantee == Guarantee::edge)
        return std::format("state is equal one cycle earlier. It may have differed and healed unseen since cycle {}, "
                           "because the fault goes away in a build that digests every cycle.",
                           from);
    if (from == report.compared.from.value) return "no state differs in any earlier cycle.";
    return std::format("no state differs in any earlier cycle from {} on. Before that, it may have differed and "
                       "healed unseen between two checkpoints.",
                       from);
}

std::string instance_text(const BisectReport& report, std::uint64_t instance) {
    return report.compared.instances == 1 ? "" : std::format(" in instance {}", instance);
}

std::string divergence_text(const BisectReport& report, const Divergence& divergence) {
    const std::string table = difference_table(divergence.state);
    return std::format("diverged {} cycle {}{}{}\n{}", report.guarantee == Guarantee::interval ? "by" : "at",
                       divergence.cycle.value, instance_text(report, divergence.instance),
                       table.empty() ? ", in outputs or rings only" : "", table);
}

std::string observable_text(const BisectReport& report) {
    if (!report.observable) return std::format("outputs and rings agree up to cycle {}\n", report.observed_to.value);
    const Observable& observable = *report.observable;
    std::string text = std::format("first observable at cycle {}{}\n", observable.cycle.value,
                                   instance_text(report, observable.instance));
    text += difference_table(observable.outputs, observable.outputs.size());
    for (const RingDifference& one : observable.rings)
        text += std::format("  the entries of ring {} differ\n", one.ring);
    return text;
}

std::string report_text(const BisectReport& report) {
    std::string text =
        report.divergence ? divergence_text(report, *report.divergence) + observable_text(report) : "no divergence\n";
    text += std::format("\na:          {}\nb:          {}\n", report.a, report.b);
    for (const std::string& line : report.setup) text += std::format("set-up:     {}\n", line);
    text += std::format("compared:   cycles {} to {} of {}; all state at {}{}\n", report.compared.from.value,
                        report.compared.to.value, counted(report.compared.instances, "instance"),
                        counted(report.points, "cycle"), report.divergence ? ", the last of which differs" : "");
    return text + std::format("guarantee:  {}\n", guarantee_text(report));
}

BisectReport compare(const Arguments& arguments) {
    const std::string backend = backend_of(arguments);
    const Run run(arguments.text("RUN"));
    warn_of_torn_tail(run.file());
    if (!arguments.has("OTHER")) return bisect(run, backend, console());
    const Run other(arguments.text("OTHER"));
    warn_of_torn_tail(other.file());
    return bisect(run, other, backend, console());
}

Exit bisect_runs(const Arguments& arguments) {
    const BisectReport report = compare(arguments);
    console().print(arguments.has("--json") ? bisect_json(report) : report_text(report));
    return report.divergence ? Exit::found : Exit::success;
}

} // namespace

Command bisect_command() {
    return {.name = "bisect",
            .summary = "Find the first cycle at which two runs differ, or a run and its re-execution",
            .examples = "  replay bisect good.ckpt bad.ckpt\n"
                        "  replay bisect run.ckpt --backend interp",
            .options = {run_file_option(),
                        {.name = "OTHER",
                         .value = "FILE",
                         .help = "A second run; with none, RUN is re-executed on another backend"},
                        backend_option(),
                        json_option()},
            .run = bisect_runs};
}

} // namespace replay
