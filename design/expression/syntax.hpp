// A Verilog expression as it was written. docs/guide/find.md describes the language.
#pragma once

#include "support/bits.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace replay::expression {

inline constexpr std::uint32_t deepest = 500;   ///< Levels of operators and brackets.
inline constexpr std::uint32_t widest = 65'536; ///< Bits in any value.

struct Literal {
    Bits value;
    Bits unknown; ///< The bits of x, z and ? digits, which are 0 in `value`.
    bool is_signed = false;
    bool sized = false;
    bool is_real = false; ///< If so, the value is a double.
    bool fills = false;   ///< '0, '1 or 'x: its one bit is repeated to any width.
};

enum class Kind : std::uint8_t {
    literal,
    name,      ///< (components and selects...), the first a component.
    component, ///< `text`, which follows a dot unless it is the first.
    select,    ///< (index), or (a, b) with ":", "+:" or "-:" in `text`.
    unary,     ///< (a), with the operator in `text`.
    binary,    ///< (a, b), likewise.
    choice,    ///< (condition, if true, if false)
    concat,    ///< (parts...), the most significant first.
    replicate, ///< (count, a concat)
    call,      ///< (a), or (a, cycles) for $past, with the function in `text`.
    cast,      ///< (width, a)
    inside,    ///< (a, members...), where a range is a select.
};

struct Node {
    Kind kind = Kind::literal;
    std::size_t at = 0; ///< Where errors point, in bytes.
    std::string text;
    std::vector<std::uint32_t> operands;
    Literal literal;
};

/// Each node comes after its operands, so the last is the whole.
using Tree = std::vector<Node>;

/// Throws Error, and nothing else, unless the text is one expression within the limits above.
Tree parse(std::string_view text);

/// Reads the number or string that starts at `at`, and moves `at` past it.
Literal read_literal(std::string_view text, std::size_t& at);

/// Throws an Error that quotes the text and points at a byte of it.
[[noreturn]] void fail(std::string_view text, std::size_t at, std::string_view message);

} // namespace replay::expression
