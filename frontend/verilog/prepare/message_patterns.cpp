// %p, and formats that are known only at run time. Arrays and structs are written as Verilator writes them.
#include "frontend/verilog/prepare/message_writer.hpp"

namespace replay {

using machine::Builtin;

void MessageWriter::put_text(std::string_view text) {
    body_.builtin(Builtin::put_text, 0, {body_.out.constant(text_constant(text))});
}

void MessageWriter::put_value(const ast::Type& type, process::ValueId value, std::string_view specifier) {
    const process::ValueId form = body_.out.constant(text_constant(specifier));
    if (type.isString() || type.isFloating())
        body_.builtin(type.isString() ? Builtin::put_string : Builtin::put_real, 0, {value, form});
    else
        body_.builtin(Builtin::put_value, 0, {value, body_.small(type.isSigned()), form});
}

void MessageWriter::put_pattern(const ast::Type& type, process::ValueId value) {
    process::Writer& out = body_.out;
    const ast::Type& bits = body_.design.parsed.compilation().getBitType();
    const auto put_number = [&](process::ValueId number) {
        put_text("'h");
        put_value(bits, number, "%0h");
    };
    if (type.isString()) {
        put_text("\"");
        put_value(type, value, "%s");
        return put_text("\"");
    }
    if (type.isFloating()) return put_value(type, value, "%g");
    if (type.isEnum()) {
        const process::ValueId name = body_.enum_name(type, value);
        return out.when(out.truth(name), [&] { put_value(bits, name, "%0s"); }, [&] { put_number(value); });
    }
    if (!type.isStruct() && !type.isUnpackedArray()) return put_number(value);

    put_text("'{");
    if (type.isStruct()) {
        std::string_view gap;
        for (const auto& field : type.getCanonicalType().as<ast::Scope>().membersOfType<ast::FieldSymbol>()) {
            put_text(std::format("{}{}:", std::exchange(gap, ", "), field.name));
            put_pattern(field.getType(), body_.member(type, value, field));
        }
    } else {
        const std::uint32_t has_begun = body_.temporary(out.constant(1, 0));
        body_.each_element(type, value, [&](process::ValueId index, process::ValueId element) {
            out.when(out.load(has_begun, 1), [&] { put_text(", "); });
            out.store(has_begun, out.constant(1, 1));
            if (type.isAssociativeArray()) {
                put_pattern(type.getAssociativeIndexType() != nullptr ? *type.getAssociativeIndexType() : bits, index);
                put_text(":");
            }
            put_pattern(*type.getArrayElementType(), element);
        });
    }
    put_text("}");
}

process::ValueId MessageWriter::pattern_string(const ast::Expression& value) {
    put_pattern(*value.type, body_.borrowed(value));
    return body_.builtin(Builtin::take_string, handle_bits);
}

process::ValueId MessageWriter::scope_for(BodyTranslator& body, const ast::Expression& format) {
    if (const slang::ConstantValue text = body.known(format).convertToStr(); text && !has_specifier(text.str(), "m"))
        return body.out.constant(handle_bits, 0);
    MessageWriter path(body);
    Arguments none;
    path.add_format(format, "%m", none);
    return path.take_string();
}

void MessageWriter::add_computed_format(Arguments arguments) {
    std::vector operands{body_.string_value(*arguments[0]), scope_for(body_, *arguments[0]),
                         body_.small(body_.time_unit())};
    for (const ast::Expression* argument : arguments.subspan(1)) {
        const bool is_pattern = argument->type->isAggregate();
        operands.push_back(body_.small(is_pattern ? machine::Kind::string : kind_of(*argument->type)));
        operands.push_back(is_pattern ? pattern_string(*argument) : body_.value(*argument));
    }
    add_step([this, operands] { body_.builtin(Builtin::put_format, 0, operands); });
}

} // namespace replay
