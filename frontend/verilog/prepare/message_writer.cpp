#include "frontend/verilog/prepare/message_writer.hpp"

#include <charconv>
#include <cmath>

namespace replay {
namespace {

using PartKind = process::MessagePart::Kind;

const ast::CallExpression* call_to(const ast::Expression& expression, std::string_view name) {
    const auto* call = expression.unwrapImplicitConversions().as_if<ast::CallExpression>();
    return call != nullptr && call->isSystemCall() && call->getSubroutineName() == name ? call : nullptr;
}

const ast::CallExpression* nested_format(const ast::Expression& expression) {
    const ast::CallExpression* call = call_to(expression, "$sformatf");
    return call != nullptr ? call : call_to(expression, "$psprintf");
}

std::optional<std::uint32_t> take_number(std::string_view& text) {
    std::uint16_t number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc()) return {};
    text.remove_prefix(static_cast<std::size_t>(end - text.data()));
    return number;
}

/// The letters of an enum's name, or if it has none, of its value in decimal. Logic can compute both.
process::ValueId name_or_number(BodyTranslator& body, const ast::Type& type, process::ValueId value) {
    process::Writer& out = body.out;
    const process::ValueId name = body.enum_name(type, value);
    const std::uint32_t bits = out.width(value);
    const auto is_plain = [](const ast::EnumValueSymbol& member) { return !member.getValue().hasUnknown(); };
    if (bits < word_bits &&
        std::ranges::count_if(type.getCanonicalType().as<ast::EnumType>().values(), is_plain) == 1L << bits)
        return name;
    const std::uint32_t width = std::max(bits, 8U);
    const process::ValueId is_negative = type.isSigned() ? out.slice(value, bits - 1, 1) : out.constant(1, 0);
    process::ValueId rest = out.resize(value, width, type.isSigned());
    rest = out.choose(is_negative, out.operate(Op::subtract, out.constant(width, 0), rest), rest);
    process::ValueId sign = out.choose(is_negative, out.constant(8, '-'), out.constant(8, 0));
    std::vector<process::ValueId> letters;
    const auto digits = static_cast<std::uint32_t>(bits * std::log10(2.0)) + (type.isSigned() ? 2 : 1);
    while (letters.size() < digits) {
        const process::ValueId goes_on = letters.empty() ? out.constant(1, 1) : out.truth(rest);
        const process::ValueId digit = out.resize(out.operate(Op::remainder, rest, out.constant(width, 10)), 8);
        letters.push_back(out.choose(goes_on, out.operate(Op::add, digit, out.constant(8, '0')), sign));
        sign = out.choose(goes_on, sign, out.constant(8, 0));
        rest = out.operate(Op::divide, rest, out.constant(width, 10));
    }
    const std::uint32_t longest = std::max(out.width(name), 8 * digits);
    return out.choose(out.truth(name), out.resize(name, longest), out.resize(out.concat(std::move(letters)), longest));
}

} // namespace

bool has_specifier(std::string_view format, std::string_view letters) {
    for (std::size_t at = format.find('%'); at < format.size(); at = format.find('%', at + 1)) {
        at = format.find_first_not_of("-.0123456789", at + 1);
        if (at == std::string_view::npos) break;
        if (letters.find(static_cast<char>(format[at] | ' ')) != std::string_view::npos) return true;
    }
    return false;
}

void MessageWriter::close_parts() {
    if (message.parts.size() == 1 && message.parts[0].text.empty()) return;
    const std::uint32_t index = body_.module.add_message({.parts = std::exchange(message.parts, {{}})}, body_.scope());
    steps_.emplace_back(
        [this, index, values = std::exchange(values_, {})] { body_.out.add(process::Code::format, 0, values, index); });
}

void MessageWriter::add_step(std::function<void()> step) {
    close_parts();
    steps_.push_back(std::move(step));
}

void MessageWriter::run_steps() {
    for (const auto& step : steps_) step();
}

void MessageWriter::print() {
    run_steps();
    body_.out.add(process::Code::print, 0, std::move(values_),
                  body_.module.add_message(std::move(message), body_.scope()));
}

void MessageWriter::write_to(process::ValueId file) {
    close_parts();
    run_steps();
    body_.builtin(machine::Builtin::write_file, 0, {file});
}

process::ValueId MessageWriter::take_bits(std::uint32_t width) {
    if (steps_.empty())
        return body_.out.add(process::Code::format, width, std::move(values_),
                             body_.module.add_message(std::move(message), body_.scope()));
    close_parts();
    run_steps();
    return body_.builtin(machine::Builtin::take_bits, width);
}

process::ValueId MessageWriter::take_string() {
    close_parts();
    run_steps();
    return body_.builtin(machine::Builtin::take_string, handle_bits);
}

