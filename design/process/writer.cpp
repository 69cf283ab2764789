#include "design/process/writer.hpp"

#include <ranges>

namespace replay::process {
namespace {

/// Users come after what they use, so one pass backwards finds all the values whose z could be seen.
void trace_floating_values(std::vector<Instruction>& instructions) {
    for (const Instruction& user : std::views::reverse(instructions)) {
        const bool stores = user.code == Code::store || user.code == Code::defer || user.code == Code::call ||
                            user.code == Code::give || user.code == Code::fork;
        const bool compares = user.code == Code::match || user.code == Code::is_unknown;
        for (const ValueId id : stores || compares ? std::span(user.operands) : user.wired()) {
            instructions[id].is_stored |= stores || (!compares && user.is_stored);
            instructions[id].is_compared |= compares || (!stores && user.is_compared);
        }
    }
}

} // namespace

const Constant* Writer::constant_value(ValueId value) const {
    const Instruction& instruction = function.instructions[value];
    return instruction.code == Code::constant ? &module_.constants[instruction.index] : nullptr;
}

ValueId Writer::add(Instruction instruction) {
    instruction.origin = origin;
    function.instructions.push_back(std::move(instruction));
    return static_cast<ValueId>(function.instructions.size() - 1);
}

ValueId Writer::add(Code code, std::uint32_t width, std::vector<ValueId> operands, std::uint32_t index) {
    return add({.code = code, .width = width, .index = index, .operands = std::move(operands)});
}

ValueId Writer::constant(Constant value) {
    const std::uint32_t bits = value.value.width();
    module_.constants.push_back(std::move(value));
    return add(Code::constant, bits, {}, static_cast<std::uint32_t>(module_.constants.size() - 1));
}

std::uint32_t Writer::text(std::string text) {
    module_.texts.push_back(std::move(text));
    return static_cast<std::uint32_t>(module_.texts.size() - 1);
}

ValueId Writer::operate(Op op, ValueId a, ValueId b) {
    return add({.code = Code::operate, .op = op, .width = op >= Op::equal ? 1 : width(a), .operands = {a, b}});
}

ValueId Writer::invert(ValueId value) {
    return add({.code = Code::operate, .op = Op::bit_not, .width = width(value), .operands = {value}});
}

ValueId Writer::choose(ValueId condition, ValueId if_true, ValueId if_false) {
    return add(Code::choose, width(if_true), {condition, if_true, if_false});
}

ValueId Writer::resize(ValueId value, std::uint32_t width, bool is_signed) {
    if (width == this->width(value)) return value;
    return add({.code = Code::resize, .is_signed = is_signed, .width = width, .operands = {value}});
}

ValueId Writer::slice(ValueId value, std::uint32_t offset, std::uint32_t width) {
    if (offset == 0) return resize(value, width);
    const Step step{.bias = offset, .count = this->width(value), .length = width};
    return add(Code::select, width, {value}, place(Place{.steps = {step}}));
}

ValueId Writer::concat(std::vector<ValueId> parts) {
    if (parts.size() == 1) return parts[0];
    std::uint32_t total = 0;
    for (const ValueId part : parts) total += width(part);
    return add(Code::concat, total, std::move(parts));
}

std::uint32_t Writer::place(Place place) {
    function.places.push_back(std::move(place));
    return static_cast<std::uint32_t>(function.places.size() - 1);
}

std::uint32_t Writer::local(Shape shape) {
    function.locals.push_back(std::move(shape));
    return place(Place{.root = Place::Root::local, .index = static_cast<std::uint32_t>(function.locals.size() - 1)});
}

Writer::Label Writer::label() {
    labels_.push_back(0);
    return static_cast<Label>(labels_.size() - 1);
}

void Writer::end_block(Exit exit) {
    exit.origin = origin;
    function.blocks.push_back({.end = static_cast<ValueId>(function.instructions.size()), .exit = std::move(exit)});
}

void Writer::place(Label label) {
    const ValueId start = function.blocks.empty() ? 0 : function.blocks.back().end;
    if (start != function.instructions.size()) jump(label);
    labels_[static_cast<std::uint32_t>(label)] = static_cast<BlockId>(function.blocks.size());
}

BlockId Writer::start_block() {
    const Label start = label();
    place(start);
    return block_of(start);
}

void Writer::branch(std::vector<ValueId> conditions, const std::vector<Label>& targets) {
    Exit exit{.kind = Exit::Kind::branch, .operands = std::move(conditions)};
    for (const Label target : targets) exit.targets.push_back(static_cast<BlockId>(target));
    end_block(std::move(exit));
}

void Writer::skip_unless(ValueId condition, Label target) {
    const Label next = label();
    branch({condition}, {next, target});
    place(next);
}

void Writer::when(ValueId condition, const std::function<void()>& then, const std::function<void()>& otherwise) {
    const Label second = label();
    skip_unless(condition, second);
    then();
    if (!otherwise) return place(second);
    const Label end = label();
    jump(end);
    place(second);
    otherwise();
    place(end);
}

void Writer::forever(const std::function<void(Label)>& body) {
    const Label start = label();
    const Label end = label();
    place(start);
    body(end);
    jump(start);
    place(end);
}

void Writer::repeat(ValueId count, const std::function<void()>& body) {
    const std::uint32_t left = local(width(count));
    store(left, count);
    forever([&](Label end) {
        const ValueId now = load(left, width(count));
        skip_unless(truth(now), end);
        store(left, operate(Op::subtract, now, constant(width(count), 1)));
        body();
    });
}

void Writer::suspend(Exit exit) {
    const Label next = label();
    exit.targets = {static_cast<BlockId>(next)};
    end_block(std::move(exit));
    place(next);
}

Function Writer::finish(Exit::Kind last) && {
    end_block({.kind = last});
    for (Block& block : function.blocks)
        for (BlockId& target : block.exit.targets) target = labels_[target];
    trace_floating_values(function.instructions);
    // A design has a function for every assignment, so their spare room adds up.
    function.instructions.shrink_to_fit();
    function.blocks.shrink_to_fit();
    function.places.shrink_to_fit();
    return std::move(function);
}

} // namespace replay::process
