// The exits of blocks.
//
// A wait for the edges of whole variables needs only their watches. Any other wakes whenever something that it reads
// has changed, works its events out again, and compares them with what they were.
#include "design/process/compile/function_compiler.hpp"

#include "design/process/link/zero_delays.hpp"

#include <algorithm>

namespace replay::process {

FunctionCompiler::Slot FunctionCompiler::ticks_of(ValueId delay) {
    const std::uint64_t tick = bindings_.terms.builder().netlist().tick_femtoseconds;
    const Slot given = values_[delay].bits;
    if (tick == module_.delay_unit) return given;
    if (tick > module_.delay_unit) return apply(Op::divide, given, number(64, tick / module_.delay_unit));
    const std::uint64_t factor = module_.delay_unit / tick;
    const Slot most = number(64, UINT64_MAX / factor);
    const Slot fits = apply(Op::less, given, most);
    const Slot count = temporary(64);
    emit(Op::choose, 64, count.at, fits.at, given.at, most.at);
    return apply(Op::multiply, count, number(64, factor));
}

/// See held_values.hpp.
void FunctionCompiler::delay(BlockId block) {
    const Process* process = unit_.process ? &module_.processes[*unit_.process] : nullptr;
    if (!zero_delays_)
        zero_delays_ =
            zero_delays(module_, unit_.function, process != nullptr && process->kind == Process::Kind::initial);
    const Slot ticks = ticks_of(function_.blocks[block].exit.operands[0]);
    emit(Op::delay, 64, 0, ticks.at);
    if (!zero_delays_->contains(block) || !bindings_.roles.lasts() ||
        std::ranges::any_of(module_.processes, &Process::in_program))
        return;
    const Label done = label();
    jump(done, Op::jump_if, apply(Op::any, ticks));
    const auto [inactive, resuming] = bindings_.zero_delay_flags();
    const Slot high = number(1, 1);
    const Slot low = number(1, 0);
    emit(Op::settle, 0);
    for (const std::uint32_t flag : {inactive, resuming}) emit(Op::store, 1, 0, flag, high.at);
    emit(Op::settle, 0);
    emit(Op::store, 1, 0, resuming, low.at);
    defer_flag(inactive, low);
    place(done);
}

void FunctionCompiler::leave(BlockId block) {
    const Exit& exit = function_.blocks[block].exit;
    switch (exit.kind) {
    case Exit::Kind::branch:
        if (exit.operands.size() == 1 && exit.targets[0] == block + 1)
            return jump(Label{exit.targets[1]}, Op::jump_unless, values_[exit.operands[0]].bits);
        for (std::size_t i = 0; i < exit.operands.size(); ++i)
            jump(Label{exit.targets[i]}, Op::jump_if, values_[exit.operands[i]].bits);
        break;
    case Exit::Kind::wait:
    case Exit::Kind::until:
        wait(block);
        if (block == 0) note_busy(true);
        break;
    case Exit::Kind::delay: delay(block); break;
    case Exit::Kind::join: emit(Op::join, 0, 0, exit.number.value_or(machine::none)); break;
    case Exit::Kind::yield: emit(Op::yield, 0, 0, exit.number.value_or(0)); break;
    default: return end(exit);
    }
    if (exit.targets.back() != block + 1) jump(Label{exit.targets.back()});
}

void FunctionCompiler::end(const Exit& exit) {
    const Process* process = unit_.process ? &module_.processes[*unit_.process] : nullptr;
    if (process != nullptr) origin_ = process->origin;
    if (exit.kind == Exit::Kind::stop) {
        // The initial blocks are to find the nets as the initial values make them.
        if (process != nullptr && process->kind == Process::Kind::initializer) emit(Op::settle, 0);
        return emit_with(Op::give, {}, 0, {});
    }
    const bool has_wait =
        std::ranges::any_of(function_.blocks, [](const Block& block) { return block.exit.suspends(); });
    if (process != nullptr && !has_wait &&
        (process->kind != Process::Kind::always || !bindings_.roles.habits[thread()].lets_time_pass)) {
        watch_reads(0, static_cast<ValueId>(function_.instructions.size()));
        emit(Op::wait, 0);
    }
    note_busy(false);
    jump(Label{0});
}

const ThreadGuard* FunctionCompiler::guard() const {
    if (!unit_.process) return nullptr;
    const std::optional<ThreadGuard>& found = hierarchy_.logic(thread()).guard;
    return found ? &*found : nullptr;
}

/// Setting it defers too, since the `<=` that ended the turn before may still be pending.
void FunctionCompiler::note_busy(bool is_busy) {
    if (guard() == nullptr || !guard()->busy) return;
    const Term state = bindings_.state.stamper.value(unit_.instance, guard()->busy);
    const std::uint32_t flag = bindings_.of_register(bindings_.terms.cell(state).index);
    const Slot value = number(1, is_busy ? 1 : 0);
    if (is_busy) emit(Op::store, 1, 0, flag, value.at);
    defer_flag(flag, value);
}

void FunctionCompiler::defer_flag(std::uint32_t flag, const Slot& value) {
    const Slot found = temporary(place_bits);
    emit(Op::variable_place, 0, found.at, flag);
    emit(Op::defer, 1, 0, found.at, value.at, machine::none);
}

void FunctionCompiler::watch_reads(ValueId first, ValueId end) {
    for (const std::uint32_t own : variables_read(module_, function_, first, end)) {
        watch(bindings_.watch(bound(own), machine::Edge::change));
        if (unit_.carries_z && !hierarchy_.is_memory(bound(own)))
            watch(bindings_.watch(bound(own), machine::Edge::change, Rail::z));
    }
    std::set<std::pair<Place::Root, std::uint32_t>> seen;
    for (ValueId id = first; id < end; ++id) {
        if (source(id).code != Code::load && source(id).code != Code::address) continue;
        const Place& place = function_.places[source(id).index];
        const bool is_shared =
            place.root == Place::Root::reference || (place.root == Place::Root::local && locals_[place.index].box);
        if (!is_shared || !seen.emplace(place.root, place.index).second) continue;
        processes_.watches_boxes = true;
        emit(Op::watch_place, 0, 0, locate({place.root, place.index}, Rail::bits, Access::read)->at);
    }
}

/// False, having written nothing, unless each event is one of a whole variable.
bool FunctionCompiler::wait_directly(BlockId block, Label done) {
    const Exit& exit = function_.blocks[block].exit;
    std::vector<std::uint32_t> variables;
    for (const Event& event : exit.events) {
        const Instruction* value = &source(event.value);
        if (value->code == Code::resize && event.edge != Edge::change) value = &source(value->operands[0]);
        if (value->code != Code::load && value->code != Code::sample) return false;
        const Place& place = function_.places[value->index];
        if (place.root != Place::Root::variable || !place.steps.empty() || module_.variables[place.index].has_handles)
            return false;
        if (event.enable && (!exit.summary || bindings_.is_own(bound(place.index)))) return false;
        variables.push_back(bound(place.index));
    }
    const std::optional<std::uint32_t> gate = exit.summary ? std::optional(bound(*exit.summary)) : std::nullopt;
    const auto wait_once = [&] {
        for (std::size_t i = 0; i < variables.size(); ++i) {
            const auto edge = static_cast<machine::Edge>(exit.events[i].edge);
            if (block == 0 && guard() != nullptr && guard()->event == i) {
                Stamper& stamper = bindings_.state.stamper;
                const Term clock = stamper.read({variables[i], 0, 1}, Rail::bits);
                watch(bindings_.sense(clock, edge, stamper.value(unit_.instance, guard()->gate)));
                continue;
            }
            watch(bindings_.watch(variables[i], edge, Rail::bits, gate));
            if (unit_.carries_z && edge == machine::Edge::change && !hierarchy_.is_memory(variables[i]))
                watch(bindings_.watch(variables[i], edge, Rail::z));
        }
        emit(Op::wait, 0);
    };
    wait_once();
    if (exit.operands.empty()) return true;

    const Slot count = values_[exit.operands[0]].bits;
    const bool is_one_edge = variables.size() == 1 && exit.events[0].edge != Edge::change && !gate;
    const std::optional<std::uint64_t> period = is_one_edge ? bindings_.period_of(variables[0]) : std::nullopt;
    const Slot left = apply(Op::subtract, count, number(64, 1));
    const Label again = label();
    place(again);
    jump(done, Op::jump_unless, apply(Op::any, left));
    if (period) {
        // A timer comes before the clock's edge of the same time.
        const Slot most = number(64, UINT64_MAX / *period);
        const Slot fits = apply(Op::less, left, most);
        const Slot cycles = temporary(64);
        emit(Op::choose, 64, cycles.at, fits.at, left.at, most.at);
        emit(Op::delay, 64, 0, apply(Op::multiply, cycles, number(64, *period)).at);
    }
    wait_once();
    if (period) return true;
    copy(left, apply(Op::subtract, left, number(64, 1)));
    jump(again);
    return true;
}

void FunctionCompiler::wait(BlockId block) {
    const Exit& exit = function_.blocks[block].exit;
    const auto [recheck, has_waited] = rechecks_.at(exit.first.value_or(block));
    const ValueId first = start_of(function_, exit.first.value_or(block));
    const ValueId end = function_.blocks[block].end;
    const Label done = label();
    if (block == 0 && unit_.process)
        for (const std::uint32_t number : bindings_.first_watches(thread())) watch(number);
    if (exit.kind == Exit::Kind::until) {
        jump(done, Op::jump_if, values_[exit.operands[0]].bits);
        const auto is_logic = [&](std::uint32_t own) {
            return !bindings_.roles.is_shared(bound(own)) && !bindings_.is_own(bound(own));
        };
        if (exit.summary && is_logic(*exit.summary) &&
            std::ranges::all_of(variables_read(module_, function_, first, end), is_logic))
            watch(bindings_.watch(bound(*exit.summary), machine::Edge::rising));
        else
            watch_reads(first, end);
        emit(Op::wait, 0);
        jump(recheck);
        return place(done);
    }
    if (!exit.operands.empty()) jump(done, Op::jump_unless, apply(Op::any, values_[exit.operands[0]].bits));
    if (exit.events.empty()) {
        watch_reads(first, static_cast<ValueId>(function_.instructions.size()));
        emit(Op::wait, 0);
        return place(done);
    }
    if (wait_directly(block, done)) return place(done);

    // These outlast the instructions that work the events out, so they get words that nothing else has.
    const auto lasting = [&](std::uint32_t width) {
        return Slot{std::exchange(frame_words_, frame_words_ + static_cast<std::uint32_t>(words_for(width))), width};
    };
    std::vector<Slot> before;
    for (const Event& event : exit.events) before.push_back(lasting(values_[event.value].bits.width));
    const Slot left = lasting(64);
    const Label check = label();
    const Label happened = label();
    const Label sleep = label();
    jump(check, Op::jump_if, has_waited);
    copy(left, exit.operands.empty() ? number(64, 1) : values_[exit.operands[0]].bits);
    jump(sleep);
    place(check);
    for (std::size_t i = 0; i < before.size(); ++i) {
        const Event& event = exit.events[i];
        const Slot now = values_[event.value].bits;
        Slot is_it = event.edge == Edge::change   ? apply(Op::bit_not, apply(Op::equal, before[i], now))
                     : event.edge == Edge::rising ? apply(Op::less, before[i], now)
                                                  : apply(Op::less, now, before[i]);
        if (event.enable) is_it = apply(Op::bit_and, is_it, values_[*event.enable].bits);
        jump(happened, Op::jump_if, is_it);
    }
    jump(sleep);
    place(happened);
    copy(left, apply(Op::subtract, left, number(64, 1)));
    jump(done, Op::jump_unless, apply(Op::any, left));
    place(sleep);
    for (std::size_t i = 0; i < before.size(); ++i) copy(before[i], values_[exit.events[i].value].bits);
    set(has_waited, Bits(1, 1));
    watch_reads(first, end);
    emit(Op::wait, 0);
    jump(recheck);
    place(done);
}

} // namespace replay::process