void MessageWriter::add_formatted(Arguments arguments) {
    const slang::ConstantValue text = body_.known(*arguments[0]).convertToStr();
    if (!text) return add_computed_format(arguments);
    Arguments rest = arguments.subspan(1);
    add_format(*arguments[0], text.str(), rest);
    add_arguments(rest, 'd');
}

MessageWriter::Options MessageWriter::take_options(std::string_view& format) {
    const std::string_view flags = format.substr(0, format.find_first_not_of("-0"));
    format.remove_prefix(flags.size());
    Options options{.width = take_number(format),
                    .left = flags.find('-') != std::string_view::npos,
                    .zero = flags.find('0') != std::string_view::npos};
    if (options.zero && !options.width) options.width = 0;
    if (format.starts_with('.')) {
        format.remove_prefix(1);
        options.precision = take_number(format).value_or(0);
    }
    return options;
}

std::string MessageWriter::specifier(char letter, const Options& options) {
    const std::string width = options.width.value_or(0) > 0 ? std::to_string(*options.width) : "";
    return std::format("%{}{}{}{}", options.left ? "-" : "", options.zero || options.width == 0U ? "0" : "", width,
                       letter);
}

void MessageWriter::add_arguments(Arguments arguments, char base) {
    while (!arguments.empty()) {
        const ast::Expression& argument = *arguments.front();
        arguments = arguments.subspan(1);
        const bool is_text = argument.isImplicitString() && argument.kind != ast::ExpressionKind::Concatenation;
        const slang::ConstantValue text =
            is_text && nested_format(argument) == nullptr ? body_.known(argument).convertToStr() : nullptr;
        if (argument.kind == ast::ExpressionKind::EmptyArgument)
            add_text(" ");
        else if (text &&
                 (argument.kind == ast::ExpressionKind::StringLiteral || text.str().find('%') != std::string::npos))
            add_format(argument, text.str(), arguments);
        else if (text || argument.type->isString())
            add_string(argument, {.width = 0});
        else
            add_value(argument, argument.type->isFloating() ? 'g' : argument.type->isAggregate() ? 'p' : base, {});
    }
}

void MessageWriter::add_format(const ast::Expression& format, std::string_view text, Arguments& rest) {
    for (std::size_t percent = text.find('%'); percent != std::string_view::npos; percent = text.find('%')) {
        add_text(text.substr(0, percent));
        text.remove_prefix(percent + 1);
        const Options options = take_options(text);
        if (text.empty()) return add_text("%");
        const auto letter = static_cast<char>(std::tolower(static_cast<unsigned char>(text[0])));
        const char given = text[0];
        text.remove_prefix(1);
        if (letter == '%') {
            add_text("%");
        } else if (letter == 'l') {
            const ast::DefinitionSymbol* definition = body_.scope().asSymbol().getDeclaringDefinition();
            add_text(std::format("work.{}", definition != nullptr ? definition->name : "$unit"));
        } else if (letter == 'm') {
            add_part({.kind = PartKind::path,
                      .specifier = specifier('s', {.width = options.width.value_or(0), .left = options.left})},
                     {});
        } else {
            if (rest.empty())
                throw Untranslatable{format.sourceRange.start(), std::format("there is no value for %{}", letter)};
            add_value(*rest.front(), letter == 'x' ? 'h' : given == 'E' || given == 'G' ? given : letter, options);
            rest = rest.subspan(1);
        }
    }
    add_text(text);
}

void MessageWriter::add_part(process::MessagePart part, std::optional<process::ValueId> value) {
    if (value) values_.push_back(*value);
    part.text = std::move(message.parts.back().text);
    message.parts.back() = std::move(part);
    message.parts.emplace_back();
}

void MessageWriter::add_value(const ast::Expression& value, char letter, const Options& options) {
    if (value.kind == ast::ExpressionKind::EmptyArgument) return add_text(" ");
    if (letter == 't') return add_time(value, options);
    const ast::Type& type = *value.type;
    if (type.isString() && letter == 's') return add_string(value, options);
    if (letter == 'p' && type.isEnum())
        return add_part({.kind = PartKind::value, .specifier = specifier('s', {.width = 0})},
                        name_or_number(body_, type, body_.value(value)));
    if (letter == 's' && type.isEnum())
        return add_enum_name(value, {.width = options.width.value_or(0), .left = options.left});
    if (letter == 'p' && (type.isAggregate() || type.isStruct() || type.isString())) {
        // Another argument may change the containers before they are printed.
        const process::ValueId whole = body_.value(value);
        return add_step([this, &type, whole] { put_pattern(type, whole); });
    }
    if (letter == 'v' && type.isIntegral())
        return add_part({.kind = PartKind::value, .specifier = specifier('s', options)},
                        body_.module.strength_text(body_, value));
    if (type.isAggregate() || std::string_view("bodhscefgEGpuz").find(letter) == std::string_view::npos)
        throw Untranslatable{value.sourceRange.start(), std::format("this cannot be printed with %{}; use %{}", letter,
                                                                    type.isAggregate() ? 'p' : 'b')};
    if (type.isString() || letter == 'u' || letter == 'z') return add_computed(value, letter, options);
    if (type.isFloating() || std::string_view("efgEG").find(letter) != std::string_view::npos)
        return add_real(value, letter == 'p' ? 'g' : letter, options);
    if (letter == 'p') return add_value(value, 'd', {.width = options.width.value_or(0)});
    add_part({.kind = PartKind::value, .specifier = specifier(letter, options), .is_signed = value.type->isSigned()},
             body_.value(value));
}

