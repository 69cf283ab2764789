#include "models/program/parameter_loads.hpp"

#include "models/program/sass.hpp"
#include "support/text/numbers.hpp"

#include <algorithm>
#include <cctype>
#include <map>

namespace replay::program {
namespace {

constexpr std::uint64_t most_bytes = 1 << 16; // A constant bank.

std::vector<Parameter> merged(std::vector<Parameter> loads) {
    std::ranges::sort(loads, {}, &Parameter::offset);
    std::vector<Parameter> all;
    for (const Parameter& one : loads) {
        if (all.empty() || one.offset > all.back().offset + all.back().size) all.push_back(one);
        all.back().size = std::max(all.back().size, one.offset + one.size - all.back().offset);
    }
    return all;
}

/// Names, numbers and directives such as `ld.param.u8` are one token each, and so is any other letter.
std::vector<std::string_view> tokens_of(std::string_view text) {
    const auto is_word = [&](std::size_t at) {
        return at < text.size() && (std::isalnum(static_cast<unsigned char>(text[at])) != 0 ||
                                    std::string_view("_$%.:").find(text[at]) != std::string_view::npos);
    };
    std::vector<std::string_view> tokens;
    for (std::size_t at = 0, end = 0; at < text.size(); at = end) {
        for (end = at + 1; is_word(at) && is_word(end);) ++end;
        if (text.substr(at, 2) == "//")
            end = text.find('\n', at);
        else if (std::isspace(static_cast<unsigned char>(text[at])) == 0)
            tokens.push_back(text.substr(at, end - at));
    }
    return tokens;
}

/// Of a type such as `.u64`, or of a directive that ends in one, as `ld.param.v2.f32` does. 0 if it is none.
std::uint64_t bytes_of(std::string_view directive) {
    const std::size_t dot = directive.rfind('.');
    if (dot == std::string_view::npos || dot + 2 >= directive.size()) return 0;
    const std::uint64_t bits = parse_count(directive.substr(dot + 2)).value_or(0);
    const bool is_vector = dot >= 3 && directive.substr(dot - 3, 2) == ".v";
    return bits > 128 ? 0 : bits / 8 * (is_vector ? parse_count(directive.substr(dot - 1, 1)).value_or(0) : 1);
}

} // namespace

Loads loads_of_sass(std::string_view text, std::uint32_t base) {
    if (base != 0x160 && base != 0x210 && base != 0x380) return std::nullopt;
    std::vector<Parameter> loads;
    for (Cursor cursor(text); !cursor.rest().empty();) {
        const auto operand = sass::constant_operand(cursor.take<sass::Instruction>());
        if (!operand) continue;
        if (operand->is_computed) return std::nullopt;
        if (operand->offset >= base)
            loads.push_back({operand->offset - base, operand->size});
        else if (!sass::is_plain_driver_word(base, operand->offset) || operand->offset + operand->size > base)
            return std::nullopt;
    }
    return merged(std::move(loads));
}

Loads loads_of_ptx(std::string_view entry) {
    const std::vector<std::string_view> tokens = tokens_of(entry);
    const auto token = [&](std::size_t at) { return at < tokens.size() ? tokens[at] : std::string_view(); };
    const auto number = [&](std::size_t at) {
        return std::min(parse_count(token(at)).value_or(most_bytes), most_bytes);
    };

    // `.param .align 8 .b8 name[24]`, or `.param .u64 .ptr .align 1 name`, where the alignment is that of the target.
    std::map<std::string_view, std::uint64_t> offsets;
    std::size_t at = 0;
    for (std::uint64_t end = 0; at < tokens.size() && tokens[at] != ")"; ++at) {
        if (tokens[at] != ".param") continue;
        const bool is_aligned = token(at + 1) == ".align";
        const std::uint64_t size = bytes_of(token(at + (is_aligned ? 3 : 1)));
        const std::uint64_t alignment = is_aligned ? number(at + 2) : size;
        // The driver aligns within the bank, where the parameters need not start at a larger multiple.
        if (size == 0 || alignment == 0 || alignment > 16) return std::nullopt;
        while (token(at).starts_with('.')) at += token(at) == ".align" ? 2 : 1;
        end = offsets[token(at)] = (end + alignment - 1) / alignment * alignment;
        end += size * (token(at + 1) == "[" ? number(at + 2) : 1);
        if (end >= most_bytes) return std::nullopt;
    }

    // Any use of a name other than in `ld.param.f32 %f1, [name+8]` takes its address.
    std::vector<Parameter> loads;
    for (std::uint64_t size = 0; at < tokens.size(); ++at) {
        if (tokens[at].starts_with("ld.param")) size = bytes_of(tokens[at]);
        if (tokens[at] == ";") size = 0;
        const auto found = offsets.find(tokens[at]);
        if (found == offsets.end()) continue;
        const bool has_offset = token(at + 1) == "+";
        const std::uint64_t offset = found->second + (has_offset ? number(at + 2) : 0);
        if (size == 0 || offset >= most_bytes || token(at + (has_offset ? 3 : 1)) != "]") return std::nullopt;
        loads.push_back({static_cast<std::uint32_t>(offset), static_cast<std::uint32_t>(size)});
    }
    return merged(std::move(loads));
}

} // namespace replay::program
