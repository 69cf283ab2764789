// Making, copying, converting and comparing values that are more than plain bits.
//
// Containers are changed in place, so no two variables may hold the same one. value() therefore gives a copy of what a
// variable holds, which its user may store, and borrowed() gives what may only be read.
#include "frontend/verilog/prepare/body_translator.hpp"

#include <algorithm>

namespace replay {
namespace {

using machine::Builtin;

bool is_list(const ast::Type& type) { return is_container(type) && !type.isAssociativeArray(); }

bool starts_handles(const ast::Type& type) {
    return type.isUnpackedStruct() && std::ranges::any_of(fields_of(type), [](const ast::FieldSymbol* field) {
               return field->getInitializer() != nullptr && has_handles(field->getType());
           });
}

process::ValueId wildcard_key(process::Writer& out, const ast::Type& array, slang::SVInt key) {
    const std::uint32_t width = index_width(array);
    key.setSigned(false);
    if (key.getActiveBits() > width)
        throw Untranslatable{array.location,
                             std::format("a wildcard index takes up to {} bits; give the index a type", width)};
    key = key.resize(width);
    std::vector<process::ValueId> parts;
    for (std::int32_t low = 0; low < static_cast<std::int32_t>(width); low += 64)
        parts.push_back(out.constant(64, key.slice(low + 63, low).as<std::uint64_t>().value_or(0)));
    return out.concat(std::move(parts));
}

} // namespace

bool starts_with_handles(const ast::Type& type) {
    return element_type(type).isUnpackedStruct() && holds(type, starts_handles);
}

BodyTranslator::ValueId BodyTranslator::member(const ast::Type& owner, ValueId whole, const ast::FieldSymbol& field) {
    return out.slice(whole, field_offset(owner, field), width_of(field.getType(), field.location));
}

BodyTranslator::ValueId BodyTranslator::aggregate(const ast::Type& type, std::vector<ValueId> parts) {
    if (parts.empty()) return out.constant(handle_bits, 0);
    if (type.isUnpackedStruct() && has_handles(type))
        for (ValueId& part : parts) part = out.resize(part, words_for(out.width(part)) * word_bits);
    std::ranges::reverse(parts);
    const ValueId bits = out.concat(std::move(parts));
    return is_list(type) ? builtin(Builtin::list_of, handle_bits, {bits, small(element_width(type))}) : bits;
}

BodyTranslator::ValueId BodyTranslator::constant_of(const slang::ConstantValue& constant, const ast::Type& type) {
    if (holds(type, [](const ast::Type& part) { return part.isUnpackedUnion(); }))
        throw Untranslatable{type.location, "a constant cannot be an unpacked union; use a packed one"};
    if (!has_handles(type)) return out.constant(to_constant(constant, type));
    if (type.isString()) return string_constant(constant.convertToStr().str());
    if (constant.isMap()) {
        const std::uint32_t array = temporary(out.constant(handle_bits, 0));
        const ast::Type& element = *type.getArrayElementType();
        for (const auto& [key, each] : *constant.map()) {
            const ast::Type* key_type = type.getAssociativeIndexType();
            const ValueId index =
                key_type != nullptr ? constant_of(key, *key_type) : wildcard_key(out, type, key.integer());
            out.store(within(array, element_step(type, index)), constant_of(each, element));
        }
        if (const slang::ConstantValue& fallback = constant.map()->defaultValue)
            builtin(Builtin::set_default, 0, {address(array), constant_of(fallback, element)});
        return out.load(array, handle_bits);
    }
    std::vector<ValueId> parts;
    for (std::size_t index = 0; index < constant.size(); ++index)
        parts.push_back(constant_of(constant.at(index), type.isUnpackedStruct() ? fields_of(type)[index]->getType()
                                                                                : *type.getArrayElementType()));
    return aggregate(type, std::move(parts));
}

BodyTranslator::ValueId BodyTranslator::initial_value(const ast::Type& type) {
    if (!starts_with_handles(type)) return out.constant(module.default_value(type));
    if (!type.isUnpackedStruct()) {
        const ValueId one = initial_value(*type.getArrayElementType());
        return copied(type, out.add(process::Code::replicate, width_of(type, {}), {one}));
    }
    std::vector<ValueId> parts;
    for (const ast::FieldSymbol* field : fields_of(type))
        parts.push_back(field->getInitializer() != nullptr ? value(*field->getInitializer())
                                                           : initial_value(field->getType()));
    return aggregate(type, std::move(parts));
}

BodyTranslator::ValueId BodyTranslator::pattern(const ast::Expression& expression,
                                                std::span<const ast::Expression* const> elements) {
    const ast::Type& type = *expression.type;
    if (type.isAssociativeArray()) {
        const auto* keyed = expression.as_if<ast::StructuredAssignmentPatternExpression>();
        const std::uint32_t array = temporary(out.constant(handle_bits, 0));
        if (keyed == nullptr) return out.load(array, handle_bits);
        for (const auto& setter : keyed->indexSetters) {
            const process::Step step = element_step(type, key_value(type, *setter.index));
            out.store(within(array, step), value(*setter.expr));
        }
        if (const ast::Expression* fallback = keyed->defaultSetter) {
            if (has_containers(*type.getArrayElementType()))
                throw Untranslatable{fallback->sourceRange.start(), "a default cannot hold a queue or a dynamic array"};
            builtin(Builtin::set_default, 0,
                    {address(array), converted(value(*fallback), *fallback->type, *type.getArrayElementType())});
        }
        return out.load(array, handle_bits);
    }
    const auto* repeated = expression.as_if<ast::ReplicatedAssignmentPatternExpression>();
    std::vector<ValueId> parts;
    for (const ast::Expression* element : elements) parts.push_back(value(*element));
    const ValueId once = aggregate(type, std::move(parts));
    if (repeated == nullptr) return once;
    if (!is_list(type)) return copied(type, out.add(process::Code::replicate, width_of(type, {}), {once}));
    const std::uint32_t list = temporary(out.constant(handle_bits, 0));
    count_up(out.constant(64, 0), index_value(repeated->count()), [&](ValueId) {
        const ValueId copy = copied(type, once);
        builtin(Builtin::append, 0, {address(list), small(element_width(type)), copy});
    });
    return out.load(list, handle_bits);
}

BodyTranslator::ValueId BodyTranslator::joined_arrays(const ast::ConcatenationExpression& expression) {
    const ast::Type& element = *expression.type->getArrayElementType();
    const std::uint32_t list = temporary(out.constant(handle_bits, 0));
    for (const ast::Expression* part : expression.operands()) {
        const ValueId given = value(*part);
        if (element.isEquivalent(*part->type) || !part->type->isUnpackedArray()) {
            push(list, converted(given, *part->type, element));
            continue;
        }
        const ValueId more = as_list(given, *part->type, element);
        builtin(Builtin::append, 0, {address(list), small(width_of(element, {})), more});
    }
    return from_list(out.load(list, handle_bits), *expression.type);
}

BodyTranslator::ValueId BodyTranslator::new_array(const ast::NewArrayExpression& expression) {
    const ast::Type& type = *expression.type;
    const ValueId size = index_value(expression.sizeExpr());
    const ast::Expression* old = expression.initExpr();
    const ValueId start = old != nullptr ? converted(value(*old), *old->type, type) : out.constant(handle_bits, 0);
    const ValueId kept = out.resize(size_of(type, start), 64);
    const std::uint32_t list = temporary(start);
    builtin(Builtin::resize, 0, {address(list), small(element_width(type)), size});
    if (const ast::Type& element = *type.getArrayElementType(); element_type(element).isUnpackedStruct())
        count_up(kept, size,
                 [&](ValueId index) { out.store(within(list, element_step(type, index)), initial_value(element)); });
    return out.load(list, handle_bits);
}

BodyTranslator::ValueId BodyTranslator::copied(const ast::Type& type, ValueId original) {
    if (!has_containers(type)) return original;
    if (type.isUnpackedStruct()) {
        std::vector<ValueId> parts;
        for (const ast::FieldSymbol* field : fields_of(type))
            parts.push_back(copied(field->getType(), member(type, original, *field)));
        return aggregate(type, std::move(parts));
    }
    const ValueId shallow =
        type.isAssociativeArray()
            ? builtin(Builtin::copy_entries, handle_bits, {original, small(index_width(type)), small(key_kind(type))})
        : is_list(type) ? builtin(Builtin::copy, handle_bits, {original, small(element_width(type))})
                        : original;
    const ast::Type& element = *type.getArrayElementType();
    if (!has_containers(element)) return shallow;
    const std::uint32_t copy = temporary(shallow);
    each_element(type, original, [&](ValueId index, ValueId each) {
        const ValueId own = copied(element, each);
        out.store(within(copy, element_step(type, index)), own);
    });
    return out.load(copy, out.width(original));
}

BodyTranslator::ValueId BodyTranslator::as_list(ValueId array, const ast::Type& type, const ast::Type& element) {
    const ast::Type& own = *type.getArrayElementType();
    if (own.isEquivalent(element) && !type.isAssociativeArray())
        return is_list(type) ? array : builtin(Builtin::list_of, handle_bits, {array, small(element_width(type))});
    const std::uint32_t list = temporary(out.constant(handle_bits, 0));
    each_element(type, array, [&](ValueId, ValueId each) { push(list, converted(each, own, element)); });
    return out.load(list, handle_bits);
}

BodyTranslator::ValueId BodyTranslator::from_list(ValueId list, const ast::Type& type) {
    if (is_list(type)) return list;
    const ValueId size = builtin(Builtin::size, word_bits, {list});
    out.when(out.invert(out.operate(Op::equal, size, size_of(type, list))), [&] {
        const process::Message failure{.ending = Ending::failure, .reason = "an assignment of arrays of unequal sizes"};
        out.add(process::Code::print, 0, {}, module.add_message(failure, *scope_));
    });
    return builtin(Builtin::list_bits, width_of(type, {}), {list, small(element_width(type)), out.constant(64, 0)});
}

BodyTranslator::ValueId BodyTranslator::converted(ValueId given, const ast::Type& from, const ast::Type& to) {
    if (to.isFloating() && !from.isFloating())
        return in_precision(builtin(Builtin::to_real, real_bits, {given, small(from.isSigned())}), to);
    if (to.isFloating()) return from.getBitWidth() == real_bits ? in_precision(given, to) : given;
    if (from.isFloating()) return rounded(given, width_of(to, {}));
    if (from.isString()) return from_string(given, to);
    if (to.isString()) return builtin(Builtin::string_of, handle_bits, {given});
    if (to.isUnpackedArray() && from.isUnpackedArray() && !to.isAssociativeArray() && !to.isEquivalent(from) &&
        !(is_plain(to) && is_plain(from)))
        return from_list(as_list(given, from, *to.getArrayElementType()), to);
    return out.resize(given, width_of(to, {}), from.isSigned() || from.isUnbounded());
}

BodyTranslator::ValueId BodyTranslator::is_less(const ast::Type& type, ValueId a, ValueId b) {
    if (type.isFloating()) return builtin(Builtin::real_less, 1, {a, b});
    if (type.isString()) return out.slice(builtin(Builtin::compare, 2, {a, b, small(false)}), 1, 1);
    return out.operate(type.isSigned() ? Op::signed_less : Op::less, a, b);
}

BodyTranslator::ValueId BodyTranslator::are_equal(const ast::Type& type, ValueId a, ValueId b) {
    if (type.isFloating()) return builtin(Builtin::real_equal, 1, {a, b});
    if (!holds(type, [](const ast::Type& part) { return part.isFloating() || is_container(part); }))
        return out.operate(Op::equal, a, b);
    if (type.isUnpackedStruct()) {
        ValueId all = out.constant(1, 1);
        for (const ast::FieldSymbol* field : fields_of(type)) {
            const ValueId first = member(type, a, *field);
            all = out.both(all, are_equal(field->getType(), first, member(type, b, *field)));
        }
        return all;
    }
    const std::uint32_t result = temporary(out.constant(1, 0));
    const Label end = out.label();
    const ValueId size = size_of(type, a);
    out.skip_unless(out.operate(Op::equal, size, size_of(type, b)), end);
    each_element(type, a, [&](ValueId index, ValueId each) {
        if (type.isAssociativeArray())
            out.skip_unless(builtin(Builtin::exists, 1, {b, index, small(key_kind(type))}), end);
        out.skip_unless(are_equal(*type.getArrayElementType(), each, element(type, b, index)), end);
    });
    out.store(result, out.constant(1, 1));
    out.place(end);
    return out.load(result, 1);
}

BodyTranslator::ValueId BodyTranslator::data_comparison(const ast::BinaryExpression& expression) {
    using enum ast::BinaryOperator;
    // Of two arrays, one may be fixed.
    const bool is_right = has_containers(*expression.right().type) || expression.left().type->isNull();
    const ast::Type& type = *(is_right ? expression.right() : expression.left()).type;
    const auto side = [&](const ast::Expression& given) { return converted(borrowed(given), *given.type, type); };
    const ValueId a = side(expression.left());
    const ValueId b = side(expression.right());
    const auto at_most = [&](ValueId low, ValueId high) {
        const ValueId less = is_less(type, low, high);
        return out.either(less, are_equal(type, low, high));
    };
    switch (expression.op) {
    case LessThan: return is_less(type, a, b);
    case GreaterThan: return is_less(type, b, a);
    case LessThanEqual: return at_most(a, b);
    case GreaterThanEqual: return at_most(b, a);
    case Equality:
    case CaseEquality:
    case WildcardEquality: return are_equal(type, a, b);
    default: return out.invert(are_equal(type, a, b));
    }
}

BodyTranslator::ValueId BodyTranslator::is_among(ValueId value, const ast::Type& type, ValueId set,
                                                 const ast::Type& set_type) {
    if (set_type.isUnpackedArray()) {
        const std::uint32_t found = temporary(out.constant(1, 0));
        each_element(set_type, set, [&](ValueId, ValueId each) {
            out.when(is_among(value, type, each, *set_type.getArrayElementType()),
                     [&] { out.store(found, out.constant(1, 1)); });
        });
        return out.load(found, 1);
    }
    if (!type.isIntegral()) return are_equal(type, value, converted(set, set_type, type));
    if (!set_type.isIntegral()) return are_equal(set_type, converted(value, type, set_type), set);
    const std::uint32_t width = std::max(out.width(value), out.width(set));
    const bool is_signed = type.isSigned() && set_type.isSigned();
    const ValueId left = out.resize(value, width, is_signed);
    return out.operate(Op::equal, left, out.resize(set, width, is_signed));
}

} // namespace replay
