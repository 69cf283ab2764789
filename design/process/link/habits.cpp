#include "design/process/link/habits.hpp"

#include <algorithm>
#include <numeric>

namespace replay::process {
namespace {

std::optional<std::uint32_t> callee_of(const Function& function, const Instruction& instruction) {
    if (instruction.code == Code::call || instruction.code == Code::fork)
        return function.calls[instruction.index].function;
    return instruction.code == Code::strobe ? std::optional(instruction.index) : std::nullopt;
}

/// Calls `visit(place, whether it may be written)`.
template <typename Visit>
void for_each_access(const Function& function, const Instruction& instruction, const Visit& visit) {
    const auto access = [&](std::uint32_t place, bool writes) { visit(function.places[place], writes); };
    switch (instruction.code) {
    case Code::load:
    case Code::sample: return access(instruction.index, false);
    case Code::store:
    case Code::defer:
    case Code::clear: return access(instruction.index, true);
    case Code::load_file: return access(function.files[instruction.index].place, true);
    case Code::address: access(instruction.index, false); return access(instruction.index, instruction.is_signed);
    case Code::call:
    case Code::fork:
        for (const std::uint32_t place : function.calls[instruction.index].references) access(place, false);
        return;
    default: return;
    }
}

void add_reads(const Function& function, ValueId first, ValueId end, std::set<std::uint32_t>& read) {
    for (ValueId id = first; id < end; ++id)
        for_each_access(function, function.instructions[id], [&](const Place& place, bool writes) {
            if (!writes && place.root == Place::Root::variable) read.insert(place.index);
        });
}

std::uint64_t grid_of(const Module& module, const Function& function, ValueId delay) {
    const Instruction& instruction = function.instructions[delay];
    if (instruction.code == Code::operate && instruction.op == Op::multiply) delay = instruction.operands[1];
    return module.femtoseconds(fixed_delay(module, function, delay)).value_or(module.delay_unit);
}

class Scan {
public:
    Scan(Habits& habits, const Module& module, const Function& function, bool is_root)
        : habits_(habits), module_(module), function_(function), is_root_(is_root), is_at_once_(is_root) {}

    void run() {
        const BlockId first_repeated = first_in_loop();
        for (BlockId block = 0; block < function_.blocks.size(); ++block) {
            is_only_at_zero_ &= is_at_once_ && block < first_repeated;
            for (ValueId id = start_of(function_, block); id < function_.blocks[block].end; ++id)
                instruction(function_.instructions[id]);
            exit(block);
        }
        check_order();
    }

private:
    BlockId first_in_loop() const {
        BlockId first = function_.blocks.back().exit.kind == Exit::Kind::again ? 0 : UINT32_MAX;
        for (BlockId block = 0; block < function_.blocks.size(); ++block)
            for (const BlockId target : function_.blocks[block].exit.targets)
                if (target <= block) first = std::min(first, target);
        return first;
    }

    void note_levels(const Place& place, const Instruction* by) {
        const bool assigns = by != nullptr && (by->code == Code::store || by->code == Code::defer);
        if (assigns && is_only_at_zero_ && by->operands.size() == 1) return;
        const Instruction* value = assigns ? &function_.instructions[by->operands[0]] : nullptr;
        const Constant* known =
            assigns && value->code == Code::constant && module_.variables[place.index].shape.width() == 1
                ? &module_.constants[value->index]
                : nullptr;
        for (const bool level : {false, true})
            if (known == nullptr || known->z.width() != 0 || known->value.bit(0) == level)
                habits_.later_levels.emplace(place.index, level);
    }

    void note_written(const Place& place, const Instruction* by = nullptr) {
        if (place.root != Place::Root::variable) return;
        note_levels(place, by);
        habits_.written.insert(place.index);
        if (by == nullptr || (by->code != Code::store && by->code != Code::defer))
            habits_.written_indirectly.insert(place.index);
        if (is_at_once_) habits_.written_at_once.insert(place.index);
    }

    void instruction(const Instruction& instruction) {
        for_each_access(function_, instruction, [&](const Place& place, bool writes) {
            if (writes) note_written(place, &instruction);
            if (writes && !is_at_once_ && instruction.code != Code::defer && place.root == Place::Root::variable)
                habits_.stored_later.insert(place.index);
            if (!writes && place.root == Place::Root::variable) habits_.read.insert(place.index);
        });
        const Code code = instruction.code;
        habits_.has_effects |= code >= Code::builtin || (code >= Code::print && code <= Code::load_file);
        is_only_at_zero_ &= code != Code::call;
        habits_.lets_time_pass |= code >= Code::fork;
        habits_.yields |= code == Code::strobe;
        habits_.loads_files |= code == Code::load_file;
        if (code == Code::constant)
            habits_.mentions_z |= module_.constants[instruction.index].z.width() != 0 && instruction.is_stored;
        if (code == Code::match && static_cast<Match>(instruction.index) == Match::identical)
            for (const ValueId id : instruction.operands)
                habits_.mentions_z |= function_.instructions[id].code == Code::constant &&
                                      module_.constants[function_.instructions[id].index].z.width() != 0;
        if (code == Code::print || code == Code::format) message(module_.messages[instruction.index]);
        if (code == Code::force || code == Code::release)
            habits_.overridden.insert(function_.places[function_.overrides[instruction.index].place].index);
        if (code == Code::call || code == Code::fork) call(function_.calls[instruction.index]);
        if (code == Code::defer) defer(instruction);
    }

