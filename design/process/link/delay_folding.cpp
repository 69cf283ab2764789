#include "design/process/link/delay_folding.hpp"

#include <algorithm>
#include <numeric>

namespace replay::process {
namespace {

/// When a variable may change, or a thread may run.
struct Timing {
    std::uint64_t grid = 0; ///< 0 if only at time zero.
    /// With delays left out, it may be wrong for this long after each multiple of `early_grid`.
    std::uint64_t early = 0;
    std::uint64_t early_grid = 0;
    bool is_late = false;   ///< Whether that may be after a nonblocking assignment of the time step.
    bool is_prompt = false; ///< Whether it may change before the flops of a time step have read their data.
    bool is_hasty = false;  ///< Whether it may do so only because a delay is left out.

    bool operator==(const Timing&) const = default;
    void add(const Timing& other) {
        *this = {std::gcd(grid, other.grid), std::max(early, other.early), std::gcd(early_grid, other.early_grid),
                 is_late || other.is_late,   is_prompt || other.is_prompt, is_hasty || other.is_hasty};
    }
};

class Folding {
public:
    Folding(const Hierarchy& hierarchy, HabitTable& habits, const Flow& flow, std::uint64_t outside)
        : hierarchy_(hierarchy), habits_(habits), flow_(flow), nodes_(hierarchy.variables()),
          is_observed_(nodes_.size()) {
        for (const TopPort& port : hierarchy.design.ports)
            if (port.direction != Direction::output) from_outside_.insert(flow.node({Hierarchy::top}, port.variable));
        for (const std::uint32_t node : from_outside_) nodes_[node].grid = outside;
        // Of the inputs, only clocks change at an edge.
        const std::vector<bool> is_clock = flow.clock_sources();
        for (const std::uint32_t node : from_outside_) nodes_[node].is_prompt = is_clock[node];
        // A span is judged against its grid, so all grids must be known first.
        spread(false);
        spread(true);
    }

    std::vector<Thread> observed() {
        for (const Thread& thread : hierarchy_.threads) check(thread);
        std::vector<bool> honoured(hierarchy_.threads.size());
        while (!pending_.empty()) {
            const std::uint32_t node = pending_.back();
            pending_.pop_back();
            for (const std::uint32_t index : flow_.writers(node)) {
                const Thread& thread = hierarchy_.threads[index];
                if (hierarchy_.role(thread) != Role::compiled) continue;
                honoured[index] = honoured[index] || delay_of(thread, node) != 0;
                for (const std::uint32_t own : passed_on(thread)) observe(flow_.node(thread, own));
            }
        }
        std::vector<Thread> threads;
        for (std::size_t index = 0; index < honoured.size(); ++index) {
            const Thread& thread = hierarchy_.threads[index];
            if (honoured[index] || (hierarchy_.role(thread) == Role::compiled && habits_[thread].has_awkward_delays))
                threads.push_back(thread);
        }
        return threads;
    }

private:
    std::uint64_t delay_of(const Thread& thread, std::uint32_t node) {
        std::uint64_t longest = 0;
        for (const auto& [own, delay] : habits_[thread].delays)
            if (flow_.node(thread, own) == node) longest = std::max(longest, delay);
        return longest;
    }

    /// The variables whose changes logic passes on at once: all that it reads, or a flop's asynchronous controls.
    const std::set<std::uint32_t>& passed_on(const Thread& thread) {
        if (flow_.is_combinational(thread)) return habits_[thread].read;
        const Logic& logic = hierarchy_.logic(thread);
        const auto [entry, added] = controls_.try_emplace(&logic);
        std::set<std::uint32_t>& controls = entry->second;
        if (!added || hierarchy_.role(thread) != Role::compiled) return controls;
        const ModuleLogic& whole = *hierarchy_.instances[thread.instance].logic;
        for (std::size_t event = 1; logic.is_control(event); ++event)
            for (const Term& input : whole.inputs({logic.events[event].value}))
                if (const Leaf* leaf = whole.leaf(input)) controls.insert(leaf->bits.variable);
        return controls;
    }

    /// False only if it is sure not to turn to that level after time zero.
    bool may_turn(std::uint32_t node, bool level, int depth = 0) {
        constexpr int deepest = 8;
        const std::span<const std::uint32_t> writers = flow_.writers(node);
        if (writers.empty() || depth == deepest || from_outside_.contains(node)) return true;
        return std::ranges::any_of(writers, [&](std::uint32_t index) {
            const Thread& thread = hierarchy_.threads[index];
            const Habits& own = habits_[thread];
            const auto is_it = [&](std::uint32_t variable) { return flow_.node(thread, variable) == node; };
            if (std::ranges::any_of(own.overridden, is_it)) return true;
            if (!flow_.is_combinational(thread))
                return std::ranges::any_of(own.later_levels,
                                           [&](const auto& each) { return is_it(each.first) && each.second == level; });
            const std::vector<Write>& writes = hierarchy_.logic(thread).writes;
            return writers.size() > 1 || writes.size() != 1 || writes[0].written != always || !own.delays.empty() ||
                   may_turn(thread, writes[0].value, level, depth + 1);
        });
    }

    bool may_turn(const Thread& thread, const Term& value, bool level, int depth) {
        const ModuleLogic& whole = *hierarchy_.instances[thread.instance].logic;
        if (value.width != 1) return true;
        if (whole.terms.op(value) == Op::bit_not)
            return may_turn(thread, whole.terms.argument(value, 0), !level, depth);
        const Leaf* leaf = whole.leaf(value);
        return leaf == nullptr || leaf->kind != Leaf::Kind::variable || leaf->rail != Rail::bits ||
               may_turn(flow_.node(thread, leaf->bits.variable), level, depth);
    }

