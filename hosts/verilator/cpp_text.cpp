#include "hosts/verilator/cpp_text.hpp"

#include "design/netlist/boundary.hpp"

#include <format>
#include <ranges>

namespace replay::verilator {
namespace {

/// Those that Verilog does not reserve too.
constexpr std::string_view cpp_keywords =
    " alignas alignof and_eq asm auto bitand bitor bool catch char char16_t char32_t compl concept const_cast "
    "constexpr decltype delete double dynamic_cast explicit false float friend goto inline long mutable namespace "
    "noexcept not_eq nullptr operator or_eq private public register reinterpret_cast requires short sizeof "
    "static_assert static_cast switch template thread_local throw true try typeid typename using volatile wchar_t "
    "xor_eq abort interrupt near far cdecl pascal huge override synchronized sensitive sensitive_neg sensitive_pos "
    "sc_clock sc_in sc_inout sc_out sc_signal uint8_t uint16_t uint32_t type_info bit_vector complex const_iterator "
    "const_reference deque iterator list map queue reference set stack vector ";

std::string encoded(std::string_view name) {
    std::string text;
    for (std::size_t i = 0; i < name.size(); ++i) {
        const auto letter = static_cast<unsigned char>(name[i]);
        if (name.substr(i).starts_with("__")) {
            text += "___05F";
            ++i;
        } else if (letter == '_' || (i == 0 ? std::isalpha(letter) : std::isalnum(letter)) != 0) {
            text += name[i];
        } else {
            text += std::format("__0{:02x}", letter);
        }
    }
    return text;
}

} // namespace

std::string cpp_name(std::string_view name) {
    const bool is_keyword = cpp_keywords.find(std::format(" {} ", name)) != std::string_view::npos;
    return (is_keyword && name.find(' ') == std::string_view::npos ? "__SYM__" : "") + encoded(name);
}

std::string cpp_path(std::string_view path) {
    if (path.find_first_of(".[") == std::string_view::npos) return cpp_name(path);
    std::string text;
    for (const auto part : std::views::split(path, '.')) {
        const IndexedName name = split_indices(std::string_view(part.begin(), part.end()));
        text += (text.empty() ? "" : "__DOT__") + encoded(name.array);
        for (const std::int64_t index : name.indices)
            text += std::format("__BRA__{}{}__KET__", index < 0 ? "__02D" : "", std::abs(index));
    }
    return text;
}

std::string cpp_type(const HarnessVariable& variable) {
    const std::uint32_t bytes = variable.element_bytes();
    std::string type = variable.is_real ? (bytes == sizeof(double) ? "double" : "float")
                       : bytes == 1     ? "CData"
                       : bytes == 2     ? "SData"
                       : bytes == 4     ? "IData"
                       : bytes == 8     ? "QData"
                                        : std::format("VlWide<{}>", bytes / sizeof(Word));
    for (const std::uint64_t extent : std::views::reverse(variable.extents))
        type = std::format("VlUnpacked<{}, {}>", type, extent);
    return type;
}

std::string cpp_string(std::string_view bytes) {
    constexpr std::size_t line_bytes = 512;
    std::string text = "\"";
    for (std::size_t i = 0; i < bytes.size(); ++i) {
        const auto letter = static_cast<unsigned char>(bytes[i]);
        if (i != 0 && i % line_bytes == 0) text += "\"\n\"";
        if (letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\' && letter != '?')
            text += bytes[i];
        else
            text += {'\\', static_cast<char>('0' + letter / 64), static_cast<char>('0' + letter / 8 % 8),
                     static_cast<char>('0' + letter % 8)};
    }
    return text + '"';
}

} // namespace replay::verilator
