#include "design/process/compile/compile.hpp"

#include "design/netlist/reserved_names.hpp"
#include "design/process/compile/function_compiler.hpp"

#include <algorithm>

namespace replay::process {
namespace {

/// As in Icarus Verilog, a block that starts by waiting does so before any initial block runs.
int turn_at_time_zero(const Hierarchy& hierarchy, const Thread& thread) {
    const Process& process = hierarchy.process(thread);
    const Exit& first = hierarchy.module(thread).functions[process.function].blocks[0].exit;
    switch (process.kind) {
    case Process::Kind::initializer: return 0;
    case Process::Kind::continuous: return 1;
    case Process::Kind::always: return first.kind == Exit::Kind::wait ? 2 : 3;
    case Process::Kind::initial: return 3;
    default: return 4;
    }
}

/// Whether it wakes at every edge or after every delay, for ever.
bool is_busy(const Hierarchy& hierarchy, Roles& roles, const Thread& thread) {
    const Process& process = hierarchy.process(thread);
    const Exit& first = hierarchy.module(thread).functions[process.function].blocks[0].exit;
    const auto is_clock = [&](std::uint32_t own) {
        const std::string& name = hierarchy.module(thread).variables[own].name;
        return std::ranges::any_of(roles.clocks, [&](const ClockGenerator& clock) {
            return hierarchy.declaration(clock.variable).name == name;
        });
    };
    return process.kind == Process::Kind::always && !hierarchy.is_guarded(thread) &&
           (first.kind == Exit::Kind::delay ||
            (!first.summary && first.operands.empty() && std::ranges::any_of(roles.habits[thread].edges, is_clock)));
}

/// A thread that only raises a flag.
void add_starter(Bindings& bindings, const Term& flag) {
    Processes& processes = bindings.processes;
    constexpr std::uint32_t word = machine::frame_header_words;
    processes.starts.push_back({static_cast<std::uint32_t>(processes.functions.size()), machine::detached});
    processes.functions.push_back({static_cast<std::uint32_t>(processes.code.size()), word + 1});
    processes.code.insert(processes.code.end(),
                          {{machine::Code::number, 1, word, 1},
                           {machine::Code::store, 1, 0, bindings.of_register(bindings.terms.cell(flag).index), word},
                           {machine::Code::give}});
    processes.origins.resize(processes.code.size());
}

/// A thread that runs the final blocks when logic finishes.
void add_finisher(Bindings& bindings, const Term& finishing) {
    Processes& processes = bindings.processes;
    const auto first = static_cast<std::uint32_t>(processes.code.size());
    const std::uint32_t level = bindings.of_net("$finishing", finishing, 1);
    constexpr std::uint32_t word = machine::frame_header_words;
    processes.starts.push_back({static_cast<std::uint32_t>(processes.functions.size()), machine::detached});
    processes.functions.push_back({first, word + 1});
    processes.code.insert(
        processes.code.end(),
        {{machine::Code::load, 1, word, level},
         {machine::Code::jump_if, 1, 0, word, first + 4},
         {machine::Code::watch, 0, 0, bindings.sense(finishing, machine::Edge::rising).value_or(machine::box_watch)},
         {machine::Code::wait},
         {machine::Code::finish, 0, 0, static_cast<std::uint32_t>(machine::Ending::finals)},
         {machine::Code::give}});
    processes.origins.resize(processes.code.size());
}

} // namespace

void compile_processes(Bindings& bindings, const Term& finishing, Diagnostics& diagnostics) {
    const Hierarchy& hierarchy = bindings.hierarchy;
    Roles& roles = bindings.roles;
    Processes& processes = bindings.processes;
    processes.display_site = bindings.add_site(display_ring);
    processes.warning_site = bindings.add_site(warning_ring);
    processes.file_site = bindings.add_site(file_ring);
    processes.precision = hierarchy.design.precision;
    processes.runs_dry = roles.runs_dry();
    processes.lasts = roles.lasts();
    processes.clocks_are_late = std::ranges::any_of(roles.clocks, &ClockGenerator::is_deferred);

    std::vector<Thread> threads;
    std::ranges::copy_if(hierarchy.threads, std::back_inserter(threads),
                         [&](const Thread& thread) { return hierarchy.role(thread) == Role::machine; });
    std::ranges::stable_sort(threads, {}, [&](const Thread& thread) { return turn_at_time_zero(hierarchy, thread); });
    // The machine starts the last final block that it was given first.
    std::ranges::reverse(std::ranges::stable_partition(
        threads, [&](const Thread& thread) { return hierarchy.process(thread).kind != Process::Kind::final; }));

    Units units{bindings, diagnostics};
    for (const Thread& thread : threads) {
        const Process& process = hierarchy.process(thread);
        bindings.add_wakening(thread);
        std::uint32_t flags = machine::detached;
        if (process.kind == Process::Kind::final) flags |= machine::is_final;
        if (process.in_program && process.kind == Process::Kind::initial)
            flags |= machine::in_program | machine::ends_program;
        processes.starts.push_back({units.number_of({.instance = thread.instance,
                                                     .function = roles.habits.function(thread),
                                                     .carries_z = carries_z(hierarchy, roles.habits, thread),
                                                     .process = thread.process}),
                                    flags});
        processes.is_busy |= is_busy(hierarchy, roles, thread);
        if (!roles.habits[thread].awaits_references) continue;
        processes.watches_boxes = true;
        for (const std::uint32_t own : roles.habits[thread].lent)
            bindings.make_watchable(hierarchy.bound(thread.instance, own));
    }
    for (; !units.pending.empty(); units.pending.pop_front()) FunctionCompiler(units, *units.pending.front()).compile();
    for (const auto& [pc, path] : units.disables) {
        processes.code[pc].b = static_cast<std::uint32_t>(processes.scopes.size());
        for (auto [each, end] = units.scopes.equal_range(path); each != end; ++each, ++processes.code[pc].c)
            processes.scopes.push_back(each->second);
    }
    if (bindings.state.started) add_starter(bindings, bindings.state.started);
    // A program needs an instruction, for its endings to name.
    if (finishing != never || processes.code.empty()) add_finisher(bindings, finishing);
}

} // namespace replay::process
