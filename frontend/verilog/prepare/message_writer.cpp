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

} // namespace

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
            add_value(argument, argument.type->isFloating() ? 'g' : base, {});
    }
}

void MessageWriter::add_format(const ast::Expression& format, std::string_view text, Arguments& rest) {
    for (std::size_t percent = text.find('%'); percent != std::string_view::npos; percent = text.find('%')) {
        add_text(text.substr(0, percent));
        text.remove_prefix(percent + 1);
        const Options options = take_options(text);
        if (text.empty()) return add_text("%");
        const auto letter = static_cast<char>(std::tolower(static_cast<unsigned char>(text[0])));
        text.remove_prefix(1);
        if (letter == '%') {
            add_text("%");
        } else if (letter == 'm') {
            add_part({.kind = PartKind::path,
                      .specifier = specifier('s', {.width = options.width.value_or(0), .left = options.left})},
                     {});
        } else {
            if (rest.empty())
                throw Untranslatable{format.sourceRange.start(), std::format("there is no value for %{}", letter)};
            add_value(*rest.front(), letter == 'x' ? 'h' : letter, options);
            rest = rest.subspan(1);
        }
    }
    add_text(text);
}

void MessageWriter::add_part(process::MessagePart part, std::optional<process::ValueId> value) {
    if (value) values.push_back(*value);
    part.text = std::move(message.parts.back().text);
    message.parts.back() = std::move(part);
    message.parts.emplace_back();
}

void MessageWriter::add_value(const ast::Expression& value, char letter, const Options& options) {
    if (value.kind == ast::ExpressionKind::EmptyArgument) return add_text(" ");
    if (letter == 't') return add_time(value, options);
    if (value.type->isString() && letter == 's') return add_string(value, options);
    if (value.type->isFloating() || letter == 'e' || letter == 'f' || letter == 'g')
        return add_real(value, letter, options);
    if (letter == 'p' && value.type->isEnum()) return add_enum_name(value, {.width = options.width.value_or(0)});
    if (letter == 'p' && value.type->isSimpleBitVector())
        return add_value(value, 'd', {.width = options.width.value_or(0)});
    if (!value.type->isIntegral() || std::string_view("bodhsc").find(letter) == std::string_view::npos)
        throw Untranslatable{
            value.sourceRange.start(),
            std::format("this cannot be printed with %{}; print an integer with %b, %o, %d, %h, %c, %s or %t", letter)};
    add_part({.kind = PartKind::value, .specifier = specifier(letter, options), .is_signed = value.type->isSigned()},
             body_.value(value));
}

void MessageWriter::add_real(const ast::Expression& value, char letter, const Options& options) {
    const std::uint32_t width = options.width.value_or(0);
    const std::uint32_t digits = letter == 'd' ? 0 : options.precision.value_or(6);
    const std::uint32_t unit = exponent_of(time_scale().base);
    if (call_to(value, "$realtime") != nullptr && letter != 'e') {
        const std::uint32_t decimals = letter == 'g' ? unit - exponent_of(time_scale().precision) : digits;
        return add_part({.kind = PartKind::fixed,
                         .exponent = process::at_precision,
                         .unit = unit,
                         .decimals = decimals,
                         .columns = width},
                        body_.out.add(process::Code::time, 64, {}, process::at_precision));
    }
    const slang::ConstantValue known = body_.known(value).convertToReal();
    if (!known || std::string_view("defg").find(letter) == std::string_view::npos)
        throw Untranslatable{value.sourceRange.start(),
                             "real numbers can be used only in constants; use fixed-point integers"};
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
        return add_arguments(call->arguments(), 'd');
    if (const auto* parts = value.as_if<ast::ConcatenationExpression>(); parts != nullptr && options.width == 0U) {
        for (const ast::Expression* part : parts->operands()) add_string(*part, options);
        return;
    }
    const ast::CallExpression* name = call_to(value, "name");
    if (name == nullptr)
        throw Untranslatable{value.sourceRange.start(),
                             "a string must be a constant, $sformatf or an enum's name(); keep other text in a vector"};
    add_enum_name(*name->arguments()[0], options);
}

void MessageWriter::add_enum_name(const ast::Expression& value, const Options& options) {
    process::Writer& out = body_.out;
    const process::ValueId subject = body_.value(value);
    const auto members = value.type->getCanonicalType().as<ast::EnumType>().values();
    std::size_t letters = 1;
    for (const ast::EnumValueSymbol& member : members) letters = std::max(letters, member.name.size());
    const auto width = static_cast<std::uint32_t>(8 * letters);
    process::ValueId name = out.constant(width, 0);
    for (const ast::EnumValueSymbol& member : members) {
        if (member.getValue().hasUnknown()) continue;
        const process::ValueId is_this =
            out.operate(Op::equal, subject, out.constant(to_constant(member.getValue(), *value.type)));
        name = out.choose(is_this, out.resize(out.constant(text_constant(member.name)), width), name);
    }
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
    part.is_signed = value.type->isSigned();
    add_part(part, body_.value(value));
}

} // namespace replay