    /// Most testbenches only ever release their reset, at a time of their own. That wakes no flop.
    bool has_idle_controls(const Thread& thread) {
        if (hierarchy_.role(thread) != Role::compiled || flow_.is_combinational(thread)) return false;
        const Logic& logic = hierarchy_.logic(thread);
        for (std::size_t index = 1; logic.is_control(index); ++index) {
            const Sense& event = logic.events[index];
            if (event.edge == Edge::change || may_turn(thread, event.value, event.edge == Edge::rising, 0))
                return false;
        }
        return true;
    }

    /// Without what it passes on.
    Timing waking(const Thread& thread, const std::set<std::uint32_t>& passed) {
        const Habits& own = habits_[thread];
        const Process& process = hierarchy_.process(thread);
        Timing timing{.grid = own.grid,
                      .is_late = own.yields || process.in_program || process.kind == Process::Kind::final};
        for (const std::uint32_t variable : own.awaited)
            if (!passed.contains(variable)) timing.add(nodes_[flow_.node(thread, variable)]);
        timing.early = timing.early_grid = 0;
        return timing;
    }

    void spread(bool adds_delays) {
        std::vector<std::uint32_t> work(hierarchy_.threads.size());
        std::iota(work.rbegin(), work.rend(), 0);
        std::vector<bool> is_listed(work.size(), true);
        while (!work.empty()) {
            const Thread& thread = hierarchy_.threads[work.back()];
            is_listed[work.back()] = false;
            work.pop_back();
            const Habits& own = habits_[thread];
            const bool is_logic = hierarchy_.role(thread) == Role::compiled;
            const std::set<std::uint32_t>& passed = passed_on(thread);
            Timing timing = waking(thread, passed);
            if (!has_idle_controls(thread))
                for (const std::uint32_t variable : passed) timing.add(nodes_[flow_.node(thread, variable)]);
            const auto write = [&](std::uint32_t variable) {
                Timing result = timing;
                const auto delay = own.delays.find(variable);
                result.is_late |=
                    hierarchy_.role(thread) != Role::clock &&
                    (own.deferred.contains(variable) || (is_logic && hierarchy_.usage(thread).is_clocked));
                if (!flow_.is_combinational(thread)) {
                    result.is_prompt = hierarchy_.role(thread) == Role::clock ||
                                       (!is_logic && timing.grid != 0 && !own.deferred.contains(variable));
                    result.is_hasty = false;
                }
                result.is_hasty |= result.is_prompt && is_logic && delay != own.delays.end();
                if (delay != own.delays.end() && !is_logic) result.grid = std::gcd(result.grid, own.assignment_grid);
                // Beyond the grid it is observed anyway, which ends the growth round a loop.
                if (delay != own.delays.end() && is_logic && adds_delays) {
                    result.early += std::min(delay->second, UINT64_MAX - result.early);
                    result.early_grid = result.grid;
                }
                if (result.early != 0 && result.early >= result.early_grid) result.early = UINT64_MAX;
                const std::uint32_t node = flow_.node(thread, variable);
                result.add(nodes_[node]);
                if (std::exchange(nodes_[node], result) == result) return;
                for (const std::uint32_t reader : flow_.readers(node))
                    if (!is_listed[reader]) is_listed[work.emplace_back(reader)] = true;
            };
            std::ranges::for_each(own.written, write);
            std::ranges::for_each(own.overridden, write);
        }
    }

    void observe(std::uint32_t node) {
        if (nodes_[node].early != 0 && !is_observed_[node]) is_observed_[pending_.emplace_back(node)] = true;
    }

    void check(const Thread& thread) {
        const Habits& own = habits_[thread];
        for (const auto& [variable, delay] : own.delays) {
            const std::uint32_t node = flow_.node(thread, variable);
            const auto differs = [&, delay = delay](std::uint32_t index) {
                const Thread& other = hierarchy_.threads[index];
                return habits_[other].lets_time_pass && delay_of(other, node) != delay;
            };
            if (nodes_[node].early >= nodes_[node].early_grid || std::ranges::any_of(flow_.writers(node), differs))
                observe(node);
        }
        const bool is_combinational = flow_.is_combinational(thread);
        if ((is_combinational && !own.has_effects) ||
            (!is_combinational && !own.lets_time_pass && own.awaited.empty() &&
             hierarchy_.process(thread).kind <= Process::Kind::initial && !own.yields))
            return;
        const std::set<std::uint32_t> passed = is_combinational ? std::set<std::uint32_t>() : passed_on(thread);
        const Timing timing = waking(thread, passed);
        for (const std::uint32_t variable : own.read) {
            const std::uint32_t node = flow_.node(thread, variable);
            if (nodes_[node].is_hasty && timing.grid != 0) observe(node);
            if (passed.contains(variable) && !own.has_effects) continue;
            if (is_combinational || own.awaited.contains(variable) || timing.is_late ||
                nodes_[node].early >= std::gcd(nodes_[node].early_grid, timing.grid))
                observe(node);
        }
    }

    const Hierarchy& hierarchy_;
    HabitTable& habits_;
    const Flow& flow_;
    std::vector<Timing> nodes_;
    std::unordered_map<const Logic*, std::set<std::uint32_t>> controls_;
    std::set<std::uint32_t> from_outside_;
    std::vector<bool> is_observed_;
    std::vector<std::uint32_t> pending_;
};

} // namespace

std::vector<Thread> observed_delays(const Hierarchy& hierarchy, HabitTable& habits, const Flow& flow,
                                    std::uint64_t outside) {
    return Folding(hierarchy, habits, flow, outside).observed();
}

} // namespace replay::process
