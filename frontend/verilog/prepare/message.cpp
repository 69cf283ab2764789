#include "frontend/verilog/prepare/message.hpp"

#include <charconv>
#include <slang/ast/types/AllTypes.h>

namespace replay {
namespace {

const ast::CallExpression* call_to(const ast::Expression& expression, std::string_view name) {
    const auto* call = as_written(expression).as_if<ast::CallExpression>();
    return call != nullptr && call->isSystemCall() && call->getSubroutineName() == name ? call : nullptr;
}

const ast::CallExpression* nested_format(const ast::Expression& expression) {
    const ast::CallExpression* call = call_to(expression, "$sformatf");
    return call != nullptr ? call : call_to(expression, "$psprintf");
}

/// The `a` of `a.method` or `a.method()`.
Code method_subject(const syntax::SyntaxNode& call) {
    if (const auto* inner = call.as_if<syntax::ParenthesizedExpressionSyntax>())
        return method_subject(*inner->expression);
    if (const auto* invocation = call.as_if<syntax::InvocationExpressionSyntax>())
        return method_subject(*invocation->left);
    return *call.childNode(0);
}

std::optional<std::uint32_t> take_number(std::string_view& text) {
    std::uint16_t number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc()) return {};
    text.remove_prefix(static_cast<std::size_t>(end - text.data()));
    return number;
}

} // namespace

Message::Options Message::take_options(std::string_view& format) {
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

std::string Message::specifier(char letter, const Options& options) {
    const std::string width = options.width.value_or(0) > 0 ? std::to_string(*options.width) : "";
    return std::format("%{}{}{}{}", options.left ? "-" : "", options.zero || options.width == 0U ? "0" : "", width,
                       letter);
}

int Message::unit() const { return exponent_of(scope_.getTimeScale().value().base); }

void Message::add_arguments(Arguments arguments, char base) {
    while (!arguments.empty()) {
        const ast::Expression& argument = *arguments.front();
        arguments = arguments.subspan(1);
        const bool is_text = argument.isImplicitString() && argument.kind != ast::ExpressionKind::Concatenation;
        const slang::ConstantValue text =
            is_text && nested_format(argument) == nullptr ? rewrite_.constant(argument) : nullptr;
        if (argument.kind == ast::ExpressionKind::EmptyArgument)
            add_text(" ");
        else if (text && (argument.kind == ast::ExpressionKind::StringLiteral ||
                          text.convertToStr().str().find('%') != std::string::npos))
            add_format(argument, text.convertToStr().str(), arguments);
        else if (text || argument.type->isString())
            add_string(argument, {.width = 0});
        else if (argument.type->isFloating())
            add_value(argument, 'g', {});
        else
            add_value(argument, base, {});
    }
}

void Message::add_format(const ast::Expression& format, std::string_view text, Arguments& rest) {
    const slang::SourceLocation location = format.sourceRange.start();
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
            add_field(rewrite_.path_of(scope_),
                      specifier('s', {.width = options.width.value_or(0), .left = options.left}));
        } else {
            if (rest.empty()) rewrite_.refuse(location, std::format("there is no value for %{}", letter));
            add_value(*rest.front(), letter == 'x' ? 'h' : letter, options);
            rest = rest.subspan(1);
        }
    }
    add_text(text);
}

void Message::add_field(Code value, std::string specifier) {
    values.push_back(std::move(value));
    parts.back().specifier = std::move(specifier);
    parts.emplace_back();
}

