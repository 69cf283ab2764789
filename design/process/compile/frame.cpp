// The frame, and the writing of single instructions.
#include "design/process/compile/function_compiler.hpp"
#include "design/process/link/messages.hpp"

#include <algorithm>

namespace replay::process {
namespace {

/// A larger local is in a box, so that frames stay small.
constexpr std::uint64_t most_local_bits = 64 * word_bits;

} // namespace

FunctionCompiler::FunctionCompiler(Units& units, const Unit& unit)
    : units_(units), unit_(unit), bindings_(units.bindings), hierarchy_(bindings_.hierarchy),
      processes_(bindings_.processes), module_(*hierarchy_.instances[unit.instance].module),
      function_(module_.functions[unit.function]), values_(function_.instructions.size()),
      labels_(function_.blocks.size()) {}

void FunctionCompiler::compile() {
    const std::uint32_t first = here();
    origin_ = unit_.process ? module_.processes[*unit_.process].origin : function_.blocks[0].exit.origin;
    find_lifetimes();
    lay_out_frame();
    const Process* process = unit_.process ? &module_.processes[*unit_.process] : nullptr;
    if (process != nullptr && bindings_.runs_at_time_zero(thread())) {
        emit(Op::yield, 0, 0, static_cast<std::uint32_t>(machine::Region::inactive));
        jump(Label{function_.blocks[0].exit.targets[0]});
    }
    std::size_t position = 0;
    for (BlockId block = 0; block < function_.blocks.size(); ++block) {
        place(Label{block});
        if (const auto recheck = rechecks_.find(block); recheck != rechecks_.end()) {
            set(recheck->second.second, Bits(1));
            place(recheck->second.first);
        }
        for (ValueId id = start_of(function_, block); id < function_.blocks[block].end; ++id) {
            origin_ = units_.diagnostics.at = source(id).origin;
            instruction(id);
            end_step(position++);
        }
        if (function_.blocks[block].exit.origin.line != 0) origin_ = function_.blocks[block].exit.origin;
        leave(block);
        end_step(position++);
    }
    for (const std::uint32_t pc : jumps_) processes_.code[pc].b = labels_[processes_.code[pc].b];
    for (const NamedScope& scope : function_.scopes)
        units_.scopes.emplace(scope_of(hierarchy_, unit_.instance, module_.messages[scope.message]),
                              machine::Scope{labels_[scope.first], labels_[scope.end]});
    processes_.functions.push_back({first, frame_words_});
}

/// A value that is made before a loop and used in it is needed until that loop ends.
void FunctionCompiler::find_lifetimes() {
    std::vector<std::size_t> made(values_.size());
    std::vector<std::size_t> last(values_.size());
    std::vector<std::size_t> starts;
    std::vector<std::pair<std::size_t, std::size_t>> loops; // By rising end.
    std::size_t position = 0;
    const auto use_place = [&](std::uint32_t place) {
        for (const Step& step : function_.places[place].steps)
            if (step.index) last[*step.index] = position;
    };
    for (BlockId block = 0; block < function_.blocks.size(); ++block, ++position) {
        starts.push_back(position);
        for (ValueId id = start_of(function_, block); id < function_.blocks[block].end; ++id, ++position) {
            const Instruction& each = source(id);
            made[id] = last[id] = position;
            for (const ValueId used : each.operands) last[used] = position;
            if ((each.code >= Code::load && each.code <= Code::select) || each.code == Code::address)
                use_place(each.index);
            if (each.code == Code::load_file) use_place(function_.files[each.index].place);
            if (each.code == Code::call || each.code == Code::fork)
                std::ranges::for_each(function_.calls[each.index].references, use_place);
        }
        const Exit& exit = function_.blocks[block].exit;
        for (const ValueId used : exit.operands) last[used] = position;
        for (const Event& event : exit.events) last[event.value] = last[event.enable.value_or(event.value)] = position;
        for (const BlockId target : exit.targets)
            if (target <= block) loops.emplace_back(starts[target], position);
        if (exit.kind == Exit::Kind::wait || exit.kind == Exit::Kind::until)
            loops.emplace_back(starts[exit.first.value_or(block)], position);
    }
    last_used_.resize(position);
    for (ValueId id = 0; id < values_.size(); ++id) {
        const std::size_t used = last[id];
        auto loop = std::ranges::lower_bound(loops, used, {}, &std::pair<std::size_t, std::size_t>::second);
        for (; used > made[id] + 1 && loop != loops.end(); ++loop)
            if (loop->first > made[id] && loop->first <= used) last[id] = loop->second;
        if (used == made[id] + 1 && std::ranges::binary_search(starts, used)) last[id] = position - 1;
        last_used_[last[id]].push_back(id);
    }
}

void FunctionCompiler::end_step(std::size_t position) {
    for (const ValueId id : last_used_[position]) {
        release(values_[id].bits);
        if (values_[id].z) release(*values_[id].z);
    }
    for (const Slot& slot : std::exchange(temporaries_, {})) release(slot);
}

/// All that lasts as long as the frame.
void FunctionCompiler::lay_out_frame() {
    const auto with_twin = [&](std::uint32_t width) {
        return Held{allocate(width), unit_.carries_z ? std::optional(allocate(width)) : std::nullopt};
    };
    while (references_.size() < unit_.references) references_.push_back(allocate(place_bits));
    for (const std::uint32_t width : unit_.arguments) arguments_.push_back(with_twin(width));
    std::set<std::uint32_t> captured;
    std::size_t result_words = 0;
    for (const Instruction& each : function_.instructions) {
        if (each.code != Code::call && each.code != Code::fork) continue;
        const Call& call = function_.calls[each.index];
        for (const std::uint32_t place : call.references)
            if (function_.places[place].root == Place::Root::local) captured.insert(function_.places[place].index);
        for (const Instruction& inner : module_.functions[call.function].instructions) {
            std::size_t words = 0;
            for (std::size_t i = 0; inner.code == Code::give && i < inner.operands.size(); ++i)
                words += words_for(module_.functions[call.function].instructions[inner.operands[i]].width);
            result_words = std::max(result_words, unit_.carries_z ? 2 * words : words);
        }
    }
    results_ = allocate(static_cast<std::uint32_t>(result_words * word_bits));
    for (const Shape& shape : function_.locals) {
        const auto width = static_cast<std::uint32_t>(shape.width());
        if (width > most_local_bits || captured.contains(static_cast<std::uint32_t>(locals_.size())))
            renew(locals_.emplace_back(Local{.box = allocate(word_bits), .width = width}));
        else
            locals_.push_back({.value = with_twin(width), .width = width});
    }
    for (BlockId block = 0; block < function_.blocks.size(); ++block) {
        const Exit& exit = function_.blocks[block].exit;
        if (exit.kind == Exit::Kind::wait || exit.kind == Exit::Kind::until)
            rechecks_.try_emplace(exit.first.value_or(block), label(), allocate(1));
    }
}

FunctionCompiler::Slot FunctionCompiler::allocate(std::uint32_t width) {
    std::vector<std::uint32_t>& free = free_[words_for(width)];
    if (free.empty())
        return {std::exchange(frame_words_, frame_words_ + static_cast<std::uint32_t>(words_for(width))), width};
    const Slot slot{free.back(), width};
    free.pop_back();
    return slot;
}

void FunctionCompiler::emit(Op code, std::uint32_t width, std::uint32_t to, std::uint32_t a, std::uint32_t b,
                            std::uint32_t c) {
    processes_.code.push_back({code, width, to, a, b, c});
    processes_.origins.push_back(Hierarchy::placed(unit_.instance, origin_));
}

void FunctionCompiler::emit_with(Op code, const Slot& to, std::uint32_t number, std::span<const Slot> operands) {
    emit(code, to.width, to.at, number, static_cast<std::uint32_t>(processes_.operands.size()),
         static_cast<std::uint32_t>(operands.size()));
    processes_.operands.insert(processes_.operands.end(), operands.begin(), operands.end());
}

FunctionCompiler::Label FunctionCompiler::label() {
    labels_.push_back(0);
    return static_cast<Label>(labels_.size() - 1);
}

void FunctionCompiler::jump(Label target, Op code, const Slot& condition) {
    jumps_.push_back(here());
    emit(code, 1, 0, condition.at, static_cast<std::uint32_t>(target));
}

void FunctionCompiler::set(const Slot& to, const Bits& value) {
    const std::span<const Word> words = value.words();
    if (std::ranges::all_of(words.subspan(std::min<std::size_t>(words.size(), 2)), std::logical_not()))
        return emit(Op::number, to.width, to.at, static_cast<Word>(value.low64()),
                    static_cast<Word>(value.low64() >> word_bits));
    emit(Op::constant, to.width, to.at, static_cast<std::uint32_t>(processes_.constants.size()));
    processes_.constants.insert(processes_.constants.end(), words.begin(), words.end());
}

FunctionCompiler::Slot FunctionCompiler::constant(const Bits& value) {
    const Slot slot = temporary(value.width());
    set(slot, value);
    return slot;
}

void FunctionCompiler::copy(const Slot& to, const Slot& from, bool is_signed) {
    if (to.width == from.width) return emit(Op::copy, to.width, to.at, from.at);
    emit(is_signed && to.width > from.width ? Op::sign_extend : Op::extract, to.width, to.at, from.at, 0, from.width);
}

FunctionCompiler::Slot FunctionCompiler::resized(const Slot& from, std::uint32_t width, bool is_signed) {
    if (width == from.width) return from;
    const Slot to = temporary(width);
    copy(to, from, is_signed);
    return to;
}

FunctionCompiler::Slot FunctionCompiler::apply(Op code, const Slot& a, const Slot& b) {
    const Slot to = temporary(code >= Op::count_ones ? word_bits : code >= Op::equal ? 1 : a.width);
    operate(code, to, a, b);
    return to;
}

FunctionCompiler::Slot FunctionCompiler::builtin(machine::Builtin builtin, std::uint32_t width,
                                                 const std::vector<Slot>& operands) {
    const Slot to = temporary(width);
    emit_with(Op::builtin, to, static_cast<std::uint32_t>(builtin), operands);
    return to;
}

} // namespace replay::process
