#include "design/process/link/rounds.hpp"

#include <algorithm>

namespace replay::process {
namespace {

using Kind = Process::Kind;
using Nodes = std::vector<std::uint32_t>;

/// For each node, whether it follows a `<=` of the source at once.
std::vector<bool> after_assignments(const Hierarchy& hierarchy, HabitTable& habits, const Flow& flow) {
    std::vector<bool> marks(hierarchy.variables());
    Nodes pending;
    const auto add = [&](const Thread& thread, const std::set<std::uint32_t>& some) {
        for (const std::uint32_t own : some)
            if (!marks[flow.node(thread, own)]) marks[pending.emplace_back(flow.node(thread, own))] = true;
    };
    for (const Thread& thread : hierarchy.threads)
        if (!hierarchy.process(thread).is_primitive && hierarchy.role(thread) != Role::clock)
            add(thread, habits[thread].deferred);
    while (!pending.empty()) {
        const std::uint32_t node = pending.back();
        pending.pop_back();
        for (const std::uint32_t index : flow.readers(node))
            if (const Thread& reader = hierarchy.threads[index]; flow.is_combinational(reader))
                add(reader, habits[reader].written);
    }
    return marks;
}

/// The primitives from whose outputs logic leads to these nodes.
std::vector<Thread> primitives_behind(const Hierarchy& hierarchy, const Flow& flow, Nodes nodes,
                                      Flow::Latches latches) {
    std::vector<Thread> found;
    std::vector<bool> marks(hierarchy.variables());
    for (const std::uint32_t node : flow.mark_sources(std::move(nodes), marks, latches))
        for (const std::uint32_t index : flow.writers(node))
            if (hierarchy.process(hierarchy.threads[index]).is_primitive) found.push_back(hierarchy.threads[index]);
    return found;
}

void append(Nodes& nodes, const Nodes& more) { nodes.insert(nodes.end(), more.begin(), more.end()); }

} // namespace

std::vector<Thread> watched_primitives(const Hierarchy& hierarchy, HabitTable& habits, const Flow& flow,
                                       const std::set<Thread>& early) {
    const auto is_primitive = [&](const Thread& thread) { return hierarchy.process(thread).is_primitive; };
    if (std::ranges::none_of(hierarchy.threads, is_primitive)) return {};
    const std::vector<bool> is_late = after_assignments(hierarchy, habits, flow);
    Nodes watched;   // Wanted before the nonblocking assignments.
    Nodes read_late; // Wanted right after them.
    Nodes clocks;
    for (const Thread& thread : hierarchy.threads) {
        const Habits& own = habits[thread];
        const auto has_late = [&](const std::set<std::uint32_t>& some) {
            return std::ranges::any_of(some, [&](std::uint32_t each) { return is_late[flow.node(thread, each)]; });
        };
        const Kind kind = hierarchy.process(thread).kind;
        if (is_primitive(thread) || hierarchy.role(thread) == Role::compiled) {
            if (early.contains(thread) || has_late(own.read)) append(clocks, flow.clock_nodes(thread));
        } else if (hierarchy.role(thread) == Role::machine && (kind == Kind::initial || kind == Kind::always)) {
            if (has_late(own.read)) append(watched, flow.nodes(thread, own.awaited));
            if (own.has_later_zero_delay) append(watched, flow.nodes(thread, own.read));
            if (has_late(own.awaited)) append(read_late, flow.nodes(thread, own.read));
        }
    }
    // One that changes with the first round is in time for those, if its clock is.
    for (const Thread& each : primitives_behind(hierarchy, flow, std::move(read_late), Flow::Latches::pass))
        append(clocks, flow.clock_nodes(each));
    std::vector<Thread> found = primitives_behind(hierarchy, flow, std::move(watched), Flow::Latches::pass);
    std::ranges::copy(primitives_behind(hierarchy, flow, std::move(clocks), Flow::Latches::stop),
                      std::back_inserter(found));
    return found;
}

Nodes read_by_closing_latches(const Hierarchy& hierarchy, HabitTable& habits, const Flow& flow) {
    std::vector<bool> is_late;
    Nodes read;
    for (const Thread& thread : hierarchy.threads) {
        if (!flow.is_latch(thread)) continue;
        if (is_late.empty()) is_late = after_assignments(hierarchy, habits, flow);
        const ModuleLogic& whole = *hierarchy.instances[thread.instance].logic;
        std::vector<Term> enables;
        for (const Write& write : hierarchy.logic(thread).writes)
            if (!hierarchy.module(thread).variables[write.bits.variable].is_scratch) enables.push_back(write.written);
        for (const EntryWrite& write : hierarchy.logic(thread).entry_writes)
            enables.insert(enables.end(), {write.entry, write.mask});
        const auto may_close = [&](const Term& input) {
            const Leaf* leaf = whole.leaf(input);
            return leaf != nullptr && is_late[flow.node(thread, leaf->bits.variable)];
        };
        if (std::ranges::any_of(whole.inputs(std::move(enables)), may_close)) append(read, flow.read_nodes(thread));
    }
    return read;
}

bool has_later_rounds(const Hierarchy& hierarchy, HabitTable& habits, const Flow& flow) {
    Nodes edges;
    for (const Thread& thread : hierarchy.threads) append(edges, flow.nodes(thread, habits[thread].edges));
    std::vector<bool> marks(hierarchy.variables());
    return std::ranges::any_of(flow.mark_sources(std::move(edges), marks, Flow::Latches::stop),
                               [&](std::uint32_t node) {
                                   return std::ranges::any_of(flow.writers(node), [&](std::uint32_t index) {
                                       return hierarchy.usage(hierarchy.threads[index]).is_clocked;
                                   });
                               });
}

bool has_lagging_clock(const Hierarchy& hierarchy, const Flow& flow) {
    std::set<Nodes> clocks;
    for (const Thread& thread : hierarchy.threads) clocks.insert(flow.clock_nodes(thread));
    // Each node's answer to whether all ways to it lead through such an assignment.
    std::map<std::uint32_t, bool> known;
    const std::function<bool(std::uint32_t, int)> lags = [&](std::uint32_t node, int depth) {
        constexpr int deepest = 64;
        if (!known.try_emplace(node, false).second || depth == deepest) return known[node];
        const auto lags_in = [&](std::uint32_t index) {
            const Thread& writer = hierarchy.threads[index];
            if (!flow.is_combinational(writer)) return false;
            const auto is_it = [&](std::uint32_t own) { return flow.node(writer, own) == node; };
            if (std::ranges::any_of(hierarchy.usage(writer).deferred, is_it)) return true;
            const Nodes read = flow.read_nodes(writer);
            return !read.empty() &&
                   std::ranges::all_of(read, [&](std::uint32_t each) { return lags(each, depth + 1); });
        };
        const bool result = std::ranges::any_of(flow.writers(node), lags_in);
        return known[node] = result;
    };
    return std::ranges::any_of(clocks, [&](const Nodes& some) {
        return std::ranges::any_of(some, [&](std::uint32_t node) { return lags(node, 0); });
    });
}

} // namespace replay::process