    void message(const Message& message) {
        habits_.prints |= message.kind == Message::Kind::print && message.ending != Ending::failure;
        habits_.prints_time |= std::ranges::count(message.parts, MessagePart::Kind::time, &MessagePart::kind) != 0;
    }

    void call(const Call& call) {
        for (std::uint32_t i = 0; i < call.references.size(); ++i) {
            const Place& place = function_.places[call.references[i]];
            if (place.root != Place::Root::variable) continue;
            habits_.lent.insert(place.index);
            if (writes_reference(module_, call.function, i)) note_written(place);
        }
    }

    std::uint64_t delay_of(const Instruction& assignment) const {
        if (assignment.operands.size() < 2) return 0;
        return module_.femtoseconds(fixed_delay(module_, function_, assignment.operands[1])).value_or(UINT64_MAX);
    }

    void defer(const Instruction& instruction) {
        const Place& place = function_.places[instruction.index];
        if (place.root == Place::Root::variable) habits_.deferred.insert(place.index);
        const std::uint64_t delay = delay_of(instruction);
        if (delay == 0) return;
        habits_.lets_time_pass = true;
        habits_.assignment_grid =
            std::gcd(habits_.assignment_grid, grid_of(module_, function_, instruction.operands[1]));
        habits_.has_awkward_delays |= delay == UINT64_MAX || place.root != Place::Root::variable || !is_root_;
        habits_.delays[place.index] = std::max(habits_.delays[place.index], delay);
    }

    /// Looks for a nonblocking assignment that can follow one to the same variable with a longer delay.
    void check_order() {
        if (habits_.delays.empty()) return;
        habits_.has_awkward_delays |=
            !is_root_ && std::ranges::any_of(function_.instructions,
                                             [](const Instruction& each) { return each.code == Code::defer; });
        std::map<std::uint32_t, std::vector<std::pair<ValueId, std::uint64_t>>> assignments;
        for (ValueId id = 0; id < function_.instructions.size(); ++id)
            if (const Instruction& each = function_.instructions[id]; each.code == Code::defer)
                assignments[function_.places[each.index].index].emplace_back(id, delay_of(each));
        for (const auto& [variable, all] : assignments) {
            const auto [least, most] = std::ranges::minmax(all, {}, &std::pair<ValueId, std::uint64_t>::second);
            for (std::size_t i = 0; least.second != most.second && i < all.size(); ++i) {
                if (all[i].second == least.second) continue;
                const std::vector<bool> later = blocks_after(block_of(all[i].first));
                for (const auto& [id, delay] : all)
                    habits_.has_awkward_delays |=
                        delay < all[i].second &&
                        (later[block_of(id)] || (block_of(id) == block_of(all[i].first) && id > all[i].first));
            }
        }
    }

    BlockId block_of(ValueId id) const {
        return static_cast<BlockId>(std::ranges::upper_bound(function_.blocks, id, {}, &Block::end) -
                                    function_.blocks.begin());
    }

    std::vector<bool> blocks_after(BlockId first) const {
        std::vector<bool> reached(function_.blocks.size());
        for (std::vector<BlockId> pending{first}; !pending.empty();) {
            const BlockId block = pending.back();
            pending.pop_back();
            for (const BlockId target : function_.blocks[block].exit.targets)
                if (!reached[target]) reached[pending.emplace_back(target)] = true;
        }
        return reached;
    }

