#include "design/process/link/guards.hpp"

#include <algorithm>

namespace replay::process {
namespace {

class Guards {
public:
    Guards(const Hierarchy& hierarchy, HabitTable& habits, const Flow& flow,
           const std::function<bool(std::uint32_t)>& is_private)
        : hierarchy_(hierarchy), habits_(habits), flow_(flow), is_private_(is_private) {}

    /// Whether it is a thread that starts by waiting for edges of whole variables.
    bool is_clocked_thread(const Thread& thread) const {
        if (hierarchy_.role(thread) != Role::machine || !hierarchy_.usage(thread).is_clocked) return false;
        const Function& function = code(thread);
        const Exit& wait = function.blocks[0].exit;
        return wait.operands.empty() && std::ranges::all_of(wait.events, [&](const Event& event) {
                   return !event.enable && event.edge != Edge::change && awaited(function, event).has_value();
               });
    }

    /// As far as can be told before it is lowered.
    bool may_be_guarded(const Thread& thread) const {
        const Process& process = hierarchy_.process(thread);
        return is_clocked_thread(thread) && !process.in_program && !process.is_primitive && !habits_[thread].mentions_z;
    }

    bool is_sound(const Thread& thread) const {
        const Logic& logic = hierarchy_.logic(thread);
        if (!logic.guard || logic.guard->gate == always) return false;
        const auto is_machine = [&](const Thread& other) { return hierarchy_.role(other) == Role::machine; };
        const std::uint32_t edge = clock(thread, logic.guard->event);
        // A thread catches a pulse of its clock that is over before flops look.
        if (!logic.writes.empty() && is_stored_by({edge}, [](const Thread&) { return true; })) return false;
        return !any_of(flow_.writers(edge), is_machine) && reads_are_steady(thread) &&
               std::ranges::all_of(logic.writes, [&](const Write& write) { return is_alone(thread, write); });
    }

    /// The node of an event of its first wait.
    std::uint32_t clock(const Thread& thread, std::size_t event) const {
        const Function& function = code(thread);
        return flow_.node(thread, awaited(function, function.blocks[0].exit.events[event]).value_or(0));
    }

    const Function& code(const Thread& thread) const {
        return hierarchy_.module(thread).functions[hierarchy_.process(thread).function];
    }

private:
    static std::optional<std::uint32_t> awaited(const Function& function, const Event& event) {
        const Instruction* value = &function.instructions[event.value];
        if (value->code == Code::resize) value = &function.instructions[value->operands[0]];
        if (value->code != Code::load) return {};
        const Place& place = function.places[value->index];
        return place.root == Place::Root::variable && place.steps.empty() ? std::optional(place.index) : std::nullopt;
    }

    template <typename Test>
    bool any_of(std::span<const std::uint32_t> threads, const Test& such) const {
        return std::ranges::any_of(threads, [&](std::uint32_t index) { return such(hierarchy_.threads[index]); });
    }

    bool is_among(const Thread& thread, const std::set<std::uint32_t>& some, std::uint32_t node) const {
        return std::ranges::any_of(some, [&](std::uint32_t own) { return flow_.node(thread, own) == node; });
    }

    /// Whether nothing can tell if a flop or the thread has made this write.
    bool is_alone(const Thread& thread, const Write& write) const {
        const std::uint32_t node = flow_.node(thread, write.bits.variable);
        const auto also_writes = [&](const Thread& other) {
            return other != thread &&
                   (hierarchy_.process(other).kind > Process::Kind::initial || habits_[other].lets_time_pass);
        };
        const auto notices = [&](const Thread& other) {
            if (hierarchy_.role(other) == Role::machine && is_among(other, habits_[other].awaited, node)) return true;
            return !write.is_deferred && other != thread && hierarchy_.process(other).kind != Process::Kind::final;
        };
        return !is_among(thread, habits_[thread].overridden, node) && !any_of(flow_.writers(node), also_writes) &&
               !any_of(flow_.readers(node), notices);
    }

    /// Whether what it reads stays as it is from an edge until the nonblocking assignments. Timers come before that.
    bool reads_are_steady(const Thread& thread) const {
        const ModuleLogic& whole = *hierarchy_.instances[thread.instance].logic;
        const Logic& logic = hierarchy_.logic(thread);
        std::vector<Term> roots{logic.guard->gate};
        for (const Write& write : logic.writes) roots.push_back(write.value);
        std::vector<std::uint32_t> nodes;
        for (const Term& input : whole.inputs(std::move(roots))) {
            const Leaf* leaf = whole.leaf(input);
            const std::uint32_t own = leaf != nullptr ? leaf->bits.variable : whole.terms.cell(input).index;
            if (is_private_(hierarchy_.bound(thread.instance, own))) return false;
            nodes.push_back(flow_.node(thread, own));
        }
        return !is_stored_by(std::move(nodes), [&](const Thread& other) {
            const Habits& own = habits_[other];
            return other != thread && (!own.awaited.empty() || own.yields || hierarchy_.process(other).in_program);
        });
    }

    /// Whether such a thread of the machine can change one of the nodes at once, also by way of logic.
    bool is_stored_by(std::vector<std::uint32_t> nodes, const std::function<bool(const Thread&)>& such) const {
        std::vector<bool> marks(hierarchy_.variables());
        return std::ranges::any_of(flow_.mark_sources(std::move(nodes), marks), [&](std::uint32_t node) {
            return any_of(flow_.writers(node), [&](const Thread& other) {
                if (hierarchy_.role(other) != Role::machine || !such(other)) return false;
                const Habits& own = habits_[other];
                const Process& process = hierarchy_.process(other);
                return process.is_primitive || process.timed ||
                       is_among(other, hierarchy_.usage(other).blocking, node) ||
                       is_among(other, own.written_indirectly, node) || is_among(other, own.overridden, node);
            });
        });
    }

    const Hierarchy& hierarchy_;
    HabitTable& habits_;
    const Flow& flow_;
    const std::function<bool(std::uint32_t)>& is_private_;
};

} // namespace

void guard_threads(Hierarchy& hierarchy, HabitTable& habits, const Flow& flow,
                   const std::function<bool(std::uint32_t)>& is_private, Diagnostics& diagnostics) {
    const Guards guards(hierarchy, habits, flow, is_private);
    std::vector<Thread> tried;
    std::ranges::copy_if(hierarchy.threads, std::back_inserter(tried),
                         [&](const Thread& thread) { return guards.may_be_guarded(thread); });
    if (tried.empty()) return;
    for (const Thread& thread : tried) hierarchy.set_guarded(thread, true);
    hierarchy.lower(diagnostics);
    for (const Thread& thread : tried) hierarchy.set_guarded(thread, guards.is_sound(thread));

    // Where an edge calls the machine anyway, a guard gains little, and would change its thread's turn among the rest.
    std::set<std::pair<std::uint32_t, Edge>> busy;
    for (const Thread& thread : hierarchy.threads) {
        if (!guards.is_clocked_thread(thread) || hierarchy.is_guarded(thread)) continue;
        const Exit& wait = guards.code(thread).blocks[0].exit;
        for (std::size_t event = 0; !wait.summary && event < wait.events.size(); ++event)
            busy.emplace(guards.clock(thread, event), wait.events[event].edge);
    }
    for (const Thread& thread : tried) {
        if (!hierarchy.is_guarded(thread)) continue;
        const Logic& logic = hierarchy.logic(thread);
        hierarchy.set_guarded(thread, !busy.contains({guards.clock(thread, logic.guard->event), logic.events[0].edge}));
    }
    hierarchy.lower(diagnostics);
}

} // namespace replay::process
