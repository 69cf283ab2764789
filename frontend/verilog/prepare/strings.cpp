// Strings. Equal ones have equal handles, so most operators need nothing from here.
#include "frontend/verilog/prepare/message_writer.hpp"

namespace replay {

using machine::Builtin;

BodyTranslator::ValueId BodyTranslator::string_constant(std::string_view text) {
    if (text.empty()) return out.constant(handle_bits, 0);
    return builtin(Builtin::string_of, handle_bits, {out.constant(text_constant(text))});
}

BodyTranslator::ValueId BodyTranslator::string_value(const ast::Expression& expression) {
    if (expression.type->isString()) return value(expression);
    return builtin(Builtin::string_of, handle_bits, {value(expression)});
}

BodyTranslator::ValueId BodyTranslator::from_string(ValueId string, const ast::Type& type) {
    if (type.isString()) return string;
    builtin(Builtin::put_string, 0, {string});
    return builtin(Builtin::take_bits, width_of(type, {}));
}

BodyTranslator::ValueId BodyTranslator::joined_strings(std::span<const ast::Expression* const> parts) {
    std::vector<ValueId> strings;
    for (const ast::Expression* part : parts)
        if (!part->type->isVoid()) strings.push_back(string_value(*part));
    for (const ValueId string : strings) builtin(Builtin::put_string, 0, {string});
    return builtin(Builtin::take_string, handle_bits);
}

BodyTranslator::ValueId BodyTranslator::repeated_string(const ast::ReplicationExpression& expression) {
    const ValueId times = index_value(expression.count());
    const ValueId part = string_value(expression.concat());
    count_up(out.constant(64, 0), times, [&](ValueId) { builtin(Builtin::put_string, 0, {part}); });
    return builtin(Builtin::take_string, handle_bits);
}

BodyTranslator::ValueId BodyTranslator::enum_name(const ast::Type& type, ValueId subject) {
    const auto members = type.getCanonicalType().as<ast::EnumType>().values();
    std::size_t letters = 1;
    for (const ast::EnumValueSymbol& member : members) letters = std::max(letters, member.name.size());
    const auto width = static_cast<std::uint32_t>(8 * letters);
    ValueId name = out.constant(width, 0);
    for (const ast::EnumValueSymbol& member : members) {
        if (member.getValue().hasUnknown()) continue;
        const ValueId is_this = out.operate(Op::equal, subject, out.constant(to_constant(member.getValue(), type)));
        name = out.choose(is_this, out.resize(out.constant(text_constant(member.name)), width), name);
    }
    return name;
}

BodyTranslator::ValueId BodyTranslator::string_method(const ast::CallExpression& call) {
    const std::string_view name = call.getSubroutineName();
    const auto arguments = call.arguments();
    if (name.ends_with("toa")) {
        const ValueId number = value(*arguments[1]);
        const std::string specifier = name == "realtoa" ? "%g" : std::format("%0{}", name == "itoa" ? 'd' : name[0]);
        const ValueId form = out.constant(text_constant(specifier));
        if (name == "realtoa")
            builtin(Builtin::put_real, 0, {number, form});
        else
            builtin(Builtin::put_value, 0, {number, small(true), form});
        const ValueId text = builtin(Builtin::take_string, handle_bits);
        store(target(*arguments[0]), text);
        return text;
    }
    if (name == "putc") {
        const Target variable = target(*arguments[0]);
        const ValueId index = index_value(*arguments[1]);
        const ValueId letter = value(*arguments[2]);
        store(variable, builtin(Builtin::with_letter, handle_bits, {load(variable), index, letter}));
        return letter;
    }
    const ValueId string = value(*arguments[0]);
    if (name == "len") return builtin(Builtin::length, word_bits, {string});
    if (name == "getc") return builtin(Builtin::letter, 8, {string, index_value(*arguments[1])});
    if (name == "toupper" || name == "tolower")
        return builtin(Builtin::change_case, handle_bits, {string, small(name == "toupper")});
    if (name.ends_with("compare"))
        return builtin(Builtin::compare, word_bits, {string, value(*arguments[1]), small(name == "icompare")});
    if (name == "substr")
        return builtin(Builtin::substring, handle_bits,
                       {string, index_value(*arguments[1]), index_value(*arguments[2])});
    if (name == "atoreal") return builtin(Builtin::parse, real_bits, {string, small('f')});
    return builtin(Builtin::parse, word_bits, {string, small(name == "atoi" ? 'd' : name[3])});
}

} // namespace replay
