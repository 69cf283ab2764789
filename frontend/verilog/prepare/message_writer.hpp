#pragma once

#include "frontend/verilog/prepare/body_translator.hpp"

namespace replay {

/// Turns the arguments of a printing task into a message and its values.
class MessageWriter {
public:
    using Arguments = std::span<const ast::Expression* const>;

    explicit MessageWriter(BodyTranslator& body) : body_(body) {}

    process::Message message{.parts = {{}}};
    std::vector<process::ValueId> values;

    void add_text(std::string_view text) { message.parts.back().text += text; }
    /// `base` is the letter for values that no format takes.
    void add_arguments(Arguments arguments, char base);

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
    void add_real(const ast::Expression& value, char letter, const Options& options);
    void add_string(const ast::Expression& value, Options options);
    void add_enum_name(const ast::Expression& value, const Options& options);
    void add_time(const ast::Expression& value, const Options& options);

    BodyTranslator& body_;
};

} // namespace replay
