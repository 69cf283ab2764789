// Places, and what reads and writes them.
#include "design/process/compile/function_compiler.hpp"

#include <algorithm>
#include <cstring>

namespace replay::process {
namespace {

/// Where the bits start that these steps select, if only constants within their bounds do.
std::optional<std::uint32_t> fixed_offset(std::span<const Step> steps) {
    std::uint64_t offset = 0;
    for (const Step& step : steps) {
        if (step.index || step.bias < 0 || step.bias + step.length > step.count) return {};
        offset +=
            static_cast<std::uint64_t>(step.ascending ? step.count - step.length - step.bias : step.bias) * step.stride;
    }
    return offset < UINT32_MAX ? std::optional(static_cast<std::uint32_t>(offset)) : std::nullopt;
}

/// It is quicker to fetch such a variable whole than to find a place in it.
bool is_plain(const Processes::Variable& variable) {
    return variable.count == 1 && variable.home != Processes::Variable::Home::memory && variable.width <= 4 * word_bits;
}

} // namespace

std::optional<std::uint32_t> FunctionCompiler::variable_of(const Place& place, Rail rail, Access access) {
    const std::uint32_t variable = bound(place.index);
    if (access == Access::write) return bindings_.to_write(variable, rail, thread());
    return access == Access::sample ? bindings_.to_sample(variable) : bindings_.to_read(variable, rail);
}

void FunctionCompiler::narrow(const Slot& place, std::span<const Step> steps, bool writes, bool lasts) {
    for (const Step& step : steps) {
        std::optional<Slot> index;
        if (step.index) index = values_[*step.index].bits;
        if (index && step.kind != Step::Kind::entry) {
            const Slot given = *index;
            index = resized(given, 64, step.is_signed);
            if (given.width >= 64) {
                // An index that does not fit is far out of bounds.
                const Slot fits = apply(Op::equal, resized(given, given.width + 1, step.is_signed),
                                        resized(*index, given.width + 1, true));
                const Slot far = number(64, INT64_MAX);
                const Slot low = std::exchange(*index, temporary(64));
                emit(Op::choose, 64, index->at, fits.at, low.at, far.at);
            }
        }
        if (step.kind != Step::Kind::fixed) {
            std::vector operands{place, index ? *index : number(64, static_cast<std::uint64_t>(step.bias))};
            operands.push_back(number(word_bits, step.stride));
            operands.push_back(number(1, writes ? 1 : 0));
            if (step.kind == Step::Kind::entry) operands.push_back(number(word_bits, step.key));
            if (step.kind == Step::Kind::element && lasts) operands.push_back(number(1, 1));
            copy(place, builtin(step.kind == Step::Kind::entry ? machine::Builtin::entry : machine::Builtin::element,
                                place_bits, operands));
            continue;
        }
        emit(Op::narrow, 0, place.at, index ? index->at : machine::none,
             static_cast<std::uint32_t>(processes_.constants.size()));
        const auto bias = static_cast<std::uint64_t>(step.bias);
        processes_.constants.insert(processes_.constants.end(),
                                    {static_cast<Word>(bias), static_cast<Word>(bias >> word_bits),
                                     static_cast<Word>(step.stride), static_cast<Word>(step.stride >> word_bits),
                                     step.count, step.length, Word{step.ascending}});
    }
}

void FunctionCompiler::select(const Slot& to, const Slot& from, std::span<const Step> steps) {
    if (const std::optional<std::uint32_t> offset = fixed_offset(steps))
        return emit(Op::extract, to.width, to.at, from.at, *offset, from.width);
    const Slot place = temporary(place_bits);
    emit(Op::frame_place, from.width, place.at, from.at);
    narrow(place, steps, false);
    emit(Op::read, to.width, to.at, place.at);
}

std::optional<FunctionCompiler::Slot> FunctionCompiler::locate(const Place& place, Rail rail, Access access,
                                                               bool lasts) {
    const auto is_indirect = [](const Step& step) { return step.kind != Step::Kind::fixed; };
    if (rail == Rail::z && (place.root == Place::Root::reference || std::ranges::any_of(place.steps, is_indirect)))
        return {};
    const Slot found = temporary(place_bits);
    if (place.root == Place::Root::reference) {
        copy(found, references_.at(place.index));
    } else if (place.root == Place::Root::variable) {
        const std::optional<std::uint32_t> number = variable_of(place, rail, access);
        if (!number) return {};
        emit(Op::variable_place, 0, found.at, *number);
    } else if (const Local& local = locals_[place.index]; local.box) {
        if (rail == Rail::z) return {};
        emit(Op::box_place, local.width, found.at, local.box->at);
    } else {
        if (rail == Rail::z && !local.value.z) return {};
        emit(Op::frame_place, local.width, found.at, (rail == Rail::z ? *local.value.z : local.value.bits).at);
    }
    narrow(found, place.steps, access == Access::write, lasts);
    return found;
}

/// False, having written nothing, unless the steps pick one element by an index that fits a word.
bool FunctionCompiler::load_element(std::uint32_t variable, std::span<const Step> steps, const Slot& to) {
    if (steps.size() != 1) return false;
    const Step& step = steps[0];
    const Processes::Variable& array = processes_.variables[variable];
    // Within these bounds, an index is in range with 32 bits if and only if it is with any number.
    if (step.kind != Step::Kind::fixed || !step.index || values_[*step.index].bits.width - 1 >= word_bits ||
        step.length != 1 || step.count != array.count || step.stride != array.width || to.width != array.width ||
        step.bias > 0 || step.count - step.bias > machine::counts_down)
        return false;
    const Slot index = values_[*step.index].bits;
    emit(Op::load_element, to.width, to.at, variable, (step.is_signed ? resized(index, word_bits, true) : index).at,
         static_cast<std::uint32_t>(-step.bias) | (step.ascending ? machine::counts_down : 0));
    return true;
}

/// False if it is a z that cannot be.
bool FunctionCompiler::load(const Place& place, Rail rail, Access access, const Slot& to) {
    const bool is_fixed = fixed_offset(place.steps).has_value();
    if (place.root == Place::Root::local && !locals_[place.index].box && is_fixed) {
        const Held& value = locals_[place.index].value;
        if (rail == Rail::z && !value.z) return false;
        const Slot from = rail == Rail::z ? *value.z : value.bits;
        place.steps.empty() ? copy(to, from) : select(to, from, place.steps);
        return true;
    }
    if (place.root == Place::Root::variable && is_fixed) {
        if (const std::optional<Bits> known =
                rail == Rail::bits ? bindings_.constant_value(bound(place.index)) : std::nullopt) {
            set(to, known->slice(*fixed_offset(place.steps), to.width));
            return true;
        }
        const std::optional<std::uint32_t> number = variable_of(place, rail, access);
        if (!number) return false;
        if (const Processes::Variable variable = processes_.variables[*number]; is_plain(variable)) {
            const Slot whole = variable.width == to.width ? to : temporary(variable.width);
            emit(Op::load, whole.width, whole.at, *number);
            if (variable.width != to.width) select(to, whole, place.steps);
            return true;
        }
    }
    if (place.root == Place::Root::variable && rail == Rail::bits)
        if (const auto number = variable_of(place, rail, access); number && load_element(*number, place.steps, to))
            return true;
    const std::optional<Slot> found = locate(place, rail, access);
    if (found) emit(Op::read, to.width, to.at, found->at);
    return found.has_value();
}

/// With a delay, which may be none, it is nonblocking.
void FunctionCompiler::store(const Place& place, Rail rail, const Slot& value, std::optional<std::uint32_t> delay) {
    const std::optional<std::uint32_t> offset = delay ? std::nullopt : fixed_offset(place.steps);
    if (offset && place.root == Place::Root::local && !locals_[place.index].box) {
        const Slot to = rail == Rail::z ? *locals_[place.index].value.z : locals_[place.index].value.bits;
        return to.width == value.width ? copy(to, value)
                                       : emit(Op::insert, value.width, to.at, value.at, *offset, to.width);
    }
    if (offset && place.root == Place::Root::variable) {
        const std::optional<std::uint32_t> number = variable_of(place, rail, Access::write);
        if (!number) return;
        if (is_plain(processes_.variables[*number]) && processes_.variables[*number].width == value.width)
            return emit(Op::store, value.width, 0, *number, value.at);
    }
    if (const std::optional<Slot> found = locate(place, rail, Access::write, delay.has_value()))
        emit(delay ? Op::defer : Op::write, value.width, 0, found->at, value.at, delay.value_or(0));
}

void FunctionCompiler::note_known(std::uint32_t variable, std::optional<std::uint32_t> delay) {
    const std::optional<std::uint32_t> flag = bindings_.known_flag(variable);
    if (!flag) return;
    const Slot is_known = temporary(1);
    const Label done = label();
    emit(Op::load, 1, is_known.at, *flag);
    jump(done, Op::jump_if, is_known);
    if (delay) {
        const Slot found = temporary(place_bits);
        emit(Op::variable_place, 0, found.at, *flag);
        emit(Op::defer, 1, 0, found.at, number(1, 1).at, *delay);
    } else {
        emit(Op::store, 1, 0, *flag, number(1, 1).at);
    }
    place(done);
}

void FunctionCompiler::assign(const Instruction& instruction) {
    const Place& place = function_.places[instruction.index];
    const Held& value = values_[instruction.operands[0]];
    std::optional<std::uint32_t> delay;
    if (instruction.code == Code::defer)
        delay = instruction.operands.size() > 1 ? ticks_of(instruction.operands[1]).at : machine::none;
    if (delay && unit_.process && bindings_.roles.is_early(thread())) {
        // All that the same edge wakes reads its inputs first, also if the edge is still on its way through logic.
        emit(Op::yield, 0, 0, static_cast<std::uint32_t>(machine::Region::active));
        emit(Op::settle, 0);
        delay.reset();
    }
    store(place, Rail::bits, value.bits, delay);
    const bool is_variable = place.root == Place::Root::variable;
    if (const Constant* given = constant_of(instruction.operands[0]);
        is_variable && (given == nullptr || given->x.width() == 0))
        note_known(bound(place.index), delay);
    if (is_variable ? variable_of(place, Rail::z, Access::write).has_value() : unit_.carries_z)
        store(place, Rail::z, twin_of(value), delay);
    if (is_variable && !delay && bindings_.state.overrides.applies_to(bound(place.index))) emit(Op::settle, 0);
}

void FunctionCompiler::renew(const Local& local) {
    if (local.box) emit(Op::new_box, local.width, local.box->at);
}

void FunctionCompiler::override(const Instruction& instruction) {
    const Override& own = function_.overrides[instruction.index];
    const Place& target = function_.places[own.place];
    const std::optional<Span> span = fixed_span(module_, target);
    if (!span) return;
    const Overrides& overrides = bindings_.state.overrides;
    const std::map<std::uint32_t, Bits> holders =
        overrides.holders(hierarchy_.bound(unit_.instance, *span), own.is_assign);
    emit(Op::settle, 0);
    // A variable keeps the value that it was given.
    if (instruction.code == Code::release && !holders.empty() && bindings_.roles.is_shared(bound(target.index))) {
        const Slot value = temporary(static_cast<std::uint32_t>(span->width));
        for (const Rail rail : {Rail::bits, Rail::z}) {
            if (!load(target, rail, Access::read, value)) set(value, Bits(value.width));
            store(target, rail, value, {});
        }
    }
    for (const auto& [reg, bits] : holders) {
        const Slot mask = temporary(bits.width());
        emit(Op::load, mask.width, mask.at, bindings_.of_register(reg));
        emit(Op::store, mask.width, 0, bindings_.of_register(reg),
             apply(Op::bit_and, mask, apply(Op::bit_not, constant(bits))).at);
    }
    if (const Overrides::Statement* statement =
            instruction.code == Code::force ? overrides.statement(unit_.instance, own) : nullptr) {
        const Slot ones = constant(Bits::ones(statement->mask.width));
        emit(Op::store, ones.width, 0, bindings_.of_register(bindings_.terms.cell(statement->mask).index), ones.at);
    }
    emit(Op::settle, 0);
}

void FunctionCompiler::load_file(const Instruction& instruction) {
    const FileLoad& file = function_.files[instruction.index];
    std::vector operands{*locate(function_.places[file.place], Rail::bits, Access::write),
                         operand(instruction, 0),
                         number(1, 0),
                         operand(instruction, 1),
                         operand(instruction, 2),
                         number(1, file.is_hex ? 1 : 0),
                         number(word_bits, file.dimensions.back().stride)};
    for (const Step& dimension : file.dimensions)
        operands.insert(operands.end(), {number(64, static_cast<std::uint64_t>(-dimension.bias)),
                                         number(word_bits, dimension.count), number(1, dimension.ascending ? 1 : 0)});
    builtin(machine::Builtin::load_memory, 0, operands);
}

} // namespace replay::process
