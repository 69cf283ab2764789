#include "models/program/sass.hpp"

namespace replay::program::sass {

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

bool is_plain_driver_word(std::uint32_t base, std::uint32_t offset) {
    if (offset == 0) return true; // Barriers and other instructions without such an operand read as this too.
    if (base == 0x380) return offset >= 0x358 || offset / 8 * 8 == 0x2f8;
    return offset < 0x30 || offset / 8 * 8 == (base == 0x160 ? 0x118 : 0x208);
}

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

} // namespace replay::program::sass
