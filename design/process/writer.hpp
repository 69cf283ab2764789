#pragma once

#include "design/process/ir.hpp"

#include <functional>

namespace replay::process {

/// Writes one function, block after block.
class Writer {
public:
    /// A place in the code, which may be jumped to before it is placed.
    enum class Label : std::uint32_t {};

    explicit Writer(Module& module) : module_(module) {}

    /// Stamped on all that is added from now on.
    Origin origin;
    Function function;

    std::uint32_t width(ValueId value) const { return function.instructions[value].width; }
    /// Null unless the value is a constant. Adding a constant invalidates the pointer.
    const Constant* constant_value(ValueId value) const;

    ValueId add(Instruction instruction);
    ValueId add(Code code, std::uint32_t width, std::vector<ValueId> operands = {}, std::uint32_t index = 0);
    ValueId constant(Constant value);
    ValueId constant(std::uint32_t width, std::uint64_t value) { return constant({.value = Bits(width, value)}); }
    /// Every bit z.
    ValueId floating(std::uint32_t width) { return constant({.value = Bits(width), .z = Bits::ones(width)}); }
    std::uint32_t text(std::string text);

    ValueId operate(Op op, ValueId a, ValueId b);
    ValueId both(ValueId a, ValueId b) { return operate(Op::bit_and, a, b); }
    ValueId either(ValueId a, ValueId b) { return operate(Op::bit_or, a, b); }
    ValueId invert(ValueId value);
    /// As `===`.
    ValueId identical(ValueId a, ValueId b) {
        return add(Code::match, 1, {a, b}, static_cast<std::uint32_t>(Match::identical));
    }
    ValueId truth(ValueId value) { return width(value) == 1 ? value : add(Code::any, 1, {value}); }
    ValueId choose(ValueId condition, ValueId if_true, ValueId if_false);
    ValueId resize(ValueId value, std::uint32_t width, bool is_signed = false);
    ValueId slice(ValueId value, std::uint32_t offset, std::uint32_t width);
    /// The least significant part first.
    ValueId concat(std::vector<ValueId> parts);

    /// Returns its index.
    std::uint32_t place(Place place);
    /// The place of a new automatic variable.
    std::uint32_t local(Shape shape);
    std::uint32_t local(std::uint32_t width) { return local(Shape{.element_width = width}); }
    std::uint32_t variable(std::uint32_t index) { return place(Place{.index = index}); }
    ValueId load(std::uint32_t place, std::uint32_t width) { return add(Code::load, width, {}, place); }
    void store(std::uint32_t place, ValueId value) { add(Code::store, 0, {value}, place); }

    Label label();
    /// The code before it falls through.
    void place(Label label);
    /// Ends the block so far, unless it is empty. Returns the number of the next.
    BlockId start_block();
    /// Of a label that has been placed.
    BlockId block_of(Label label) const { return labels_[static_cast<std::uint32_t>(label)]; }
    void jump(Label target) { branch({}, {target}); }
    void branch(std::vector<ValueId> conditions, const std::vector<Label>& targets);
    /// Goes to `target` unless the condition holds.
    void skip_unless(ValueId condition, Label target);
    /// Runs what `then` writes if the condition holds, and otherwise what `otherwise` does, if given.
    void when(ValueId condition, const std::function<void()>& then, const std::function<void()>& otherwise = {});
    /// Repeats what `body` writes, which may jump to the label that it is given, after the loop.
    void forever(const std::function<void(Label)>& body);
    /// The count is unsigned.
    void repeat(ValueId count, const std::function<void()>& body);
    /// A wait or a delay, after which the code goes on.
    void suspend(Exit exit);

    /// For taking back all that has been written since.
    using Mark = std::pair<std::size_t, std::size_t>;
    Mark mark() const { return {function.instructions.size(), function.blocks.size()}; }
    void rewind(const Mark& mark) {
        function.instructions.resize(mark.first);
        function.blocks.resize(mark.second);
        std::erase_if(function.scopes, [&](const NamedScope& scope) { return scope.end > mark.second; });
    }

    Function finish(Exit::Kind last) &&;

private:
    void end_block(Exit exit);

    Module& module_;
    std::vector<BlockId> labels_;
};

} // namespace replay::process
