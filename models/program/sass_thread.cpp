#include "models/program/sass_thread.hpp"

#include <algorithm>
#include <initializer_list>
#include <utility>

namespace replay::program::sass {
namespace {

/// The lower nine bits of an instruction. Those that are computed here also have a uniform twin, with 0x80 added.
enum Operation : std::uint16_t {
    mov = 0x002,
    isetp = 0x00c,
    iadd3 = 0x010,
    lea = 0x011,
    lop3 = 0x012,
    prmt = 0x016,
    shf = 0x019,
    imad = 0x024,
    viadd = 0x036,
    uldc = 0x0b9,
    uldc_indexed = 0x0bb,
    r2ur = 0x0ca,
    s2r = 0x119,
    ldc = 0x182,
    s2ur = 0x1c3,
};

/// What an operation may write: registers from the one in bits 16 to 23, and the predicates in bits 81 and 84.
struct Writes {
    static constexpr std::uint8_t unknown = 255;
    static constexpr std::uint8_t by_size = 254;

    std::uint8_t registers = unknown;
    std::uint8_t predicates = 0;
};

/// Only operations that have been seen in nvdisasm's listings are here.
constexpr auto writes_of = [] {
    std::array<Writes, 512> all{};
    const auto add = [&](Writes writes, std::initializer_list<std::uint16_t> operations) {
        for (const std::uint16_t operation : operations) all.at(operation) = writes;
    };
    // Stores, barriers, and marks of convergence.
    add({0, 0}, {0x118, 0x11b, 0x11d, 0x141, 0x142, 0x145, 0x146, 0x148, 0x185, 0x186, 0x187, 0x188, 0x18e, 0x18f,
                 0x192, 0x1a6, 0x1ab});
    // Comparisons, and logic on predicates.
    add({0, 1}, {0x102});
    add({0, 2}, {0x00b, isetp, 0x01c, 0x02a, 0x08c});
    // Arithmetic on one word, without carries and with them.
    add({1, 0}, {mov,   0x003, 0x007, 0x008, 0x009, 0x00a, 0x013, prmt,  0x017, shf,   0x020, 0x021, 0x023,
                 0x030, 0x031, 0x032, 0x033, 0x035, viadd, 0x03e, 0x045, 0x046, 0x101, 0x104, 0x105, 0x106,
                 0x107, 0x108, 0x109, s2r,   0x155, 0x082, 0x087, 0x096, 0x099, 0x09b, s2ur});
    add({1, 1}, {0x006, lea, lop3, imad, 0x027, 0x100, 0x189, 0x086, 0x091, 0x092, 0x0a4, r2ur});
    add({1, 2}, {iadd3, 0x048, 0x090});
    // Arithmetic on two words.
    add({2, 0}, {0x005, 0x028, 0x029, 0x02b, 0x110, 0x111, 0x112, 0x113, 0x14e});
    add({2, 1}, {0x025, 0x0a5});
    // Loads, and atomic operations.
    add({Writes::by_size, 0}, {0x180, ldc, 0x183, 0x184, uldc, uldc_indexed});
    add({Writes::by_size, 1}, {0x181});
    add({4, 1}, {0x18a, 0x18c, 0x1a3, 0x1a8, 0x1a9});
    return all;
}();

constexpr std::uint32_t zero = Thread::uniform - 1;
constexpr std::uint32_t uniform_zero = Thread::predicates - 1;
constexpr std::uint32_t always = 7;

std::uint32_t operation_of(const Instruction& one) { return one.field(0, 9); }
bool is_uniform(const Instruction& one) { return operation_of(one) >> 7 == 1 || operation_of(one) == s2ur; }
std::uint32_t twin_of(const Instruction& one) {
    return operation_of(one) < 0x0b0 ? one.field(0, 7) : operation_of(one);
}

std::uint32_t register_in(const Instruction& one, unsigned first, bool is_uniform) {
    return is_uniform ? Thread::uniform + one.field(first, 6) : one.field(first, 8);
}

std::uint32_t predicate_in(const Instruction& one, unsigned first) {
    return (is_uniform(one) ? Thread::uniform_predicates : Thread::predicates) + one.field(first, 3);
}

std::uint32_t registers_written(const Instruction& one) {
    const std::uint32_t count = writes_of.at(operation_of(one)).registers;
    return count == Writes::by_size ? 1U << (std::max(one.field(73, 3), 4U) - 4) : count == Writes::unknown ? 0 : count;
}

Known negated(Known value, std::uint32_t negates) { return value && negates != 0 ? 0 - *value : value; }

std::uint32_t looked_up(std::uint32_t table, std::uint32_t a, std::uint32_t b, std::uint32_t c) {
    std::uint32_t bits = 0;
    for (unsigned row = 0; row < 8; ++row)
        if ((table >> row & 1) != 0)
            bits |= ((row & 4) != 0 ? a : ~a) & ((row & 2) != 0 ? b : ~b) & ((row & 1) != 0 ? c : ~c);
    return bits;
}

std::uint32_t permuted(std::uint64_t bytes, std::uint32_t selector) {
    std::uint32_t word = 0;
    for (unsigned i = 0; i < 4; ++i, selector >>= 4) {
        const std::uint32_t byte = bytes >> (selector & 7) * 8 & 0xff;
        word |= ((selector & 8) != 0 ? (byte >> 7) * 0xff : byte) << 8 * i;
    }
    return word;
}

} // namespace

Thread::Thread() {
    values_[zero] = values_[uniform_zero] = 0;
    values_[predicates + always] = values_[uniform_predicates + always] = 1;
}

void Thread::set(std::uint32_t slot, Known value) {
    if (slot != zero && slot != uniform_zero && (slot < predicates || slot % 8 != always)) values_.at(slot) = value;
}

Known Thread::predicate(const Instruction& one, unsigned first) const {
    const Known value = values_.at(predicate_in(one, first));
    return value ? Known(*value ^ one.field(first + 3, 1)) : value;
}

/// Some uniform instructions have a uniform guard, and some do not.
Known Thread::executes(const Instruction& one) const {
    return is_uniform(one) && one.field(12, 3) != always ? Known() : predicate(one, 12);
}

Known Thread::index(const Instruction& one) const {
    const std::uint32_t operation = operation_of(one);
    return operation == ldc || operation == uldc_indexed ? values_.at(register_in(one, 24, operation != ldc)) : Known();
}

/// The form says what bits 32 to 63 hold, and whether that is the second operand or the third.
std::array<Known, 3> Thread::operands(const Instruction& one, Known constant) const {
    const std::uint32_t form = one.field(9, 3);
    const auto in = [&](unsigned first, bool is_uniform) { return values_.at(register_in(one, first, is_uniform)); };
    const bool is_immediate = form == 2 || form == 4;
    Known wide = is_immediate             ? Known(static_cast<std::uint32_t>(one.words[0] >> 32))
                 : form == 3 || form == 5 ? constant
                                          : in(32, form != 1 || is_uniform(one));
    Known first = in(24, is_uniform(one));
    Known narrow = in(64, is_uniform(one));
    const std::uint32_t twin = twin_of(one);
    if (twin == iadd3 || twin == viadd || twin == imad || twin == lea) {
        first = negated(first, one.field(72, 1));
        if (!is_immediate) wide = negated(wide, one.field(63, 1));
        if (twin != lea) narrow = negated(narrow, one.field(75, 1));
    }
    if (form == 2 || form == 3 || form == 7) std::swap(wide, narrow);
    return {first, wide, narrow};
}

/// Of the few instructions with which code indexes its parameters, and without their carries or upper halves.
Known Thread::result(const Instruction& one, const Inputs& inputs) const {
    constexpr std::uint32_t block_x = 0x25;
    const auto [a, b, c] = operands(one, inputs.constant[0]);
    const bool has_carry = one.field(74, 1) != 0;
    switch (twin_of(one)) {
    case mov: return is_uniform(one) || one.field(72, 4) == 0xf ? b : Known();
    case r2ur: return one.field(84, 3) == 0 ? values_.at(one.field(24, 8)) : Known();
    case s2r:
    case s2ur: return one.field(72, 8) - block_x < 2 ? inputs.block.at(one.field(72, 8) - block_x) : Known();
    case ldc:
    case uldc:
    case uldc_indexed: {
        const std::uint32_t size = one.field(73, 3);
        const Known word = inputs.constant[0];
        const bool is_negative = word && (size == 1 || size == 3) && *word >> (4 * size + 3) != 0;
        return is_negative ? Known() : word;
    }
    case iadd3: return a && b && c && !has_carry ? Known(*a + *b + *c) : Known();
    case viadd: return a && b && one.field(73, 8) == 0 ? Known(*a + *b) : Known();
    case imad: return a && b && c && !has_carry ? Known(*a * *b + *c) : Known();
    case lea:
        return a && b && one.field(73, 2) + one.field(80, 1) == 0 ? Known((*a << one.field(75, 5)) + *b) : Known();
    case lop3: return a && b && c ? Known(looked_up(one.field(72, 8), *a, *b, *c)) : Known();
    case prmt:
        return a && b && c && one.field(72, 3) == 0 ? Known(permuted(std::uint64_t{*c} << 32 | *a, *b)) : Known();
    case shf: return a && b && *b < 32 && one.field(76, 1) + one.field(80, 1) == 0 ? Known(*a << *b) : Known();
    default: return {};
    }
}

/// Its three bits of condition stand for less, equal and greater. The result is then joined with a predicate.
Known Thread::comparison(const Instruction& one, Known constant) const {
    const auto [a, b, c] = operands(one, constant);
    if (twin_of(one) != isetp || one.field(72, 1) != 0) return {};
    const std::uint32_t joint = one.field(74, 2); // And, or, and exclusive or.
    const Known other = predicate(one, 87);
    if (other == joint) return other;
    if (!a || !b || joint > 1) return {};
    const std::uint32_t sign = one.field(73, 1) << 31;
    const std::uint32_t holds = one.field((*a ^ sign) < (*b ^ sign) ? 76 : *a == *b ? 77 : 78, 1);
    return other || holds == joint ? Known(holds) : Known();
}

bool Thread::execute(const Instruction& one, const Inputs& inputs) {
    const Writes writes = writes_of.at(operation_of(one));
    if (writes.registers == Writes::unknown) return false;
    const bool is_sure = executes(one) == 1U;
    const auto write = [&](std::uint32_t slot, Known value) {
        set(slot, is_sure || value == values_.at(slot) ? value : Known());
    };
    const Known value = result(one, inputs);
    const Known flag = comparison(one, inputs.constant[0]);

    const bool is_load = operation_of(one) == ldc || loads_uniform(one);
    const std::uint32_t first = register_in(one, 16, is_uniform(one));
    const std::uint32_t end = std::min(first + registers_written(one), is_uniform(one) ? uniform_zero : zero);
    for (std::uint32_t slot = first; slot < end; ++slot)
        write(slot, slot == first ? value : slot == first + 1 && is_load ? inputs.constant[1] : Known());
    if (writes.predicates > 0) write(predicate_in(one, 81), flag);
    if (writes.predicates > 1) write(predicate_in(one, 84), {});
    // It takes from the thread's own registers, and its predicate is the thread's own too.
    if (twin_of(one) == r2ur) write(predicates + one.field(81, 3), {});
    return true;
}

/// The compiler keeps values in the upper uniform registers across a call, and no result comes back there.
Thread Thread::after_call() const {
    constexpr std::uint32_t first_kept = uniform + 36;
    Thread after;
    std::copy(&values_[first_kept], &values_[uniform_zero], &after.values_[first_kept]);
    return after;
}

bool Thread::join(const Thread& other) {
    bool has_changed = false;
    for (std::uint32_t slot = 0; slot < slots; ++slot) {
        if (!values_[slot] || values_[slot] == other.values_[slot]) continue;
        values_[slot].reset();
        has_changed = true;
    }
    return has_changed;
}

bool loads_uniform(const Instruction& one) { return operation_of(one) == uldc || operation_of(one) == uldc_indexed; }

std::uint64_t uniform_reads(const Instruction& one) {
    const std::uint32_t operation = operation_of(one);
    const std::uint32_t form = one.field(9, 3);
    const auto word = [&](unsigned first) { return std::uint64_t{1} << one.field(first, 6); };
    const auto pair = [&](unsigned first) { return std::uint64_t{3} << one.field(first, 6); };
    if (operation == uldc_indexed) return word(24);
    if (operation == uldc || operation == s2ur) return 0;
    if (is_uniform(one)) {
        const std::uint64_t second = form == 2 || form == 4 ? 0 : word(32);
        return operation == 0x082 ? second : word(24) | second | (operation == 0x0a5 ? pair(64) : word(64));
    }
    // Any other instruction has this bit set if one of its operands is uniform.
    if (one.field(91, 1) == 0) return 0;
    // An address of a load, of a store or an atomic operation, or the mask of a branch.
    if (operation >= 0x180 && operation <= 0x184) return pair(32);
    if (operation >= 0x185 && operation <= 0x1a9) return pair(64);
    if (operation >= 0x118) return pair(24) | pair(32) | pair(64);
    const bool is_wide =
        operation == 0x025 || operation == 0x027 ? form == 7 : operation >= 0x110 || operation - 0x028 <= 3;
    return is_wide ? pair(32) : word(32);
}

std::uint64_t uniform_overwrites(const Instruction& one) {
    if (!is_uniform(one) || one.field(12, 4) != always) return 0;
    return ((std::uint64_t{1} << registers_written(one)) - 1) << one.field(16, 6);
}

} // namespace replay::program::sass
