#include "models/program/signature.hpp"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <cxxabi.h>
#include <memory>

namespace replay::program {
namespace {

struct NamedType {
    std::string_view name;
    NumberType type;
    bool is_scalar = true;
};

constexpr NumberType f16{Numeric::real, 16};
constexpr NumberType f32{Numeric::real, 32};
constexpr NumberType f64{Numeric::real, 64};
constexpr NumberType signed_type(std::uint32_t width) { return {Numeric::signed_integer, width}; }
constexpr NumberType unsigned_type(std::uint32_t width) { return {Numeric::unsigned_integer, width}; }

constexpr NamedType named_types[] = {{"float", f32},
                                     {"double", f64},
                                     {"__half", f16},
                                     {"_Float16", f16},
                                     {"c10::Half", f16},
                                     {"__half2", f16, false},
                                     {"float2", f32, false},
                                     {"float3", f32, false},
                                     {"float4", f32, false},
                                     {"double2", f64, false},
                                     {"double3", f64, false},
                                     {"double4", f64, false},
                                     {"bool", unsigned_type(8)},
                                     {"char", signed_type(8)},
                                     {"signed char", signed_type(8)},
                                     {"unsigned char", unsigned_type(8)},
                                     {"short", signed_type(16)},
                                     {"unsigned short", unsigned_type(16)},
                                     {"int", signed_type(32)},
                                     {"unsigned int", unsigned_type(32)},
                                     {"long", signed_type(64)},
                                     {"unsigned long", unsigned_type(64)},
                                     {"long long", signed_type(64)},
                                     {"unsigned long long", unsigned_type(64)}};

bool remove_suffix(std::string_view& text, std::string_view suffix) {
    if (!text.ends_with(suffix)) return false;
    text.remove_suffix(suffix.size());
    return true;
}

void read_type(std::string_view text, Argument& argument) {
    remove_suffix(text, " restrict");
    argument.is_pointer = remove_suffix(text, "*");
    remove_suffix(text, " volatile");
    argument.is_const = remove_suffix(text, " const");
    const auto* found = std::ranges::find(named_types, text, &NamedType::name);
    const bool is_named = found != std::end(named_types);
    argument.is_plain = argument.is_pointer || (is_named && found->is_scalar);
    if (is_named) argument.type = found->type;
}

/// The places of a letter outside all brackets. An opening bracket counts as outside its own.
std::vector<std::size_t> outermost(std::string_view text, char letter) {
    std::vector<std::size_t> places;
    int depth = 0;
    for (std::size_t i = 0; i < text.size(); ++i) {
        if (depth == 0 && text[i] == letter) places.push_back(i);
        if (std::string_view("<({[").find(text[i]) != std::string_view::npos) ++depth;
        if (std::string_view(">)}]").find(text[i]) != std::string_view::npos) --depth;
    }
    return places;
}

NumberType first_real_type(std::string_view text) {
    const auto is_letter = [&](std::size_t at) {
        return at < text.size() && (std::isalnum(static_cast<unsigned char>(text[at])) != 0 || text[at] == '_');
    };
    NumberType type;
    // A 16-bit brain float is none of our types, and kernels over it mention float too.
    std::size_t first = std::min(text.find("BFloat16"), text.find("bfloat16"));
    for (const NamedType& one : named_types) {
        if (one.type.numeric != Numeric::real) continue;
        for (std::size_t at = text.find(one.name); at < first; at = text.find(one.name, at + 1)) {
            if (is_letter(at - 1) || is_letter(at + one.name.size())) continue;
            first = at;
            type = one.type;
        }
    }
    return type;
}

} // namespace

NumberType NumberType::parse(std::string_view text) {
    for (const NamedType& one : named_types) {
        const Numeric numeric = one.type.numeric;
        const char letter = numeric == Numeric::real ? 'f' : numeric == Numeric::signed_integer ? 'i' : 'u';
        if (text == letter + std::to_string(one.type.width)) return one.type;
    }
    throw Error("a type is f16, f32, f64, or i or u with 8, 16, 32 or 64; not '{}'", text);
}

std::string demangled(const std::string& name) {
    if (!name.starts_with("_Z")) return name;
    const std::unique_ptr<char, void (*)(void*)> text(abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr),
                                                      std::free);
    return text ? text.get() : name;
}

Signature::Signature(const std::string& mangled, std::span<const Parameter> parameters) : name(demangled(mangled)) {
    // With no declaration to go by, what has the size of a number is taken for one.
    for (const Parameter& one : parameters)
        arguments.push_back({.place = one, .is_plain = !mangled.starts_with("_Z") && (one.size == 4 || one.size == 8)});
    likely = first_real_type(name);
    const std::vector<std::size_t> opening = outermost(name, '(');
    if (!mangled.starts_with("_Z") || opening.empty() || !name.ends_with(')')) return;

    const std::string list = name.substr(opening.back() + 1, name.size() - opening.back() - 2) + ", ";
    name.resize(opening.back());
    if (name.starts_with("void ")) name.erase(0, 5);
    const std::vector<std::size_t> commas = outermost(list, ',');
    if (commas.size() != arguments.size()) return;
    for (std::size_t i = 0, start = 0; i < commas.size(); start = commas[i++] + 2)
        read_type(std::string_view(list).substr(std::min(start, commas[i]), commas[i] - start), arguments[i]);
}

NumberType Signature::type_behind(std::uint32_t argument) const {
    if (argument == 0 || argument > arguments.size()) return likely;
    const Argument& one = arguments[argument - 1];
    return one.is_pointer && one.type.is_known() ? one.type : likely;
}

std::uint32_t Signature::argument_at(std::size_t offset) const {
    for (std::uint32_t i = 0; i < arguments.size(); ++i)
        if (offset - arguments[i].place.offset < arguments[i].place.size) return i + 1;
    return 0;
}

} // namespace replay::program
