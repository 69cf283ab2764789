#include "models/program/parameter_loads.hpp"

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

// NVIDIA does not document its machine code; `nvdisasm -hex` shows these fields. From sm_70 on an instruction has 128
// bits, and the parameters lie in constant bank 0, after what the driver puts there.

/// Where the parameters start, or 0.
std::uint32_t parameter_base(std::string_view info) {
    constexpr std::uint8_t sized = 4;
    constexpr std::uint8_t parameter_bank = 0x0a;
    for (Cursor cursor(info); !cursor.rest().empty();) {
        const auto [format, attribute] = cursor.take<std::array<std::uint8_t, 2>>();
        const auto size = cursor.take<std::uint16_t>();
        Cursor value(cursor.bytes(format == sized ? size : 0));
        if (attribute == parameter_bank) return value.take<std::array<std::uint16_t, 4>>()[2];
    }
    return 0;
}

/// The launch's shape, the windows of shared and local memory, the stack, and the descriptor of global memory. Among
/// the driver's other words is the bank's own address, through which any parameter can be read.
bool is_plain_driver_word(std::uint32_t base, std::uint32_t offset) {
    if (offset == 0) return true; // Barriers and other instructions without such an operand read as this too.
    if (base == 0x380) return offset >= 0x358 || offset / 8 * 8 == 0x2f8;
    return offset < 0x30 || offset / 8 * 8 == (base == 0x160 ? 0x118 : 0x208);
}

struct Instruction {
    std::array<std::uint64_t, 2> words;

    std::uint32_t field(unsigned first, unsigned count) const {
        return static_cast<std::uint32_t>(words[first / 64] >> first % 64) & ((1U << count) - 1);
    }
};

struct ConstantOperand {
    std::uint32_t offset = 0;
    std::uint32_t size = 0;
    bool is_computed = false;
};

/// Nothing unless it may read bank 0.
std::optional<ConstantOperand> constant_operand(const Instruction& one) {
    constexpr std::uint32_t ldc = 0xb82;
    constexpr std::uint32_t uldc = 0xab9;
    constexpr std::uint32_t uldc_indexed = 0xabb;
    constexpr std::uint32_t ldcu = 0x7ac;
    constexpr std::uint32_t zero_register = 255;
    const std::uint32_t opcode = one.field(0, 12);
    const std::uint32_t form = opcode >> 9;
    const std::uint32_t operation = opcode & 0x1ff;
    if (form != 3 && form != 5) return std::nullopt;
    const bool is_load = opcode == ldc || opcode == uldc || opcode == uldc_indexed || opcode == ldcu;
    if (opcode == ldc && (one.field(78, 2) != 0 || one.field(91, 1) != 0)) return ConstantOperand{.is_computed = true};
    if (one.field(54, 5) != 0) return std::nullopt;
    if (is_load) {
        constexpr std::array<std::uint32_t, 8> sizes{1, 1, 2, 2, 4, 8, 16, 32};
        return ConstantOperand{.offset = opcode == ldcu ? one.field(37, 17) : one.field(38, 16),
                               .size = sizes[one.field(73, 3)],
                               .is_computed =
                                   opcode == uldc_indexed || (opcode != uldc && one.field(24, 8) != zero_register)};
    }
    const bool is_double = operation >= 0x28 && operation <= 0x2b;
    const bool adds_wide = (operation == 0x25 || operation == 0x27) && form == 3;
    const bool is_narrow = operation < 0x110 && !is_double && !adds_wide;
    return ConstantOperand{.offset = one.field(40, 14) * 4, .size = is_narrow ? 4U : 8U};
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

Loads loads_of_sass(std::string_view text, std::string_view info) {
    const std::uint32_t base = parameter_base(info);
    if (base != 0x160 && base != 0x210 && base != 0x380) return std::nullopt;
    std::vector<Parameter> loads;
    for (Cursor cursor(text); !cursor.rest().empty();) {
        const std::optional<ConstantOperand> operand = constant_operand(cursor.take<Instruction>());
        if (!operand) continue;
        if (operand->is_computed) return std::nullopt;
        if (operand->offset >= base)
            loads.push_back({operand->offset - base, operand->size});
        else if (!is_plain_driver_word(base, operand->offset) || operand->offset + operand->size > base)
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
