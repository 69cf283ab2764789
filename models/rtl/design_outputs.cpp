#include "models/rtl/design_outputs.hpp"

#include "design/netlist/reserved_names.hpp"
#include "design/netlist/ring_text.hpp"
#include "support/error.hpp"

#include <algorithm>

namespace replay {
namespace {

EndReport explain_loop(const Netlist& netlist, std::uint32_t reg) {
    if (reg >= netlist.registers.size()) return {.reason = "a loop that does not settle"};
    constexpr std::size_t most_listed = 12;
    std::string names = netlist.registers[reg].name;
    Origin origin = netlist.registers[reg].origin;
    for (const Loop& loop : netlist.loops) {
        if (loop.signals.empty() || std::ranges::count(loop.registers, reg) == 0) continue;
        origin = netlist.signals[loop.signals[0]].origin;
        names.clear();
        for (std::size_t i = 0; i < std::min(loop.signals.size(), most_listed); ++i)
            names += (i == 0 ? "" : ", ") + netlist.signals[loop.signals[i]].name;
        if (loop.signals.size() > most_listed) names += std::format(" and {} more", loop.signals.size() - most_listed);
        break;
    }
    return {.reason = "a loop that does not settle: " + names,
            .scope = netlist.scopes[origin.scope].path,
            .source = netlist.source(origin)};
}

/// Nothing if the design has no such ending.
std::optional<EndReport> explain_machine(const Netlist& netlist, Word cause) {
    const Word pc = cause % machine::most_instructions;
    if (!netlist.processes || (cause & machine::machine_cause) == 0) return {};
    const Origin origin = pc < netlist.processes->origins.size() ? netlist.processes->origins[pc] : Origin();
    const auto at_its_line = [&](std::string reason) {
        return EndReport{std::move(reason), netlist.scopes[origin.scope].path, netlist.source(origin)};
    };
    switch (static_cast<machine::Fault>((cause & ~machine::machine_cause) >> machine::fault_shift)) {
    case machine::Fault::none:
        if (const auto reason = netlist.processes->reasons.find(pc); reason != netlist.processes->reasons.end())
            return at_its_line(reason->second);
        return {};
    case machine::Fault::never_waits:
        return at_its_line(
            std::format("a process that has not waited in {} turns of loops and calls", machine::most_turns));
    case machine::Fault::out_of_memory:
        return at_its_line(std::format("over {} MiB of strings, containers and threads", machine::heap_limit >> 18));
    case machine::Fault::large_frame:
        return at_its_line("a second call at once of a subroutine that works on values of over 4 KiB");
    case machine::Fault::no_events: return EndReport{"no event being left"};
    case machine::Fault::programs_ended: return EndReport{"the end of all programs"};
    case machine::Fault::library: return at_its_line("an error of a system task");
    case machine::Fault::not_logged: return at_its_line("a call of host code that the recording does not have");
    default: return at_its_line("damage to the state of its processes");
    }
}

} // namespace

std::uint32_t DesignOutputs::ring_of(const RingEntry& entry) const {
    if (entry.site < netlist_.emits.size()) {
        const Emit& emit = netlist_.emits[entry.site];
        const std::size_t words = entry.payload.size();
        if (emit.is_verbatim ? words >= machine::text_word::letters
                             : words == (emit.payload ? words_for(netlist_.width(*emit.payload)) : 0))
            return emit.ring;
    }
    throw Error("a ring entry of cycle {} does not fit the design", entry.cycle.value);
}

std::string DesignOutputs::heading(std::uint32_t ring) const { return ring_heading(netlist_, ring); }
std::string DesignOutputs::text(const RingEntry& entry) const { return entry_text(netlist_, entry); }
std::string DesignOutputs::json(const RingEntry& entry) const { return entry_json(netlist_, entry); }
std::string DesignOutputs::warning(const RingEntry& entry) const { return entry_warning(netlist_, entry); }
bool DesignOutputs::is_implicit(std::uint32_t ring) const {
    return netlist_.rings[ring].name == display_ring || netlist_.rings[ring].name == warning_ring ||
           netlist_.rings[ring].kind == RingKind::files;
}

bool DesignOutputs::is_continued(const RingEntry& entry) const { return replay::is_continued(netlist_, entry); }

std::optional<std::uint32_t> DesignOutputs::file_ring() const {
    const auto ring = std::ranges::find(netlist_.rings, RingKind::files, &Ring::kind);
    if (ring == netlist_.rings.end()) return {};
    return static_cast<std::uint32_t>(ring - netlist_.rings.begin());
}

std::optional<FileEvent> DesignOutputs::file_event(const RingEntry& entry) const {
    ring_of(entry);
    return replay::file_event(netlist_, entry);
}

std::vector<Counter> DesignOutputs::cover_points() const {
    std::vector<Counter> counters;
    counters.reserve(netlist_.covers.size());
    for (const CoverPoint& cover : netlist_.covers)
        counters.push_back({.name = cover.name, .source = netlist_.source(cover.origin)});
    return counters;
}

EndReport DesignOutputs::report_of(const Emit& emit) const {
    return {.reason = emit.reason,
            .scope = netlist_.scopes[emit.origin.scope].path,
            .source = netlist_.source(emit.origin)};
}

EndReport DesignOutputs::explain_end(std::span<const Word> image) const {
    const Word cause = image[image_word::cause];
    if (status_of(image) == Status::unsettled) return explain_loop(netlist_, cause);
    if (std::optional<EndReport> report = explain_machine(netlist_, cause)) return *std::move(report);
    if (cause >= netlist_.emits.size()) throw Error("the image names a cause that the design does not have");
    return report_of(netlist_.emits[cause]);
}

std::vector<EndSite> DesignOutputs::end_sites() const {
    std::vector<EndSite> sites;
    for (Word site = 0; site < netlist_.emits.size(); ++site) {
        const Emit& emit = netlist_.emits[site];
        if (emit.ending == Ending::none) continue;
        sites.push_back({.status = emit.ending == Ending::finish ? Status::finished : Status::failed,
                         .cause = site,
                         .report = report_of(emit),
                         .text = emit.format});
    }
    if (netlist_.processes) {
        const auto add = [&](Status status, Word cause) {
            sites.push_back({status, cause, *explain_machine(netlist_, cause)});
        };
        for (const auto& [pc, reason] : netlist_.processes->reasons) {
            const bool finishes = netlist_.processes->code[pc].a == static_cast<Word>(machine::Ending::finish);
            add(finishes ? Status::finished : Status::failed, machine::machine_cause | pc);
        }
        const auto add_fault = [&](machine::Fault fault) {
            add(Status::finished, machine::machine_cause | static_cast<Word>(fault) << machine::fault_shift);
        };
        if (netlist_.processes->runs_dry) add_fault(machine::Fault::no_events);
        for (const Processes::Start& start : netlist_.processes->starts)
            if ((start.flags & machine::ends_program) != 0) add_fault(machine::Fault::programs_ended);
    }
    // Any register may be the one that does not settle.
    for (Word reg = 0; reg < netlist_.registers.size(); ++reg)
        sites.push_back(
            {.status = Status::unsettled, .cause = reg, .report = {.reason = netlist_.registers[reg].name}});
    return sites;
}

} // namespace replay