    void exit(BlockId block) {
        const Exit& exit = function_.blocks[block].exit;
        if (!exit.suspends()) return;
        const bool is_delay = exit.kind == Exit::Kind::delay;
        if (exit.kind == Exit::Kind::yield || (is_delay && fixed_delay(module_, function_, exit.operands[0]) == 0U)) {
            habits_.yields = true;
            habits_.has_later_zero_delay |= is_delay && !is_at_once_;
            return;
        }
        habits_.lets_time_pass = true;
        is_at_once_ = false;
        if (is_delay) habits_.grid = std::gcd(habits_.grid, grid_of(module_, function_, exit.operands[0]));
        if (exit.kind != Exit::Kind::wait && exit.kind != Exit::Kind::until) return;
        const bool is_implicit = exit.kind == Exit::Kind::wait && exit.events.empty();
        const ValueId first = start_of(function_, exit.first.value_or(block));
        const auto end =
            is_implicit ? static_cast<ValueId>(function_.instructions.size()) : function_.blocks[block].end;
        const bool has_edge =
            std::ranges::any_of(exit.events, [](const Event& each) { return each.edge != Edge::change; });
        for (const std::uint32_t variable : variables_read(module_, function_, first, end)) {
            habits_.awaited.insert(variable);
            if (has_edge) habits_.edges.insert(variable);
        }
        for (ValueId id = first; id < end; ++id)
            for_each_access(function_, function_.instructions[id], [&](const Place& place, bool) {
                habits_.awaits_references |= place.root == Place::Root::reference;
            });
    }

    Habits& habits_;
    const Module& module_;
    const Function& function_;
    bool is_root_;
    bool is_at_once_;
    bool is_only_at_zero_ = true;
};

} // namespace

std::set<std::uint32_t> variables_sampled(const Module& module) {
    std::set<const Function*> strobes;
    for (const Function& function : module.functions)
        for (const Instruction& each : function.instructions)
            if (each.code == Code::strobe) strobes.insert(&module.functions[each.index]);
    std::set<std::uint32_t> sampled;
    for (const Function& function : module.functions)
        for (const Instruction& each : function.instructions)
            if (each.code == Code::sample && function.places[each.index].root == Place::Root::variable &&
                !strobes.contains(&function))
                sampled.insert(function.places[each.index].index);
    return sampled;
}

bool writes_reference(const Module& module, std::uint32_t index, std::uint32_t reference, int depth) {
    constexpr int deepest = 6;
    const Function& function = module.functions[index];
    const auto is_it = [&](const Place& place) {
        return place.root == Place::Root::reference && place.index == reference;
    };
    bool writes = depth == deepest;
    for (const Instruction& instruction : function.instructions)
        for_each_access(function, instruction, [&](const Place& place, bool may) { writes |= may && is_it(place); });
    for (const Call& call : function.calls)
        for (std::uint32_t i = 0; !writes && i < call.references.size(); ++i)
            writes =
                is_it(function.places[call.references[i]]) && writes_reference(module, call.function, i, depth + 1);
    return writes;
}

void for_each_reached(const Module& module, std::uint32_t function, const std::function<void(std::uint32_t)>& visit) {
    std::set<std::uint32_t> seen{function};
    for (std::vector<std::uint32_t> pending{function}; !pending.empty();) {
        const std::uint32_t index = pending.back();
        pending.pop_back();
        visit(index);
        for (const Instruction& instruction : module.functions[index].instructions)
            if (const auto callee = callee_of(module.functions[index], instruction);
                callee && seen.insert(*callee).second)
                pending.push_back(*callee);
    }
}

std::set<std::uint32_t> variables_read(const Module& module, const Function& function, ValueId first, ValueId end) {
    std::set<std::uint32_t> read;
    add_reads(function, first, end, read);
    for (ValueId id = first; id < end; ++id) {
        if (const auto callee = callee_of(function, function.instructions[id]))
            for_each_reached(module, *callee, [&](std::uint32_t index) {
                const Function& code = module.functions[index];
                add_reads(code, 0, static_cast<ValueId>(code.instructions.size()), read);
            });
    }
    // A function's own variables change whenever anything calls it.
    std::erase_if(read, [&](std::uint32_t variable) {
        const auto is_direct = [&] {
            std::set<std::uint32_t> direct;
            add_reads(function, first, end, direct);
            return direct.contains(variable);
        };
        return module.variables[variable].in_subroutine && !is_direct();
    });
    return read;
}

Habits::Habits(const Module& module, const Process& process, std::uint32_t function) {
    for_each_reached(module, function, [&](std::uint32_t index) {
        Scan(*this, module, module.functions[index], index == function).run();
    });
    if (awaits_references) awaited.insert(lent.begin(), lent.end());
    const bool repeats_itself =
        process.kind == Process::Kind::combinational || process.kind == Process::Kind::continuous;
    if (repeats_itself && function == process.function) {
        const Function& code = module.functions[function];
        awaited = variables_read(module, code, 0, static_cast<ValueId>(code.instructions.size()));
    }
    if (process.timed && function == process.function) {
        assignment_grid = 1;
        const std::optional<std::uint64_t> longest = module.femtoseconds(process.longest_delay);
        has_awkward_delays = !longest;
        for (const std::uint32_t variable : written) delays[variable] = longest.value_or(UINT64_MAX);
    }
}

} // namespace replay::process
