// slang's types and constants, as runs of bits.
#pragma once

#include "design/process/ir.hpp"
#include "frontend/verilog/prepare/parsed_design.hpp"

#include <unordered_map>

namespace slang::ast {
class FieldSymbol;
class ValueSymbol;
} // namespace slang::ast

namespace replay {

/// A construct that has no translation. It is an error only if the statement that holds it can run. The text is empty
/// if slang has reported an error there.
struct Untranslatable {
    slang::SourceLocation location;
    std::string text;
};

/// Why no value of this type can be simulated. Empty if one can.
std::string_view type_refusal(const ast::Type& type);

inline constexpr std::uint32_t handle_bits = 32;
inline constexpr std::uint32_t real_bits = 64;
inline constexpr std::uint32_t event_bits = 96;
/// Of a key of an array with a wildcard index.
inline constexpr std::uint32_t wildcard_bits = 128;

/// A queue, a dynamic array or an associative array.
bool is_container(const ast::Type& type);
/// Whether the type, or that of an element or a member at any depth, passes the test.
bool holds(const ast::Type& type, bool (*test)(const ast::Type&));
bool has_containers(const ast::Type& type);
bool has_handles(const ast::Type& type);
/// Whether it is made of integral values alone.
bool is_plain(const ast::Type& type);
machine::Kind kind_of(const ast::Type& type);
/// Of a struct or a union.
std::span<const ast::FieldSymbol* const> fields_of(const ast::Type& unpacked);

/// In a struct with handles, each member starts on a word.
std::uint64_t stored_width(const ast::Type& type);
/// The same, of a value. Throws Untranslatable.
std::uint32_t width_of(const ast::Type& type, slang::SourceLocation location);
/// Whether it is a fixed array of over 1 MiB, which is better not handled as one value.
bool is_large_array(const ast::Type& type);
process::Shape shape_of(const ast::Type& type);
/// Where a field lies within a struct or union.
std::uint32_t field_offset(const ast::Type& owner, const ast::Symbol& field);

/// For a type without handles.
process::Constant to_constant(const slang::ConstantValue& value, const ast::Type& type);
/// Eight bits a letter, and at least eight.
process::Constant text_constant(std::string_view text);
/// The type without its unpacked dimensions.
const ast::Type& element_type(const ast::Type& type);

/// The power of ten that this is of a femtosecond.
std::uint32_t exponent_of(const slang::TimeScaleValue& time);

/// Describes the types of a design that are not plain bits, each once.
class TypeTable {
public:
    /// Sets all that a variable has from its type. Returns how many structs lie within each other there.
    std::uint32_t describe(const ast::Type& type, process::Variable& variable);

private:
    struct Described {
        TypeRef type;
        std::uint32_t depth = 0;
    };
    Described described(const ast::Type& type);

    std::unordered_map<const ast::Type*, Described> known_;
};

} // namespace replay
