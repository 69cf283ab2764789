#pragma once

#include "frontend/verilog/prepare/body_translator.hpp"

namespace replay {

/// Turns the arguments of a printing task into a message and its values. What logic cannot format is a step of its own,
/// which adds to the machine's text. All arguments are evaluated before any step, as they may use that text too.
class MessageWriter {
public:
    using Arguments = std::span<const ast::Expression* const>;

    explicit MessageWriter(BodyTranslator& body) : body_(body) {}

    process::Message message{.parts = {{}}};

    void add_text(std::string_view text) { message.parts.back().text += text; }
    /// As %m.
    void add_scope() { add_part({.kind = process::MessagePart::Kind::path, .specifier = "%0s"}, {}); }
    /// `base` is the letter for values that no format takes.
    void add_arguments(Arguments arguments, char base);
    /// The first is a format, also if it is not constant.
    void add_formatted(Arguments arguments);

    // One of these comes last.
    void print();
    void write_to(process::ValueId file);
    process::ValueId take_bits(std::uint32_t width);
    process::ValueId take_string();

    /// The string for %m, if the format may need it.
    static process::ValueId scope_for(BodyTranslator& body, const ast::Expression& format);
    process::ValueId pattern_string(const ast::Expression& value);

private:
    /// What stands between a percent sign and its letter.
    struct Options {
        std::optional<std::uint32_t> width;
        std::optional<std::uint32_t> precision;
        bool left = false;
        bool zero = false;
    };

    static Options take_options(std::string_view& format);
    static std::string specifier(char letter, const Options& options);
    slang::TimeScale time_scale() const { return body_.scope().getTimeScale().value_or(slang::TimeScale()); }

    void add_format(const ast::Expression& format, std::string_view text, Arguments& rest);
    void add_part(process::MessagePart part, std::optional<process::ValueId> value);
    void add_value(const ast::Expression& value, char letter, const Options& options);
    void add_computed(const ast::Expression& value, char letter, const Options& options);
    void add_real(const ast::Expression& value, char letter, const Options& options);
    void add_string(const ast::Expression& value, Options options);
    void add_enum_name(const ast::Expression& value, const Options& options);
    void add_time(const ast::Expression& value, const Options& options);
    void add_step(std::function<void()> step);
    /// Makes a step of the parts so far.
    void close_parts();
    void run_steps();

    // message_patterns.cpp
    void put_text(std::string_view text);
    void put_value(const ast::Type& type, process::ValueId value, std::string_view specifier);
    void put_pattern(const ast::Type& type, process::ValueId value);
    void add_computed_format(Arguments arguments);

    BodyTranslator& body_;
    std::vector<process::ValueId> values_;
    std::vector<std::function<void()>> steps_;
};

} // namespace replay
