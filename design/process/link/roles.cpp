#include "design/process/link/roles.hpp"

#include "design/process/link/delay_folding.hpp"
#include "design/process/link/drivers.hpp"
#include "design/process/link/guards.hpp"
#include "design/process/link/level_ports.hpp"
#include "design/process/link/rounds.hpp"
#include "design/process/link/zero_delays.hpp"

#include "design/passes/limits.hpp"
#include <algorithm>
#include <format>

namespace replay::process {

using ProcessKind = Process::Kind;

Roles::Roles(Hierarchy& hierarchy, std::uint64_t outside, bool may_run_dry, Diagnostics& diagnostics)
    : habits(hierarchy), hierarchy_(hierarchy), outside_(outside), may_run_dry_(may_run_dry),
      diagnostics_(diagnostics) {
    for (const Thread& thread : hierarchy.threads)
        // A program that a host has built reads its files as it runs.
        if (hierarchy.usage(thread).needs_machine ||
            (hierarchy.design.boundary.setup.is_from_build() && habits[thread].loads_files))
            move(thread);
    if (has_moved_ && !has_harness(hierarchy.design)) {
        clocks = find_clock_generators(hierarchy, habits, flow());
        for (const ClockGenerator& clock : clocks) hierarchy.set_role(clock.thread, Role::clock);
    }
    hierarchy.allows_level_ports =
        std::ranges::any_of(hierarchy.threads, std::bind_front(&Roles::outlasts_time_zero, this));
    decide();
}

void Roles::give_to_machine(std::span<const Thread> threads) {
    for (const Thread& thread : threads) move(thread);
    decide();
}

void Roles::move(const Thread& thread) {
    if (hierarchy_.role(thread) != Role::compiled) return;
    hierarchy_.set_role(thread, Role::machine);
    has_moved_ = true;
}

bool Roles::outlasts_time_zero(const Thread& thread) {
    return hierarchy_.role(thread) == Role::machine &&
           (hierarchy_.process(thread).kind > ProcessKind::initial || habits[thread].lets_time_pass);
}

void Roles::decide() {
    const std::span<const Thread> threads = hierarchy_.threads;
    for (const Thread& thread : threads) hierarchy_.set_guarded(thread, false);
    do {
        has_moved_ = false;
        hierarchy_.lower(diagnostics_);
        has_machine_ = runs_dry() || std::ranges::any_of(clocks, &ClockGenerator::rises_at_zero);
        lasts_ = runs_dry();
        bool has_delays = false;
        for (const Thread& thread : threads) {
            if (hierarchy_.logic(thread).is_declined || (has_harness(hierarchy_.design) && needs_own_time(thread)))
                move(thread);
            if (has_vpi(hierarchy_.design) && hierarchy_.usage(thread).has_delay) move(thread);
            has_delays |= hierarchy_.role(thread) == Role::compiled && hierarchy_.usage(thread).has_delay;
            if (hierarchy_.role(thread) != Role::machine) continue;
            has_machine_ = true;
            lasts_ |= outlasts_time_zero(thread);
        }
        if (hierarchy_.allows_level_ports)
            for (const std::uint32_t variable : unfit_for_level_ports(hierarchy_, habits, flow())) {
                hierarchy_.rule_out_memory(variable);
                has_moved_ = true;
            }
        if (!lasts_ && !clocks.empty() && has_latched_clock()) has_machine_ = lasts_ = true;
        if (!has_moved_) hold_back_blocks();
        if (!has_moved_ && !is_timed()) keep_order_without_time();
        if (has_moved_ || (!has_machine_ && !has_delays && clocks.empty() && !hierarchy_.design.time_format_varies))
            continue;
        for (const Thread& thread : watched_primitives(hierarchy_, habits, flow(), early_)) {
            has_moved_ |= early_.insert(thread).second;
            move(thread);
        }
        apply_rules();
        if (lasts_ && !has_moved_) rule_out_sampled_memories();
        if (lasts_ && !has_moved_) {
            LateChanges changes = find_late_changes(hierarchy_, habits, *flow_, early_);
            for (const Thread& thread : changes.flops) move(thread);
            late_ = std::move(changes.variables);
        }
        if (has_delays && !has_moved_)
            for (const Thread& thread : observed_delays(hierarchy_, habits, *flow_, outside_)) move(thread);
    } while (has_moved_);
    if (lasts_) guard_threads(hierarchy_, habits, flow(), std::bind_front(&Roles::is_private, this), diagnostics_);
}

/// Under a harness the time changes like an input, and logic would print a message again whenever it does.
bool Roles::needs_own_time(const Thread& thread) {
    if (hierarchy_.role(thread) != Role::compiled) return false;
    if (hierarchy_.usage(thread).has_delay) return true;
    const Logic& logic = hierarchy_.logic(thread);
    if (logic.is_clocked || logic.effects.empty()) return false;
    const Module& module = hierarchy_.module(thread);
    bool reads_time = false;
    for_each_reached(module, habits.function(thread), [&](std::uint32_t function) {
        reads_time |= std::ranges::count(module.functions[function].instructions, Code::time, &Instruction::code) != 0;
    });
    return reads_time;
}

const Flow& Roles::flow() { return flow_ ? *flow_ : flow_.emplace(hierarchy_, habits); }

/// Logic would run them at time zero.
void Roles::hold_back_blocks() {
    for (const Thread& thread : blocks_with_known_results(hierarchy_, habits)) {
        const FirstRun first = first_run(hierarchy_, habits, flow(), thread);
        if (first == FirstRun::later) move(thread);
        if (first != FirstRun::none) continue;
        diagnostics_.warn(hierarchy_.process(thread).origin,
                          "this block never runs, as nothing that it waits for changes; `always_comb` would run once");
        hierarchy_.set_role(thread, Role::idle);
        has_moved_ = true;
    }
}

/// A design that makes no time pass gets the machine's time steps only where rounds alone would give another result.
void Roles::keep_order_without_time() {
    std::vector<Thread> strobes;
    bool may_lag = false;
    bool has_primitives = false;
    for (const Thread& thread : hierarchy_.threads) {
        const Logic& logic = hierarchy_.logic(thread);
        if (std::ranges::any_of(logic.effects, &Effect::is_strobe)) strobes.push_back(thread);
        may_lag |= !logic.is_clocked && std::ranges::any_of(logic.writes, &Write::is_deferred);
        has_primitives |= hierarchy_.process(thread).is_primitive;
    }
    if (!strobes.empty() && has_later_rounds(hierarchy_, habits, flow()))
        for (const Thread& thread : strobes) move(thread);
    if ((may_lag && has_lagging_clock(hierarchy_, flow())) ||
        (has_primitives && !watched_primitives(hierarchy_, habits, flow(), early_).empty()))
        has_machine_ = lasts_ = true;
}

/// Without the machine's time steps, a latch follows a clock only after the flops have read their data.
bool Roles::has_latched_clock() {
    std::vector<std::uint32_t> edges;
    for (const Thread& thread : hierarchy_.threads)
        for (const std::uint32_t own : habits[thread].edges) edges.push_back(flow_->node(thread, own));
    std::vector<bool> marks(hierarchy_.variables());
    flow_->mark_sources(std::move(edges), marks);
    return std::ranges::any_of(hierarchy_.threads, [&](const Thread& thread) {
        return flow_->is_combinational(thread) &&
               std::ranges::any_of(hierarchy_.logic(thread).writes, [&](const Write& write) {
                   return !write.is_deferred && write.written != always &&
                          marks[flow_->node(thread, write.bits.variable)];
               });
    });
}

/// Logic runs a block with a list of levels whenever the design has settled, and at the start. It prints a strobe one
/// round after the clock, which need not be the last.
bool Roles::needs_order(const Thread& thread) {
    const Habits& own = habits[thread];
    const Logic& logic = hierarchy_.logic(thread);
    if (std::ranges::any_of(logic.effects, &Effect::is_strobe)) return true;
    if (hierarchy_.process(thread).kind != ProcessKind::always || logic.is_clocked) return false;
    if (own.prints && (!logic.events.empty() || logic.writes.empty())) return true;
    const auto is_own = [&](const Span& bits) {
        return own.written.contains(bits.variable) && !own.awaited.contains(bits.variable);
    };
    if (std::ranges::none_of(logic.unlisted, is_own)) return false;
    // It reads what it may have left. That is no matter if it never assigns those bits, or if nothing comes of them.
    const auto is_shared = [&](const Span& bits) {
        const auto writes_later = [&](std::uint32_t index) {
            const Thread& other = hierarchy_.threads[index];
            if (other == thread) return own.deferred.contains(bits.variable);
            return hierarchy_.role(other) != Role::compiled || hierarchy_.process(other).kind > ProcessKind::initial;
        };
        return is_own(bits) && std::ranges::any_of(flow_->writers(flow_->node(thread, bits.variable)), writes_later);
    };
    return std::ranges::any_of(logic.unlisted, is_shared) || std::ranges::any_of(logic.writes, [&](const Write& write) {
               return write.is_carried && (!logic.effects.empty() || is_read_by_others(thread, write.bits));
           });
}

bool Roles::is_read_by_others(const Thread& thread, const Span& own) {
    const Span bits = hierarchy_.bound(thread.instance, own);
    return hierarchy_.declaration(bits.variable).is_port ||
           std::ranges::any_of(flow_->readers(flow_->node(bits.variable)), [&](std::uint32_t index) {
               const Thread& other = hierarchy_.threads[index];
               if (other == thread) return false;
               const Module& module = hierarchy_.module(other);
               const auto may_overlap = [&](const Place& place) {
                   if (place.root != Place::Root::variable || place.index >= module.variables.size() ||
                       hierarchy_.bound(other.instance, place.index) != bits.variable)
                       return false;
                   const std::optional<Span> read = fixed_span(module, place);
                   return !read || overlap(hierarchy_.bound(other.instance, *read), bits);
               };
               bool found = false;
               for_each_reached(module, habits.function(other), [&](std::uint32_t function) {
                   found |= std::ranges::any_of(module.functions[function].places, may_overlap);
               });
               return found;
           });
}

void Roles::move_writers(std::uint32_t node, const std::function<bool(const Thread&)>& applies) {
    for (const std::uint32_t index : flow_->writers(node))
        if (const Thread& thread = hierarchy_.threads[index];
            hierarchy_.role(thread) == Role::compiled && applies(thread))
            move(thread);
}

bool Roles::is_all_combinational(std::uint32_t variable) const {
    std::uint64_t bits = 0;
    for (const std::uint32_t index : flow_->writers(flow_->node(variable))) {
        const Thread& thread = hierarchy_.threads[index];
        if (!flow_->is_combinational(thread) || !hierarchy_.logic(thread).unlisted.empty()) continue;
        for (const Write& write : hierarchy_.logic(thread).writes)
            if (hierarchy_.bound(thread.instance, write.bits.variable) == variable && write.written == always)
                bits += write.bits.width;
    }
    return bits == hierarchy_.declaration(variable).shape.width();
}

/// The machine writes a register, and combinational logic has none.
void Roles::share(const Thread& thread, std::uint32_t variable) {
    const Variable& declared = hierarchy_.declaration(variable);
    if (declared.net != NetKind::none || is_shared_[variable] || is_private(variable) ||
        std::ranges::count(clocks, variable, &ClockGenerator::variable) != 0)
        return;
    const auto is_combinational = [&](const Thread& other) { return flow_->is_combinational(other); };
    if (std::ranges::any_of(flow_->writers(flow_->node(variable)),
                            [&](std::uint32_t index) { return is_combinational(hierarchy_.threads[index]); })) {
        if (declared.is_scratch) return void(private_.insert(variable));
        const bool is_instant =
            hierarchy_.process(thread).kind <= ProcessKind::initial && !habits[thread].lets_time_pass;
        if (is_instant && is_all_combinational(variable)) return;
        if (!is_instant || !hierarchy_.is_memory(variable)) move_writers(flow_->node(variable), is_combinational);
    }
    is_shared_[variable] = true;
}

void Roles::apply_rules() {
    is_shared_.assign(hierarchy_.variables(), false);
    private_.clear();
    std::vector<std::uint32_t> awaited;
    std::vector<std::uint32_t> raced; // Wanted as they are between the blocking and the nonblocking assignments.
    if (is_timed()) raced = read_by_closing_latches(hierarchy_, habits, *flow_);
    for (const Thread& thread : hierarchy_.threads) {
        const Habits& own = habits[thread];
        if (hierarchy_.role(thread) == Role::compiled) {
            // A testbench's firmware is to change its image, and not what is compiled.
            if ((is_timed() && needs_order(thread)) || (own.loads_files && (has_machine_ || is_timed())) ||
                (lasts_ && hierarchy_.process(thread).kind == ProcessKind::final) ||
                (own.prints_time && hierarchy_.design.time_format_varies))
                move(thread);
        }
        if (hierarchy_.role(thread) != Role::machine) continue;
        for (const std::uint32_t each : own.written) share(thread, hierarchy_.bound(thread.instance, each));
        for (const std::uint32_t each : own.overridden) {
            const std::uint32_t variable = hierarchy_.bound(thread.instance, each);
            if (hierarchy_.is_memory(variable)) {
                hierarchy_.rule_out_memory(variable);
                has_moved_ = true;
            }
            // A released variable keeps its value, unless a continuous assignment gives it another at once.
            const auto is_continuous = [&](std::uint32_t index) {
                const Thread& other = hierarchy_.threads[index];
                return flow_->is_combinational(other) && hierarchy_.process(other).kind == ProcessKind::continuous;
            };
            const bool is_input = !has_vpi(hierarchy_.design) && hierarchy_.declaration(variable).is_port &&
                                  hierarchy_.owner(variable) == Hierarchy::top;
            if (!is_input && std::ranges::none_of(flow_->writers(flow_->node(variable)), is_continuous))
                share(thread, variable);
        }
        for (const std::uint32_t each : own.awaited) {
            awaited.push_back(flow_->node(thread, each));
            if (hierarchy_.is_memory(hierarchy_.bound(thread.instance, each)))
                move_writers(awaited.back(), [&](const Thread& other) { return hierarchy_.usage(other).is_clocked; });
        }
        for (const std::uint32_t each : own.yields&& own.lets_time_pass ? own.read : own.awaited)
            raced.push_back(flow_->node(thread, each));
        std::ranges::copy(read_after_zero_delays(hierarchy_, habits, *flow_, thread), std::back_inserter(raced));
    }
    std::vector<bool> marks(hierarchy_.variables());
    for (const std::uint32_t node : flow_->mark_sources(std::move(raced), marks)) {
        move_writers(node, [&](const Thread& other) {
            return hierarchy_.usage(other).is_clocked &&
                   std::ranges::any_of(hierarchy_.usage(other).blocking, [&](std::uint32_t own) {
                       return flow_->node(other, own) == node && !hierarchy_.module(other).variables[own].is_scratch;
                   });
        });
    }
    marks.assign(marks.size(), false);
    flow_->mark_sources(std::move(awaited), marks);
    if (has_machine_) keep_order_at_time_zero(marks);
}

/// Only registers keep their values from before a time step, once the machine has assigned them.
void Roles::rule_out_sampled_memories() {
    constexpr std::uint64_t most_elements = 4096;
    std::map<std::uint32_t, Origin> stored;
    for (const Thread& thread : hierarchy_.threads) {
        if (hierarchy_.role(thread) != Role::machine) continue;
        for (const std::uint32_t own : habits[thread].stored_later)
            if (const std::uint32_t variable = hierarchy_.bound(thread.instance, own); hierarchy_.is_memory(variable))
                stored.emplace(variable, hierarchy_.process(thread).origin);
    }
    std::map<const Module*, std::set<std::uint32_t>> sampled;
    for (std::uint32_t instance = 0; !stored.empty() && instance < hierarchy_.instances.size(); ++instance) {
        const auto [entry, added] = sampled.try_emplace(hierarchy_.instances[instance].module);
        if (added) entry->second = variables_sampled(*entry->first);
        for (const std::uint32_t own : entry->second) {
            const auto writer = stored.extract(hierarchy_.bound(instance, own));
            if (!writer) continue;
            const Variable& array = hierarchy_.declaration(writer.key());
            if (array.shape.elements() <= most_elements && array.shape.width() <= max_net_width) {
                hierarchy_.rule_out_memory(writer.key());
                has_moved_ = true;
            } else {
                diagnostics_.error(writer.mapped(),
                                   std::format("'{}' is too large to be both sampled and assigned here with `=`; use "
                                               "`<=`, or sample a wire that reads it",
                                               array.name));
            }
        }
    }
}

/// The compilation runs its share of time zero before the machine starts, so that must have no dealings with the rest.
void Roles::keep_order_at_time_zero(const std::vector<bool>& is_awaited) {
    for (const Thread& thread : hierarchy_.threads) {
        const ProcessKind kind = hierarchy_.process(thread).kind;
        if (kind > ProcessKind::initial || hierarchy_.role(thread) != Role::compiled) continue;
        const Habits& own = habits[thread];
        const auto has_writer = [&](std::uint32_t each, const auto& such) {
            return std::ranges::any_of(flow_->writers(flow_->node(thread, each)),
                                       [&](std::uint32_t index) { return such(hierarchy_.threads[index]); });
        };
        const auto comes_first = [&](const Thread& other) {
            return hierarchy_.role(other) == Role::machine && hierarchy_.process(other).kind <= kind;
        };
        const auto is_unsettled = [&](std::uint32_t each) {
            if (hierarchy_.module(thread).variables[each].is_scratch && own.written.contains(each)) return false;
            return has_writer(each, comes_first) ||
                   (kind == ProcessKind::initial && has_writer(each, [&](const Thread& other) {
                        return hierarchy_.role(other) == Role::machine || flow_->is_combinational(other);
                    }));
        };
        const auto is_noticed = [&](std::uint32_t each) {
            const std::uint32_t variable = hierarchy_.bound(thread.instance, each);
            if (hierarchy_.declaration(variable).is_scratch ||
                std::ranges::count(clocks, variable, &ClockGenerator::variable) != 0)
                return false;
            return is_awaited[flow_->node(variable)] || has_writer(each, comes_first) ||
                   (lasts_ && own.deferred.contains(each));
        };
        if (std::ranges::any_of(own.read, is_unsettled) ||
            (kind == ProcessKind::initial &&
             (own.has_effects || own.yields || std::ranges::any_of(own.written, is_noticed))))
            move(thread);
    }
}

bool Roles::is_changed_by_logic(std::uint32_t variable) const {
    return !is_shared(variable) || std::ranges::any_of(flow_->writers(flow_->node(variable)), [&](std::uint32_t index) {
        const Thread& thread = hierarchy_.threads[index];
        return hierarchy_.role(thread) == Role::compiled && hierarchy_.process(thread).kind > ProcessKind::initial;
    });
}

} // namespace replay::process
