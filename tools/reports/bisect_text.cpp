#include "tools/reports/bisect_text.hpp"

#include "tools/cli/console.hpp"
#include "tools/reports/difference_text.hpp"

#include <algorithm>
#include <format>

namespace replay {
namespace {

std::string line_text(std::string_view label, const std::string& text) {
    return std::format("{:<12}{}\n", label, text);
}

std::string list_text(std::string_view label, const std::vector<std::string>& names) {
    constexpr std::size_t most_listed = 12;
    std::string text;
    for (std::size_t i = 0; i < std::min(names.size(), most_listed); ++i) text += (i == 0 ? "" : ", ") + names[i];
    if (names.size() > most_listed) text += std::format(" and {} more", names.size() - most_listed);
    return names.empty() ? "" : line_text(label, text);
}

std::string where_text(const BisectReport& report, Cycle cycle, std::uint64_t instance) {
    const bool is_sole = report.compared.instances == 1;
    return std::format("cycle {}{}", cycle.value, is_sole ? "" : std::format(" in instance {}", instance));
}

/// The design's text, which must not steer the terminal.
std::string quoted_text(const std::string& text) {
    constexpr std::size_t longest = 200;
    std::string quoted = "\"";
    for (const unsigned char c : text.substr(0, longest)) {
        if (c == '"' || c == '\\') quoted += '\\';
        quoted += c == '\n'            ? "\\n"
                  : c < ' ' || c > '~' ? std::format("\\x{:02x}", c)
                                       : std::string(1, static_cast<char>(c));
    }
    return quoted + (text.size() > longest ? "\"..." : "\"");
}

/// B's line comes first, as b is the side under suspicion.
std::string sources_text(const Cause& cause) {
    if (cause.source.empty() || cause.source_b.empty() || cause.source == cause.source_b)
        return (cause.source_b.empty() ? cause.source : cause.source_b).text();
    return std::format("{} in b and {} in a", cause.source_b, cause.source);
}

std::string cause_lines(const Cause& cause) {
    return std::format("cause: {}\n{}", cause_text(cause),
                       cause.chain.size() > 1 || !cause.chain[0].assigned.empty()
                           ? difference_table(cause.chain, cause.chain.size())
                           : "");
}

/// The name of a C++ kernel can fill a screen.
std::string launch_name(const LaunchCause& cause, const SourceLine& place) {
    constexpr std::size_t longest = 160;
    return cause.launch.substr(0, longest) + (cause.launch.size() > longest ? "..." : "") +
           (place.empty() ? "" : " at " + place.text());
}

std::string blame_text(const BisectReport& report) {
    const std::optional<Cause>& cause = report.divergence->cause;
    if (const std::optional<LaunchCause>& launch = report.divergence->launch)
        return ", in the launch " + launch_name(*launch, launch->source.empty() ? launch->place : launch->source);
    std::string source;
    if (cause && (cause->kind == Cause::Kind::logic || cause->kind == Cause::Kind::operation ||
                  (cause->is_statement && cause->kind == Cause::Kind::input)))
        source = sources_text(*cause);
    if (!report.uninitialised.empty()) source = report.uninitialised[0].source.text();
    return source.empty() ? "" : ", because of " + source;
}

std::string timing_text(const BisectReport& report, const Divergence& divergence) {
    const std::string in_dump = divergence.time_b.empty() ? "" : "in the dump, that is " + divergence.time_b + "\n";
    if (!divergence.last_equal) return in_dump;
    std::string text =
        std::format("last {} at cycle {}", report.tolerance ? "within " + report.tolerance->text() : "equal",
                    divergence.last_equal->value);
    if (!divergence.time.empty())
        text += std::format("; cycle {} of {} starts at {}", divergence.cycle.value, report.clock, divergence.time);
    if (divergence.cause && !divergence.cause->edge.empty())
        text += std::format(", and the difference came with {}{}{}", divergence.cause->edge,
                            divergence.cause->time.empty() ? "" : " at ", divergence.cause->time);
    else if (divergence.cause && !divergence.cause->chain.back().assigned.empty())
        text += ", and the difference came at " + divergence.cause->time;
    return text + "\n" + in_dump;
}

std::string healing_text(const Healing& healing) {
    if (!healing.cycle) return std::format("state was not seen to agree again by cycle {}\n", healing.looked_to.value);
    return std::format("state agrees again at cycle {}, {} at cycle {}\n", healing.cycle->value,
                       healing.equal_at_end ? "and is equal" : "but differs", healing.looked_to.value);
}

std::string divergence_text(const BisectReport& report, const Divergence& divergence) {
    const std::string table =
        divergence.arrays.empty() ? difference_table(divergence.state) : difference_table(divergence.arrays);
    std::string text =
        std::format("{} {} {}{}{}\n{}", report.tolerance ? "the error passes " + report.tolerance->text() : "diverged",
                    report.guarantee == Guarantee::interval ? "by" : "at",
                    where_text(report, divergence.cycle, divergence.instance),
                    table.empty() && !report.program ? ", in outputs or rings only" : "", blame_text(report), table);
    text += timing_text(report, divergence);
    if (divergence.cause) text += cause_lines(*divergence.cause);
    if (divergence.launch)
        text +=
            std::format("cause: {}\n{}", launch_text(*divergence.launch), difference_table(divergence.launch->arrays));
    return divergence.healing ? text + healing_text(*divergence.healing) : text;
}

std::string ring_text(const RingDifference& ring) {
    const auto entry_text = [](const std::optional<RingDifference::Entry>& entry) {
        return entry ? std::format("{} in cycle {}", quoted_text(entry->text), entry->cycle.value) : "no such entry";
    };
    return std::format("  the entries of ring {} differ\n    a: {}\n    b: {}\n", ring.ring, entry_text(ring.a),
                       entry_text(ring.b));
}

/// Whichever of the two were compared.
std::string observed_text(const Matching& matching) {
    return matching.outputs == 0 ? "rings" : matching.rings == 0 ? "outputs" : "outputs and rings";
}

std::string observable_text(const BisectReport& report) {
    if (!report.observable && report.program) return {};
    if (!report.observable && report.matching.outputs + report.matching.rings == 0)
        return "no outputs or rings were compared\n";
    if (!report.observable)
        return std::format("{} agree up to cycle {}\n", observed_text(report.matching), report.observed_to.value);
    const Observable& observable = *report.observable;
    std::string text =
        std::format("first observable at {}{}\n", where_text(report, observable.cycle, observable.instance),
                    observable.time.empty() ? "" : ", which starts at " + observable.time);
    text += difference_table(observable.outputs, observable.outputs.size());
    for (const RingDifference& ring : observable.rings) text += ring_text(ring);
    text += difference_table(StateDifferences{.status_a = observable.status_a, .status_b = observable.status_b});
    if (observable.cause) text += cause_lines(*observable.cause);
    if (report.uninitialised.empty()) return text;
    return text + "responsible for that, with no initial value:\n" +
           difference_table(report.uninitialised, report.uninitialised.size());
}

std::string matching_text(const Matching& matching) {
    std::vector<std::string> resized;
    resized.reserve(matching.resized.size());
    for (const Matching::Resized& one : matching.resized)
        resized.push_back(std::format("{} ({} in a, {} in b)", one.name, one.a, one.b));
    return line_text("matched:", std::format("{}, {} and {}", counted(matching.state, "state element"),
                                             counted(matching.outputs, "output"), counted(matching.rings, "ring"))) +
           list_text("only in a:", matching.only_a) + list_text("only in b:", matching.only_b) +
           list_text("resized:", resized) + list_text("in part:", matching.tied) +
           list_text("left out:", matching.ignored);
}

std::string tolerance_text(const BisectReport& report) {
    const std::string within = "the error is within " + report.tolerance->text();
    const bool is_from_start = report.divergence && report.divergence->interval_from == report.compared.from;
    if (report.guarantee == Guarantee::every_cycle ||
        (report.guarantee == Guarantee::first_in_interval && is_from_start))
        return std::format("{} in every {}cycle.", within, report.divergence ? "earlier " : "");
    const std::string where =
        !report.divergence ? "at the cycles compared"
        : report.guarantee == Guarantee::edge
            ? "one cycle earlier"
            : std::format("in every earlier cycle from {} on", report.divergence->interval_from.value);
    return std::format(
        "{} {}. It may have passed that and fallen again between two checkpoints; --exhaustive compares every cycle.",
        within, where);
}

} // namespace

std::string cause_text(const Cause& cause) {
    const std::string& name = cause.chain.front().name;
    const std::string place = sources_text(cause).empty() ? "" : ", at " + sources_text(cause);
    std::string text = std::format("{} depends on something that was not compared", name);
    if (cause.kind == Cause::Kind::logic) text = std::format("{} differs on equal inputs{}", name, place);
    if (cause.kind == Cause::Kind::operation) text = std::format("{} is miscompiled{}", name, place);
    if (cause.kind == Cause::Kind::input) text = std::format("{} takes another value from outside the design", name);
    if (cause.kind == Cause::Kind::state) text = std::format("{} differed before this cycle", name);
    if (cause.kind == Cause::Kind::flip) return cause.detail;
    return cause.detail.empty() ? text : text + "; " + cause.detail;
}

std::string launch_text(const LaunchCause& cause) {
    using enum LaunchCause::Kind;
    if (!cause.verdict.empty()) return cause.verdict;
    const std::string launch = std::format("the launch {} ({})", cause.launch, cause.place);
    const auto& [a, b] = cause.backends;
    if (cause.kind == scratch)
        return std::format("state that is not declared stable: {} reads what an earlier cycle left in the scratch {}",
                           launch, cause.detail.empty() ? "regions" : "region " + cause.detail);
    if (cause.kind == itself && a != b)
        return std::format(
            "a race, or the order of atomics: from equal inputs, {} gives one result on {} (a) and another "
            "on {} (b), which runs blocks and threads in the opposite order",
            launch, a, b);
    if (cause.kind == itself)
        return std::format(
            "this backend differs from itself: from equal inputs, {} gives one result (a) and then another (b) for {}",
            a, launch);
    const std::string sides = a == b ? "" : std::format(", on {} (a) and {} (b)", a, b);
    const std::string text =
        cause.kind == backends ? std::format("these backends differ: from equal inputs, {} (a) and {} (b) each repeat "
                                             "a result of their own for {}",
                                             a, b, launch)
        : cause.kind == models
            ? std::format("these models differ: from equal inputs, they give other results for {}{}", launch, sides)
            : std::format("the sides differed before, and {} carries that on{}", launch, sides);
    return cause.detail.empty() ? text : text + "; " + cause.detail;
}

std::string compared_text(const BisectReport& report) {
    if (report.program) return report.program->compared;
    const std::string text = std::format("cycles {} to {} of {}", report.compared.from.value, report.compared.to.value,
                                         counted(report.compared.instances, "instance"));
    if (report.guarantee == Guarantee::ring_content)
        return std::format("{}; {} equal ring entr{}", text, report.points, report.points == 1 ? "y" : "ies");
    if (report.guarantee == Guarantee::dump)
        return std::format("{}; the dump's signals in {}", text, counted(report.points, "cycle"));
    if (report.guarantee == Guarantee::every_cycle) return text + "; state in every cycle";
    return std::format("{}; state at {}", text, counted(report.points, "cycle"));
}

std::string guarantee_text(const BisectReport& report) {
    if (report.program) return report.program->guarantee;
    if (report.tolerance && report.guarantee != Guarantee::interval) return tolerance_text(report);
    if (report.guarantee == Guarantee::ring_content)
        return "only what the rings hold was compared, in order: not their cycles, nor state or outputs.";
    if (report.guarantee == Guarantee::dump)
        return std::format(
            "{} in each {}cycle that was compared, but for x and z. Nothing is known of what the dump lacks.",
            report.divergence ? "the matched state agrees" : "all that was matched agrees",
            report.divergence ? "earlier " : "");
    if (!report.divergence && report.guarantee == Guarantee::every_cycle)
        return "all that was matched agrees in every cycle.";
    if (!report.divergence)
        return (report.matching.outputs + report.matching.rings == 0
                    ? "no outputs or rings were compared. State agrees"
                    : "the matched " + observed_text(report.matching) + " agree in every cycle, and state") +
               " at the cycles compared. State may have differed and healed unseen between them; --exhaustive "
               "compares every cycle.";
    const std::uint64_t from = report.divergence->interval_from.value;
    if (report.guarantee == Guarantee::interval)
        return std::format("only that the sides part after cycle {}. No re-execution here shows where.", from);
    if (report.guarantee == Guarantee::edge)
        return std::format(
            "state is equal one cycle earlier. It may have differed and healed unseen since cycle {}, "
            "because a fault goes away in a build that digests every cycle, or a large memory is resized.",
            from);
    if (from == report.compared.from.value || report.guarantee == Guarantee::every_cycle)
        return "no state differs in any earlier cycle.";
    return std::format("no state differs in any earlier cycle from {} on. Before that, it may have differed and "
                       "healed unseen between two checkpoints; --exhaustive compares every cycle.",
                       from);
}

std::string trail_command(const Obstacle& obstacle) {
    return std::format("replay bisect {} --trail {} > trail.json", shell_word(obstacle.run), obstacle.from.value);
}

std::string obstacle_text(const Obstacle& obstacle) {
    if (obstacle.kind == Obstacle::Kind::elsewhere && obstacle.backends_may_differ)
        return std::format("{} was recorded on {}, which is not here. To find the cycle and the launch, run this "
                           "command on the machine that has it.\n",
                           obstacle.side, obstacle.engine);
    if (obstacle.kind == Obstacle::Kind::not_reproducible)
        return std::format("not reproducible: {} disagrees with itself when {} runs the interval from cycle {} again\n",
                           obstacle.side, obstacle.engine, obstacle.from.value);
    return std::format("{} was recorded on {}, which is not here. On the machine that has it, run\n  {}\nand then, "
                       "with that file here,\n  replay bisect {} trail.json\n",
                       obstacle.side, obstacle.engine, trail_command(obstacle), shell_word(obstacle.run));
}

std::string scope_text(const BisectReport& report) {
    std::string text = report.doubt.empty() ? "" : "inconclusive: " + report.doubt + "\n\n";
    text += line_text("a:", report.a) + line_text("b:", report.b);
    for (const std::string& line : report.setup) text += line_text("set-up:", line);
    text += line_text("compared:", compared_text(report)) + (report.program ? "" : matching_text(report.matching));
    for (const std::string& note : report.notes) text += line_text("note:", note);
    return text + line_text("guarantee:", guarantee_text(report));
}

std::string report_text(const BisectReport& report) {
    std::string text =
        report.divergence
            ? divergence_text(report, *report.divergence) + observable_text(report)
            : std::format("{}{}{}\n", report.is_inconclusive() ? "no verdict: nothing differs" : "no divergence",
                          report.tolerance ? " beyond " + report.tolerance->text() : "",
                          report.extent.empty() ? "" : " " + report.extent);
    if (!report.divergence && report.guarantee == Guarantee::checkpoints && !report.program)
        text +=
            std::format("state was compared at {} only; --exhaustive also finds a difference that heals in between\n",
                        counted(report.points, "cycle"));
    if (report.obstacle) text += obstacle_text(*report.obstacle);
    const bool is_unexplained = report.obstacle && report.obstacle->backends_may_differ &&
                                report.obstacle->kind == Obstacle::Kind::not_reproducible &&
                                !(report.divergence && report.divergence->launch);
    if (is_unexplained) text += "If the kernels keep state in a scratch region, --poison finds where.\n";
    return text + "\n" + scope_text(report);
}

} // namespace replay