void MessageWriter::add_computed(const ast::Expression& value, char letter, const Options& options) {
    std::string form = specifier(letter, options);
    if (options.precision) form.insert(form.size() - 1, std::format(".{}", *options.precision));
    const process::ValueId given = body_.value(value);
    add_step([this, &value, given, form] { put_value(*value.type, given, form); });
}

void MessageWriter::add_real(const ast::Expression& value, char letter, const Options& options) {
    const std::uint32_t width = options.width.value_or(0);
    const std::uint32_t digits = letter == 'd' ? 0 : options.precision.value_or(6);
    const std::uint32_t unit = exponent_of(time_scale().base);
    if (call_to(value, "$realtime") != nullptr && (letter == 'd' || letter == 'f' || letter == 'g')) {
        const std::uint32_t decimals = letter == 'g' ? unit - exponent_of(time_scale().precision) : digits;
        return add_part({.kind = PartKind::fixed,
                         .exponent = process::at_precision,
                         .unit = unit,
                         .decimals = decimals,
                         .columns = width},
                        body_.out.add(process::Code::time, 64, {}, process::at_precision));
    }
    const slang::ConstantValue known = body_.known(value).convertToReal();
    if (!known || std::string_view("defgEG").find(letter) == std::string_view::npos)
        return add_computed(value, letter, options);
    const double number = letter == 'd' ? std::round(known.real()) : double{known.real()};
    const std::string_view fill = options.left ? "<" : options.zero ? "0" : "";
    const std::string form = std::format("{{:{}{}.{}{}}}", fill, width == 0 ? "" : std::to_string(width), digits,
                                         letter == 'd' ? 'f' : letter);
    add_text(std::vformat(form, std::make_format_args(number)));
}

void MessageWriter::add_string(const ast::Expression& value, Options options) {
    options.width = options.width.value_or(0);
    if (const slang::ConstantValue known = body_.known(value).convertToStr())
        return add_part({.kind = PartKind::value, .specifier = specifier('s', options)},
                        body_.out.constant(text_constant(known.str())));
    if (const ast::CallExpression* call = nested_format(value); call != nullptr && options.width == 0U)
        return add_formatted(call->arguments());
    if (const auto* parts = value.as_if<ast::ConcatenationExpression>(); parts != nullptr && options.width == 0U) {
        for (const ast::Expression* part : parts->operands())
            if (!part->type->isVoid()) add_string(*part, options);
        return;
    }
    const ast::CallExpression* name = call_to(value, "name");
    if (name == nullptr) return add_computed(value, 's', options);
    add_enum_name(*name->arguments()[0], options);
}

void MessageWriter::add_enum_name(const ast::Expression& value, const Options& options) {
    const process::ValueId name = body_.enum_name(*value.type, body_.value(value));
    add_part({.kind = PartKind::value, .specifier = specifier('s', options)}, name);
}

void MessageWriter::add_time(const ast::Expression& value, const Options& options) {
    process::MessagePart part{
        .kind = PartKind::time, .exponent = exponent_of(time_scale().base), .columns = options.width};
    if (call_to(value, "$realtime") != nullptr) {
        part.exponent = process::at_precision;
        return add_part(part, body_.out.add(process::Code::time, 64, {}, process::at_precision));
    }
    if (const slang::ConstantValue known = value.type->isFloating() ? body_.known(value).convertToReal() : nullptr) {
        const double femtoseconds =
            known.real() * static_cast<double>(process::power_of_ten(std::exchange(part.exponent, 0)));
        return add_part(part, body_.out.constant(64, static_cast<std::uint64_t>(std::llround(femtoseconds))));
    }
    if (value.type->isFloating()) {
        const std::vector operands{body_.value(value), body_.small(part.exponent),
                                   body_.small(options.width.value_or(machine::none))};
        return add_step([this, operands] { body_.builtin(machine::Builtin::put_real_time, 0, operands); });
    }
    part.is_signed = value.type->isSigned();
    add_part(part, body_.value(value));
}

} // namespace replay
