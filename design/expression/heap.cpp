#include "design/expression/heap.hpp"

#include "design/machine/bytecode.hpp"

namespace replay::expression {
namespace {

namespace list_word = machine::list_word;
namespace string_word = machine::string_word;

NetId plus(Builder& logic, NetId word, std::uint32_t number) {
    return logic.binary(Op::add, word, logic.constant(word_bits, number));
}

NetId word_at(Builder& logic, NetId address) {
    if (!logic.netlist().processes) return logic.constant(word_bits, 0);
    // Each of the two memories has zeros where the other counts.
    const Processes& processes = *logic.netlist().processes;
    return logic.binary(Op::bit_or, logic.read(processes.memory, address), logic.read(processes.heap, address));
}

NetId unless_empty(Builder& logic, NetId handle, NetId value) {
    return logic.mux(logic.any(handle), logic.constant(logic.width(value), 0), value);
}

} // namespace

NetId size_of(Builder& logic, Typed container) {
    const std::uint32_t offset =
        kind_of(container.type) == DataType::Kind::string ? string_word::length : list_word::count;
    const NetId handle = logic.resize(container.net, word_bits);
    return unless_empty(logic, handle, word_at(logic, plus(logic, handle, offset)));
}

Typed element_of(Builder& logic, Typed list, Typed index) {
    const Member& element = list.type->contents[0];
    const NetId handle = logic.resize(list.net, word_bits);
    const auto words = static_cast<std::uint32_t>(words_for(element.width));
    const NetId each = logic.constant(word_bits, words);
    const NetId block = logic.resize(logic.slice(word_at(logic, plus(logic, handle, ~0U)), machine::block_size_shift,
                                                 word_bits - machine::block_size_shift),
                                     word_bits);
    const NetId slots = logic.binary(Op::divide, plus(logic, block, -list_word::slots), each);
    const NetId position = logic.binary(Op::add, word_at(logic, plus(logic, handle, list_word::first)),
                                        logic.resize(index.net, word_bits));
    const NetId slot = logic.binary(Op::remainder, position, slots);
    const NetId pins = word_at(logic, plus(logic, handle, list_word::pins));
    const NetId pin = unless_empty(logic, pins, word_at(logic, logic.binary(Op::add, pins, slot)));
    const NetId in_ring =
        logic.binary(Op::add, plus(logic, handle, list_word::slots), logic.binary(Op::multiply, slot, each));
    const NetId first = logic.mux(logic.any(pin), in_ring, pin);
    std::vector<NetId> parts;
    for (std::uint32_t i = 0; i < words; ++i) parts.push_back(word_at(logic, plus(logic, first, i)));
    const std::uint32_t bits = std::max<std::uint32_t>(logic.width(index.net), word_bits) + 1;
    const NetId exists = logic.binary(Op::less, logic.resize(index.net, bits, index.is_signed),
                                      logic.resize(size_of(logic, list), bits));
    return {logic.mux(exists, logic.constant(element.width, 0),
                      logic.slice(logic.concat(std::move(parts)), 0, element.width)),
            element.is_signed, element.type};
}

NetId letters_of(Builder& logic, NetId string) {
    const NetId handle = logic.resize(string, word_bits);
    const NetId length = unless_empty(logic, handle, word_at(logic, plus(logic, handle, string_word::length)));
    std::vector<NetId> letters(most_letters);
    for (std::uint32_t i = 0; i < most_letters; ++i)
        letters[most_letters - 1 - i] =
            logic.slice(word_at(logic, plus(logic, handle, string_word::letters + i / 4)), i % 4 * 8, 8);
    const NetId most = logic.constant(word_bits, most_letters);
    const NetId spare =
        logic.binary(Op::multiply, logic.binary(Op::subtract, most, length), logic.constant(word_bits, 8));
    return logic.concat({logic.binary(Op::shift_right, logic.concat(std::move(letters)), spare),
                         logic.mux(logic.binary(Op::less, most, length), logic.constant(word_bits, 0), handle)});
}

NetId compare_reals(Builder& logic, std::string_view name, NetId a, NetId b) {
    constexpr std::uint64_t infinity = std::uint64_t{0x7ff} << 52;
    NetId is_nan = logic.constant(1, 0);
    // Doubles are in the order of their magnitudes with their signs.
    const auto in_order = [&](NetId real) {
        const NetId magnitude = logic.resize(logic.slice(real, 0, 63), 64);
        is_nan = logic.binary(Op::bit_or, is_nan, logic.binary(Op::less, logic.constant(64, infinity), magnitude));
        return logic.mux(logic.slice(real, 63, 1), magnitude, logic.negate(magnitude));
    };
    const NetId left = in_order(a);
    const NetId holds = apply_binary(logic, name, left, in_order(b), true);
    return logic.mux(is_nan, holds, logic.constant(1, name.starts_with('!') ? 1 : 0));
}

} // namespace replay::expression
