#include "models/rtl/explain/threads.hpp"

#include "runtime/interp/machine_reader.hpp"

#include <algorithm>
#include <format>
#include <map>

namespace replay::explain {
namespace {

using Thread = interp::MachineReader::Thread;

template <typename Row>
bool same_rows(const std::vector<Row>& a, const std::vector<Row>& b) {
    return std::ranges::equal(std::as_bytes(std::span(a)), std::as_bytes(std::span(b)));
}

/// If so, an instruction's number and a word of a frame mean the same in both, though a constant may be edited.
bool same_frames(const Processes& a, const Processes& b) {
    return same_rows(a.functions, b.functions) &&
           std::ranges::equal(a.code, b.code, {}, &machine::Instruction::to, &machine::Instruction::to);
}

/// A thread in terms that hold for both sides.
struct Waiting {
    std::vector<std::string> calls;
    std::optional<interp::Femtoseconds> due;
    const Thread* thread = nullptr;

    auto place() const { return std::tie(calls, due); }
};

std::string key_of(const Netlist& netlist, std::uint32_t pc, bool by_number) {
    if (by_number) return std::format("{:10}", pc);
    const Origin& origin = netlist.processes->origins[pc];
    const auto line = netlist.lines.find({origin.file, origin.line});
    return netlist.scopes[origin.scope].path + ' ' + (line == netlist.lines.end() ? "" : line->second);
}

std::uint32_t first_of(const Processes& processes, const Thread& thread) {
    return processes.functions[interp::function_at(processes, thread.calls.back())].first;
}

ThreadParting describe(const std::array<const PlacedDesign*, 2>& designs, const std::array<const Waiting*, 2>& pair,
                       bool in_locals) {
    ThreadParting parting{.difference = {.texts = {{"is not running", "is not running"}}}};
    Difference& difference = parting.difference;
    for (const int side : {0, 1}) {
        if (pair.at(side) == nullptr) continue;
        const Netlist& netlist = designs.at(side)->netlist;
        const Thread& thread = *pair.at(side)->thread;
        const auto source = [&](std::uint32_t pc) { return netlist.source(netlist.processes->origins[pc]); };
        parting.pcs.at(side) = thread.calls[0];
        difference.name = std::format("{}the thread from {}", in_locals ? "a local value of " : "",
                                      source(first_of(*netlist.processes, thread)));
        std::string& text = difference.texts->at(side) = std::format("waits at {}", source(thread.calls[0]));
        if (thread.calls.size() > 1) text += std::format(", called at {}", source(thread.calls.back()));
        if (pair.at(side)->due) text += " until " + interp::time_text(*pair.at(side)->due);
    }
    return parting;
}

} // namespace

bool same_bytecode(const Processes& a, const Processes& b) {
    // The sites of logic come and go with its statements.
    const auto same_step = [](const machine::Instruction& x, const machine::Instruction& y) {
        return x.code == y.code && (x.code == machine::Code::print ||
                                    std::tie(x.width, x.to, x.a, x.b, x.c) == std::tie(y.width, y.to, y.a, y.b, y.c));
    };
    return std::ranges::equal(a.code, b.code, same_step) && same_rows(a.functions, b.functions) &&
           same_rows(a.operands, b.operands) && a.constants == b.constants && same_rows(a.scopes, b.scopes) &&
           same_rows(a.starts, b.starts);
}

std::optional<ThreadParting> parted_thread(const std::array<const PlacedDesign*, 2>& designs,
                                           const std::array<ConstImage, 2>& images) {
    const Netlist& a = designs[0]->netlist;
    const Netlist& b = designs[1]->netlist;
    if (!a.runs_processes() || !b.runs_processes()) return std::nullopt;
    const bool by_number = same_frames(*a.processes, *b.processes);
    std::array<std::vector<Thread>, 2> threads;
    std::map<std::string, std::array<std::vector<Waiting>, 2>> by_start;
    for (const int side : {0, 1}) {
        const Netlist& netlist = designs.at(side)->netlist;
        threads.at(side) = interp::MachineReader(*designs.at(side), images.at(side)).threads();
        for (const Thread& thread : threads.at(side)) {
            Waiting waiting{.thread = &thread};
            for (const std::uint32_t pc : thread.calls) waiting.calls.push_back(key_of(netlist, pc, by_number));
            if (thread.due) waiting.due = interp::Femtoseconds{*thread.due} * netlist.tick_femtoseconds;
            by_start[key_of(netlist, first_of(*netlist.processes, thread), by_number)].at(side).push_back(
                std::move(waiting));
        }
    }
    // Plusargs lie in the heap, so with others every handle in a frame differs.
    const bool compares_locals = by_number && a.invocation.plusargs_of(instance_of(images[0])) ==
                                                  b.invocation.plusargs_of(instance_of(images[1]));
    std::optional<ThreadParting> of_locals;
    for (auto& [start, sides] : by_start) {
        // A thread that an edit has added or taken out explains nothing.
        if (!by_number && sides[0].size() != sides[1].size()) continue;
        for (std::vector<Waiting>& side : sides) std::ranges::stable_sort(side, {}, &Waiting::place);
        for (std::size_t i = 0; i < std::max(sides[0].size(), sides[1].size()); ++i) {
            const auto nth = [&, &sides = sides](int side) {
                return i < sides.at(side).size() ? &sides.at(side)[i] : nullptr;
            };
            const std::array<const Waiting*, 2> pair{nth(0), nth(1)};
            if (pair[0] == nullptr || pair[1] == nullptr || pair[0]->place() != pair[1]->place())
                return describe(designs, pair, false);
            if (compares_locals && !of_locals && pair[0]->thread->locals != pair[1]->thread->locals)
                of_locals = describe(designs, pair, true);
        }
    }
    return of_locals;
}

} // namespace replay::explain
