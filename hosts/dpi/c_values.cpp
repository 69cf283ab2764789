#include "hosts/dpi/c_values.hpp"

#include "hosts/include/svdpi.h"
#include "support/error.hpp"

#include <cstring>

namespace replay::dpi {
namespace {

using Kind = DpiType::Kind;

template <typename Value>
Value load(const std::byte* from) {
    Value value{};
    std::memcpy(static_cast<void*>(&value), from, sizeof value);
    return value;
}

template <typename Value>
void store(std::byte* to, Value value) {
    std::memcpy(to, static_cast<const void*>(&value), sizeof value);
}

std::size_t aligned(std::size_t offset, std::size_t alignment) {
    return (offset + alignment - 1) / alignment * alignment;
}

/// Calls `visit(type, offset)` for each element or member.
void for_each_part(DpiTypes type, const auto& visit) {
    DpiTypes inner = type.subspan(1);
    Extent extent = extent_of(inner);
    for (std::size_t part = 0, offset = 0; part < type[0].size; ++part) {
        if (type[0].kind == Kind::structure && part > 0) extent = extent_of(inner = inner.subspan(extent.rows));
        offset = aligned(offset, extent.alignment);
        visit(inner, std::exchange(offset, offset + extent.size));
    }
}

} // namespace

Extent extent_of(DpiTypes type) {
    const auto [kind, size] = type[0];
    switch (kind) {
    case Kind::signed_integer:
    case Kind::unsigned_integer: return {size / 8, size / 8};
    case Kind::shortreal: return {sizeof(float), alignof(float)};
    case Kind::bit:
    case Kind::logic: return {sizeof(svScalar)};
    case Kind::bit_vector: return {words_for(size) * sizeof(svBitVecVal), alignof(svBitVecVal)};
    case Kind::logic_vector: return {words_for(size) * sizeof(svLogicVecVal), alignof(svLogicVecVal)};
    case Kind::array: {
        const Extent element = extent_of(type.subspan(1));
        return {element.size * size, element.alignment, 1 + element.rows};
    }
    case Kind::structure: {
        Extent whole;
        for (std::uint32_t member = 0; member < size; ++member) {
            const Extent part = extent_of(type.subspan(whole.rows));
            whole = {aligned(whole.size, part.alignment) + part.size, std::max(whole.alignment, part.alignment),
                     whole.rows + part.rows};
        }
        whole.size = aligned(whole.size, whole.alignment);
        return whole;
    }
    default: return {sizeof(void*), alignof(void*)};
    }
}

void* Handles::pointer(std::uint64_t number) const {
    static std::max_align_t freed; // It is no more null than a dangling pointer would be.
    const auto known = pointers_.find(number);
    return number == 0 ? nullptr : known == pointers_.end() ? &freed : known->second;
}

void Handles::give(void* pointer, Exchange& exchange) {
    if (pointer == nullptr) return exchange.give_long(0);
    const auto known = numbers_.find(pointer);
    const std::uint64_t own = known != numbers_.end() ? known->second : last_ + 1;
    // When calls are repeated, addresses may come again where they did not, or the other way round.
    const Word low = exchange.logged_word().value_or(static_cast<Word>(own));
    exchange.give(low);
    const Word high = exchange.logged_word().value_or(static_cast<Word>(own >> word_bits));
    const std::uint64_t number = low | std::uint64_t{high} << word_bits;
    exchange.give(number == 0 ? 1 : high);
    numbers_[pointer] = number;
    pointers_[number] = pointer;
    last_ = std::max(last_, number);
}

void Handles::forget(void* pointer) {
    const auto known = numbers_.find(pointer);
    if (known == numbers_.end()) return;
    pointers_.erase(known->second);
    numbers_.erase(known);
}

void Transfer::take(DpiTypes type, std::byte* to) const {
    const auto [kind, size] = type[0];
    switch (kind) {
    case Kind::signed_integer:
    case Kind::unsigned_integer: return void(std::memcpy(to, exchange.take(words_for(size)).data(), size / 8));
    case Kind::real: return store(to, exchange.take_long());
    case Kind::shortreal: return store(to, static_cast<float>(std::bit_cast<double>(exchange.take_long())));
    case Kind::chandle: return store(to, handles.pointer(exchange.take_long()));
    case Kind::string: {
        const Word length = exchange.take_word();
        const std::span<const Word> letters = exchange.take(words_for(std::uint64_t{8} * length));
        return store(to, strings.emplace_back(reinterpret_cast<const char*>(letters.data()), length).c_str());
    }
    case Kind::bit:
    case Kind::logic: return store(to, static_cast<svScalar>(exchange.take_word()));
    case Kind::bit_vector:
        return void(std::memcpy(to, exchange.take(words_for(size)).data(), words_for(size) * sizeof(Word)));
    case Kind::logic_vector:
        for (const Word word : exchange.take(words_for(size)))
            store(std::exchange(to, to + sizeof(svLogicVecVal)), svLogicVecVal{word, 0});
        return;
    default: return for_each_part(type, [&](DpiTypes part, std::size_t offset) { take(part, to + offset); });
    }
}

/// Bits that hold no value may be anything in C, and would differ when the call is repeated.
void Transfer::give(DpiTypes type, const std::byte* from) const {
    const auto [kind, size] = type[0];
    switch (kind) {
    case Kind::signed_integer:
    case Kind::unsigned_integer: {
        std::uint64_t value = 0;
        std::memcpy(&value, from, size / 8);
        return size > word_bits ? exchange.give_long(value) : exchange.give(static_cast<Word>(value));
    }
    case Kind::real: return exchange.give_long(load<std::uint64_t>(from));
    case Kind::shortreal: return exchange.give_long(std::bit_cast<std::uint64_t>(double{load<float>(from)}));
    case Kind::chandle: return handles.give(load<void*>(from), exchange);
    case Kind::string: {
        const char* const start = load<const char*>(from);
        const std::string_view text = start == nullptr ? "" : start;
        exchange.give(static_cast<Word>(text.size()));
        const std::size_t first = exchange.given.size();
        exchange.given.resize(first + words_for(8 * text.size()));
        return void(text.copy(reinterpret_cast<char*>(exchange.given.data() + first), text.size()));
    }
    case Kind::bit: return exchange.give(load<svBit>(from) & 1U);
    case Kind::logic: return exchange.give((load<svLogic>(from) & sv_x) == sv_1 ? 1 : 0);
    case Kind::bit_vector:
    case Kind::logic_vector:
        for (std::uint32_t word = 0; word < words_for(size); ++word) {
            const svLogicVecVal value = kind == Kind::bit_vector
                                            ? svLogicVecVal{load<Word>(from + word * sizeof(Word)), 0}
                                            : load<svLogicVecVal>(from + word * sizeof(svLogicVecVal));
            exchange.give(value.aval & ~value.bval & low_mask(size - word * word_bits));
        }
        return;
    default: return for_each_part(type, [&](DpiTypes part, std::size_t offset) { give(part, from + offset); });
    }
}

OpenArray::OpenArray(const DpiArgument& argument, const Transfer& transfer)
    : ranges(argument.type[0].size + 1), element(argument.type.begin() + 1, argument.type.end()) {
    for (std::size_t dimension = 1; dimension <= ranges.size(); ++dimension) {
        const std::span<const Word> words = transfer.exchange.take(3);
        ranges[dimension % ranges.size()] = {static_cast<int>(words[0]), static_cast<int>(words[1]), words[2]};
    }
    if (element[0].kind >= Kind::bit_vector && element[0].size == 0)
        element[0].size = static_cast<std::uint32_t>(ranges[0].size);
    std::uint64_t size = element_size = extent_of(element).size;
    for (const Range& range : std::span(ranges).subspan(1))
        if (size <= INT32_MAX) size *= static_cast<std::uint64_t>(range.size);
    if (size > INT32_MAX || element_size == 0) throw Error("an open array takes over 2 GiB, which DPI cannot count");
    bytes.resize(size);
    for (std::size_t offset = 0; argument.is_read && offset < size; offset += element_size)
        transfer.take(element, &bytes[offset]);
}

void OpenArray::give(const Transfer& transfer) const {
    for (std::size_t offset = 0; offset < bytes.size(); offset += element_size) transfer.give(element, &bytes[offset]);
}

} // namespace replay::dpi