void Message::add_value(const ast::Expression& value, char letter, const Options& options) {
    const slang::SourceLocation location = value.sourceRange.start();
    if (value.kind == ast::ExpressionKind::EmptyArgument) return add_text(" ");
    if (letter == 't') return add_time(value, options);
    if (value.type->isString()) return add_string(value, options);
    if (value.type->isFloating() || letter == 'e' || letter == 'f' || letter == 'g')
        return add_real(value, letter, options);
    if (!value.type->isIntegral() || std::string_view("bodhsc").find(letter) == std::string_view::npos)
        rewrite_.refuse(
            location,
            std::format("this cannot be printed with %{}; print an integer with %b, %o, %d, %h, %c, %s or %t", letter));
    walk_(value);
    // In braces, Yosys takes a string literal for a value and not for another format.
    add_field(value.kind == ast::ExpressionKind::StringLiteral ? Code{"{", value, "}"} : Code(value),
              specifier(letter, options));
}

void Message::add_real(const ast::Expression& value, char letter, const Options& options) {
    const slang::SourceLocation location = value.sourceRange.start();
    const std::uint32_t width = options.width.value_or(0);
    const std::uint32_t digits = letter == 'd' ? 0 : options.precision.value_or(6);
    if (call_to(value, "$realtime") != nullptr) {
        const int own = exponent_of(scope_.getTimeScale().value().precision);
        const int decimals = letter == 'g' ? unit() - own : static_cast<int>(digits);
        return add_fixed_point(rewrite_.time(scope_, precision_, location), precision_ - unit() + decimals, decimals,
                               width);
    }
    const slang::ConstantValue known = rewrite_.constant(value).convertToReal();
    if (!known) rewrite_.refuse(location, "real numbers can be used only in constants; use fixed-point integers");
    const double number = known.real();
    const std::string form =
        std::format("{{:{}{}.{}{}}}",
                    options.left   ? "<"
                    : options.zero ? "0"
                                   : "",
                    width == 0 ? "" : std::to_string(width), digits, letter == 'e' || letter == 'g' ? letter : 'f');
    add_text(std::vformat(form, std::make_format_args(number)));
}

void Message::add_string(const ast::Expression& value, Options options) {
    options.width = options.width.value_or(0);
    if (const slang::ConstantValue known = rewrite_.constant(value))
        return add_field(rewrite_.as_bits(value, known.convertToStr().str().size()), specifier('s', options));
    if (const ast::CallExpression* call = nested_format(value); call != nullptr && options.width == 0U)
        return add_arguments(call->arguments(), 'd');
    const ast::CallExpression* name = call_to(value, "name");
    if (name == nullptr)
        rewrite_.refuse(value.sourceRange.start(),
                        "a string must be a constant, $sformatf or an enum's name(); keep other text in a vector");
    const ast::Type& type = name->arguments()[0]->type->getCanonicalType();
    walk_(*name->arguments()[0]);
    const Code subject = method_subject(*name->syntax);
    Code choice;
    for (const ast::EnumValueSymbol& member : type.as<ast::EnumType>().values())
        choice += {"(",    subject,
                   ") ==", member.getValue().integer().toString(slang::LiteralBase::Binary, true),
                   "?",    string_literal(member.name),
                   ":"};
    add_field(choice += "8'd0", specifier('s', options));
}

void Message::add_time(const ast::Expression& value, const Options& options) {
    const bool is_exact = call_to(value, "$realtime") != nullptr;
    if (!is_exact) walk_(value);
    const Code time = is_exact ? rewrite_.time(scope_, precision_, value.sourceRange.start()) : Code(value);
    const std::size_t width = options.width.value_or(time_format_.width);
    add_fixed_point(time, (is_exact ? precision_ : unit()) - time_format_.exponent + time_format_.decimals,
                    time_format_.decimals, width - std::min(width, time_format_.suffix.size()));
    add_text(time_format_.suffix);
}

void Message::add_fixed_point(const Code& value, int shift, int decimals, std::size_t width) {
    const std::uint64_t factor = power_of_ten(std::abs(shift));
    const std::string scaling =
        shift >= 0 ? std::format("* 64'd{})", factor) : std::format("+ 64'd{}) / 64'd{}", factor / 2, factor);
    add_field({"(64'(", value, ")", scaling}, std::format("%{}.{}f", width, decimals));
}

} // namespace replay
