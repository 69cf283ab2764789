#pragma once

#include "frontend/verilog/prepare/system_tasks.hpp"

namespace replay {

/// Turns the arguments of $display or one of its relatives into a format with one explicit specifier for each value.
class Message {
public:
    using Arguments = std::span<const ast::Expression* const>;

    Message(Rewrite& rewrite, const Walk& walk, const ast::Scope& scope, const PrintingTasks::TimeFormat& time_format,
            int precision)
        : rewrite_(rewrite), walk_(walk), scope_(scope), time_format_(time_format), precision_(precision) {}

    void add_text(std::string_view text) { parts.back().text += text; }
    /// `base` is the letter for values that no format asks for.
    void add_arguments(Arguments arguments, char base);

    std::vector<FormatPart> parts{{}};
    std::vector<Code> values;

private:
    /// What stands between a % and its letter.
    struct Options {
        std::optional<std::uint32_t> width;
        std::optional<std::uint32_t> precision;
        bool left = false;
        bool zero = false;
    };

    static Options take_options(std::string_view& format);
    static std::string specifier(char letter, const Options& options);

    void add_format(const ast::Expression& format, std::string_view text, Arguments& rest);
    void add_real(const ast::Expression& value, char letter, const Options& options);
    void add_value(const ast::Expression& value, char letter, const Options& options);
    void add_string(const ast::Expression& value, Options options);
    void add_time(const ast::Expression& value, const Options& options);
    void add_field(Code value, std::string specifier);
    /// `value * 10^shift`, shown with a point before the last `decimals` digits.
    void add_fixed_point(const Code& value, int shift, int decimals, std::size_t width);
    int unit() const;

    Rewrite& rewrite_;
    const Walk& walk_;
    const ast::Scope& scope_;
    const PrintingTasks::TimeFormat& time_format_;
    int precision_;
};

} // namespace replay
