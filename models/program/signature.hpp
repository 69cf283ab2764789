// What a kernel's mangled name says about its parameters. The stand-in compiles this too.
#pragma once

#include "models/program/entries.hpp"
#include "state/image/layout.hpp"
#include <algorithm>

namespace replay::program {

struct NumberType {
    Numeric numeric = Numeric::bits; ///< `bits` if it is not known.
    std::uint32_t width = 32;

    bool is_known() const { return numeric != Numeric::bits; }
    /// From "f32" or "u8". Throws Error for anything else.
    static NumberType parse(std::string_view text);
};

struct Argument {
    Parameter place;
    bool is_plain = false;   ///< A number or a pointer, so that all its bytes count.
    bool is_pointer = false; ///< As far as is known.
    bool is_const = false;   ///< Whether what it points to is.
    NumberType type;         ///< Its own, or that of what it points to.
};

struct Signature {
    Signature() = default;
    Signature(const std::string& mangled, std::span<const Parameter> parameters);

    std::string name; ///< Demangled, with template arguments, and without the result and the parameters.
    std::vector<Argument> arguments;
    NumberType likely; ///< For a pointer inside a struct: the first real type that the declaration mentions.

    /// Whether any argument may hold padding.
    bool has_structs() const { return !std::ranges::all_of(arguments, &Argument::is_plain); }
    /// The type behind the pointer in this argument, counted from 1.
    NumberType type_behind(std::uint32_t argument) const;
    /// The argument, from 1, that holds this byte, or 0.
    std::uint32_t argument_at(std::size_t offset) const;
};

/// The name itself, if it is not mangled.
std::string demangled(const std::string& name);

} // namespace replay::program
