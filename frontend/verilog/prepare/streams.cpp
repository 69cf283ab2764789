// Streams (IEEE 1800, 11.4.14 and 6.24.3). One whose size is known only at run time is a list of single bits.
#include "frontend/verilog/prepare/body_translator.hpp"

#include <algorithm>

namespace replay {
namespace {

using machine::Builtin;
using Part = ast::StreamingConcatenationExpression::StreamExpression;

/// What a part stands for, unless it has a range of a list.
const ast::Expression& operand_of(const Part& part) {
    if (part.withExpr == nullptr || is_container(*part.operand->type)) return *part.operand;
    if (!part.constantWithWidth)
        throw Untranslatable{part.withExpr->sourceRange.start(), "`with` needs a constant width on a fixed array"};
    return *part.withExpr;
}

bool has_range(const Part& part) { return part.withExpr != nullptr && is_container(*part.operand->type); }

/// The bits of a destination that do not depend on the source.
std::uint64_t fixed_bits(const ast::Expression& expression) {
    const auto* streaming = expression.as_if<ast::StreamingConcatenationExpression>();
    if (streaming == nullptr) return expression.type->getBitstreamWidth();
    std::uint64_t bits = 0;
    for (const Part& part : streaming->streams()) bits += fixed_bits(operand_of(part));
    return bits;
}

} // namespace

bool is_dynamic_stream(const ast::Expression& expression) {
    const auto* streaming = expression.as_if<ast::StreamingConcatenationExpression>();
    if (streaming == nullptr) return has_handles(*expression.type);
    return std::ranges::any_of(streaming->streams(), [](const Part& part) {
        return part.withExpr != nullptr || is_dynamic_stream(*part.operand);
    });
}

BodyTranslator::ValueId BodyTranslator::stream(const ast::Expression& expression) {
    const auto* streaming = expression.as_if<ast::StreamingConcatenationExpression>();
    if (streaming == nullptr) return value(expression);
    if (is_dynamic_stream(expression))
        throw Untranslatable{expression.sourceRange.start(),
                             "this stream has no fixed size; assign it to a variable first"};
    std::vector<ValueId> parts;
    for (const auto& part : streaming->streams()) parts.insert(parts.begin(), stream(*part.operand));
    const ValueId whole = out.concat(std::move(parts));
    const std::uint32_t width = out.width(whole);
    const auto size = static_cast<std::uint32_t>(std::min<std::uint64_t>(streaming->getSliceSize(), width));
    if (size == 0) return whole;
    std::vector<ValueId> slices;
    for (std::uint32_t offset = 0; offset < width; offset += size)
        slices.push_back(out.slice(whole, offset, std::min(size, width - offset)));
    std::ranges::reverse(slices);
    return out.concat(std::move(slices));
}

void BodyTranslator::pack(std::uint32_t bits, const ast::Type& type, ValueId value) {
    if (type.isUnpackedStruct() && has_handles(type)) {
        for (const ast::FieldSymbol* field : fields_of(type)) pack(bits, field->getType(), member(type, value, *field));
    } else if (has_handles(type)) {
        const ast::Type& element =
            type.isString() ? design.parsed.compilation().getByteType() : *type.getArrayElementType();
        each_element(type, value, [&](ValueId, ValueId each) { pack(bits, element, each); });
    } else {
        const ValueId more = builtin(Builtin::list_of, handle_bits, {value, small(1)});
        builtin(Builtin::append, 0, {address(bits), small(1), more});
    }
}

BodyTranslator::ValueId BodyTranslator::packed(const ast::Expression& expression) {
    const std::uint32_t bits = temporary(out.constant(handle_bits, 0));
    const auto* streaming = expression.as_if<ast::StreamingConcatenationExpression>();
    if (streaming == nullptr) {
        pack(bits, *expression.type, borrowed(expression));
        return out.load(bits, handle_bits);
    }
    for (const Part& part : streaming->streams()) {
        if (has_range(part)) {
            const ast::Type& list = *part.operand->type;
            const ValueId whole = borrowed(*part.operand);
            const auto [first, last] = bounds(*part.withExpr);
            count_up(first, out.operate(Op::add, last, out.constant(64, 1)),
                     [&](ValueId index) { pack(bits, *list.getArrayElementType(), element(list, whole, index)); });
        } else {
            const ValueId more = packed(operand_of(part));
            builtin(Builtin::append, 0, {address(bits), small(1), more});
        }
    }
    const ValueId all = out.load(bits, handle_bits);
    if (streaming->getSliceSize() == 0) return all;
    return builtin(Builtin::regroup, handle_bits, {all, small(1), small(streaming->getSliceSize()), small(true)});
}

BodyTranslator::Unpacking BodyTranslator::start_unpacking(ValueId bits, std::uint64_t fixed) {
    const ValueId size = out.resize(builtin(Builtin::size, word_bits, {bits}), 64);
    return {bits, temporary(out.constant(64, 0)), temporary(out.operate(Op::subtract, size, out.constant(64, fixed)))};
}

BodyTranslator::ValueId BodyTranslator::unpack(const Unpacking& from, const ast::Type& type) {
    const std::uint32_t width = width_of(type, {});
    if (!has_handles(type)) {
        const ValueId position = out.load(from.position, 64);
        out.store(from.position, out.operate(Op::add, position, out.constant(64, width)));
        return builtin(Builtin::list_bits, width, {from.bits, small(1), position});
    }
    if (type.isUnpackedStruct()) {
        std::vector<ValueId> parts;
        for (const ast::FieldSymbol* field : fields_of(type)) parts.push_back(unpack(from, field->getType()));
        return aggregate(type, std::move(parts));
    }
    const ast::Type& element =
        type.isString() ? design.parsed.compilation().getByteType() : *type.getArrayElementType();
    const std::uint32_t list = temporary(out.constant(handle_bits, 0));
    if (type.hasFixedRange()) {
        count_up(small(0), small(type.getFixedRange().width()), [&](ValueId) { push(list, unpack(from, element)); });
        return from_list(out.load(list, handle_bits), type);
    }
    // The first part of no fixed size takes all the spare bits.
    out.forever([&](Label end) {
        const ValueId spare = out.load(from.spare, 64);
        out.skip_unless(out.operate(Op::signed_less, out.constant(64, 0), spare), end);
        out.store(from.spare, out.operate(Op::subtract, spare, out.constant(64, element.getBitstreamWidth())));
        const ValueId each = unpack(from, element);
        if (type.isString())
            out.when(out.truth(each), [&] { builtin(Builtin::put_text, 0, {each}); });
        else
            push(list, each);
    });
    return type.isString() ? builtin(Builtin::take_string, handle_bits) : out.load(list, handle_bits);
}

void BodyTranslator::unpack(const Unpacking& from, const ast::Expression& left, const Write& write) {
    const auto* streaming = left.as_if<ast::StreamingConcatenationExpression>();
    if (streaming == nullptr) return put(left, unpack(from, *left.type), write);
    Unpacking own = from;
    if (streaming->getSliceSize() != 0) {
        const ValueId first = out.load(from.position, 64);
        ValueId end = out.operate(Op::add, first, out.constant(64, fixed_bits(left)));
        if (is_dynamic_stream(left)) end = out.operate(Op::add, end, out.load(from.spare, 64));
        out.store(from.position, end);
        const ValueId taken =
            builtin(Builtin::slice, handle_bits,
                    {from.bits, small(1), first, out.operate(Op::subtract, end, out.constant(64, 1))});
        own.bits =
            builtin(Builtin::regroup, handle_bits, {taken, small(1), small(streaming->getSliceSize()), small(false)});
        own.position = temporary(out.constant(64, 0));
    }
    for (const Part& part : streaming->streams()) {
        if (!has_range(part)) {
            unpack(own, operand_of(part), write);
            continue;
        }
        const ast::Type& list = *part.operand->type;
        const auto [first, last] = bounds(*part.withExpr);
        const ValueId end = out.operate(Op::add, last, out.constant(64, 1));
        const std::uint32_t filled = temporary(value(*part.operand));
        builtin(Builtin::resize, 0, {address(filled), small(element_width(list)), end});
        count_up(first, end, [&](ValueId index) {
            const ast::Type& element = *list.getArrayElementType();
            out.store(own.spare, out.operate(Op::subtract, out.load(own.spare, 64),
                                             out.constant(64, element.getBitstreamWidth())));
            out.store(within(filled, element_step(list, index)), unpack(own, element));
        });
        put(*part.operand, out.load(filled, handle_bits), write);
    }
}

BodyTranslator::ValueId BodyTranslator::stream_as(const ast::Expression& source, const ast::Type& type) {
    if (holds(type, [](const ast::Type& part) { return part.isAssociativeArray(); }))
        throw Untranslatable{source.sourceRange.start(), "a stream cannot fill an associative array"};
    const Unpacking from = start_unpacking(packed(source), type.getBitstreamWidth());
    if (!has_handles(type)) {
        out.when(out.operate(Op::signed_less, out.constant(64, 0), out.load(from.spare, 64)), [&] {
            const process::Message failure{.ending = Ending::failure, .reason = "a stream longer than its target"};
            out.add(process::Code::print, 0, {}, module.add_message(failure, *scope_));
        });
    }
    return unpack(from, type);
}

void BodyTranslator::stream_into(const ast::Expression& left, const ast::Expression& source, const Write& write) {
    unpack(start_unpacking(packed(source), fixed_bits(left)), left, write);
}

} // namespace replay
