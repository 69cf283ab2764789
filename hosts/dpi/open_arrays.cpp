// The functions of svdpi.h for packed values and open arrays. An index out of range reads as x, or 0, and takes no
// write.
#include "hosts/dpi/c_values.hpp"
#include "hosts/include/svdpi.h"

#include <cstdarg>
#include <cstring>

namespace replay::dpi {
namespace {

const OpenArray& array_of(svOpenArrayHandle handle) { return *static_cast<const OpenArray*>(handle); }

OpenArray::Range range_of(svOpenArrayHandle handle, int dimension) {
    const std::vector<OpenArray::Range>& ranges = array_of(handle).ranges;
    return dimension >= 0 && dimension < std::ssize(ranges) ? ranges[static_cast<std::size_t>(dimension)]
                                                            : OpenArray::Range();
}

/// An element of an open array, whatever C type it has.
class Element {
public:
    Element(svOpenArrayHandle handle, std::span<const int> indices) : type_(array_of(handle).element[0]) {
        auto& array = *static_cast<OpenArray*>(handle);
        if (indices.size() + 1 != array.ranges.size()) return;
        std::size_t number = 0;
        for (std::size_t i = 0; i < indices.size(); ++i) {
            const OpenArray::Range& range = array.ranges[i + 1];
            const std::int64_t position = std::int64_t{indices[i]} - range.low();
            if (position < 0 || position >= range.size) return;
            number = number * static_cast<std::size_t>(range.size) + static_cast<std::size_t>(position);
        }
        address_ = &array.bytes[number * array.element_size];
    }

    void* address() const { return address_; }
    std::size_t words() const { return std::max<std::size_t>(words_for(type_.size), 1); }

    svLogicVecVal get(std::size_t word) const {
        svLogicVecVal value{};
        if (address_ == nullptr) return {used(word), used(word)};
        std::memcpy(&value, address_ + word * stride(), stride());
        return type_.kind == DpiType::Kind::logic ? svLogicVecVal{value.aval & 1, value.aval >> 1} : value;
    }

    void put(std::size_t word, svLogicVecVal value) const {
        value = {value.aval & used(word), value.bval & used(word)};
        if (type_.kind == DpiType::Kind::logic)
            value.aval |= value.bval << 1;
        else if (type_.kind != DpiType::Kind::logic_vector)
            value.aval &= ~value.bval;
        if (address_ != nullptr) std::memcpy(address_ + word * stride(), &value, stride());
    }

private:
    Word used(std::size_t word) const { return low_mask(std::max(type_.size, 1U) - word * word_bits); }
    std::size_t stride() const {
        if (type_.kind == DpiType::Kind::logic_vector) return sizeof(svLogicVecVal);
        return std::clamp<std::size_t>(type_.kind == DpiType::Kind::bit_vector ? sizeof(Word) : type_.size / 8, 1,
                                       sizeof(Word));
    }

    DpiType type_;
    std::byte* address_ = nullptr;
};

svLogic scalar_of(svLogicVecVal value) { return static_cast<svLogic>((value.aval & 1) | (value.bval & 1) << 1); }
svLogicVecVal vector_of(svLogic value) { return {value & 1U, value >> 1 & 1U}; }

void get_words(svBitVecVal* to, const Element& element) {
    for (std::size_t i = 0; i < element.words(); ++i) to[i] = element.get(i).aval & ~element.get(i).bval;
}
void get_words(svLogicVecVal* to, const Element& element) {
    for (std::size_t i = 0; i < element.words(); ++i) to[i] = element.get(i);
}
void put_words(const Element& element, const svBitVecVal* from) {
    for (std::size_t i = 0; i < element.words(); ++i) element.put(i, {from[i], 0});
}
void put_words(const Element& element, const svLogicVecVal* from) {
    for (std::size_t i = 0; i < element.words(); ++i) element.put(i, from[i]);
}

/// `word(n)` is the n-th word of a rail. Only those that hold some of the bits are touched.
Word get_part(const auto& word, int first, int width) {
    const auto low = static_cast<unsigned>(first);
    const std::uint64_t above =
        low % word_bits + static_cast<unsigned>(width) > word_bits ? word(low / word_bits + 1) : 0;
    return static_cast<Word>((word(low / word_bits) | above << word_bits) >> low % word_bits) &
           low_mask(static_cast<unsigned>(width));
}

void put_part(const auto& word, Word value, int first, int width) {
    const auto low = static_cast<unsigned>(first);
    const std::uint64_t mask = std::uint64_t{low_mask(static_cast<unsigned>(width))} << low % word_bits;
    const std::uint64_t bits = std::uint64_t{value} << low % word_bits & mask;
    for (unsigned i = 0; i < 2 && mask >> i * word_bits != 0; ++i) {
        Word& own = word(low / word_bits + i);
        own = (own & ~static_cast<Word>(mask >> i * word_bits)) | static_cast<Word>(bits >> i * word_bits);
    }
}

} // namespace

// NOLINTBEGIN: the standard gives the names, and has functions with any number of indices.
extern "C" {
// The standard stops at 32 bits, but Verilator reads any number.
void svGetPartselBit(svBitVecVal* to, const svBitVecVal* from, int first, int width) {
    for (; width > 0; first += 32, width -= 32)
        *to++ = get_part([&](unsigned i) { return from[i]; }, first, std::min(width, 32));
}
void svGetPartselLogic(svLogicVecVal* to, const svLogicVecVal* from, int first, int width) {
    for (; width > 0; first += 32, width -= 32)
        *to++ = {get_part([&](unsigned i) { return from[i].aval; }, first, std::min(width, 32)),
                 get_part([&](unsigned i) { return from[i].bval; }, first, std::min(width, 32))};
}
void svPutPartselBit(svBitVecVal* to, svBitVecVal value, int first, int width) {
    put_part([&](unsigned i) -> Word& { return to[i]; }, value, first, width);
}
void svPutPartselLogic(svLogicVecVal* to, svLogicVecVal value, int first, int width) {
    put_part([&](unsigned i) -> Word& { return to[i].aval; }, value.aval, first, width);
    put_part([&](unsigned i) -> Word& { return to[i].bval; }, value.bval, first, width);
}
svBit svGetBitselBit(const svBitVecVal* from, int bit) { return from[bit / 32] >> bit % 32 & 1; }
svLogic svGetBitselLogic(const svLogicVecVal* from, int bit) {
    return scalar_of({from[bit / 32].aval >> bit % 32, from[bit / 32].bval >> bit % 32});
}
void svPutBitselBit(svBitVecVal* to, int bit, svBit value) { svPutPartselBit(to, value, bit, 1); }
void svPutBitselLogic(svLogicVecVal* to, int bit, svLogic value) { svPutPartselLogic(to, vector_of(value), bit, 1); }

int svLeft(svOpenArrayHandle array, int dimension) { return range_of(array, dimension).left; }
int svRight(svOpenArrayHandle array, int dimension) { return range_of(array, dimension).right; }
int svLow(svOpenArrayHandle array, int dimension) { return range_of(array, dimension).low(); }
int svHigh(svOpenArrayHandle array, int dimension) { return range_of(array, dimension).high(); }
int svSize(svOpenArrayHandle array, int dimension) { return static_cast<int>(range_of(array, dimension).size); }
int svIncrement(svOpenArrayHandle array, int dimension) {
    return svLeft(array, dimension) >= svRight(array, dimension) && svSize(array, dimension) != 0 ? 1 : -1;
}
int svDimensions(svOpenArrayHandle array) { return static_cast<int>(array_of(array).ranges.size()) - 1; }
void* svGetArrayPtr(svOpenArrayHandle array) { return static_cast<OpenArray*>(array)->bytes.data(); }
int svSizeOfArray(svOpenArrayHandle array) { return static_cast<int>(array_of(array).bytes.size()); }

#define FOR_INDICES(result, start, end, action, ...)                                                                   \
    result start##end(__VA_ARGS__, int i, ...) {                                                                       \
        std::vector indices{i};                                                                                        \
        va_list rest;                                                                                                  \
        va_start(rest, i);                                                                                             \
        while (std::ssize(indices) < svDimensions(array)) indices.push_back(va_arg(rest, int));                        \
        va_end(rest);                                                                                                  \
        const Element element(array, indices);                                                                         \
        return action;                                                                                                 \
    }                                                                                                                  \
    result start##1##end(__VA_ARGS__, int i) {                                                                         \
        const Element element(array, std::array{i});                                                                   \
        return action;                                                                                                 \
    }                                                                                                                  \
    result start##2##end(__VA_ARGS__, int i, int j) {                                                                  \
        const Element element(array, std::array{i, j});                                                                \
        return action;                                                                                                 \
    }                                                                                                                  \
    result start##3##end(__VA_ARGS__, int i, int j, int k) {                                                           \
        const Element element(array, std::array{i, j, k});                                                             \
        return action;                                                                                                 \
    }
FOR_INDICES(void*, svGetArrElemPtr, , element.address(), svOpenArrayHandle array)
FOR_INDICES(svBit, svGetBitArrElem, , scalar_of(element.get(0)) == sv_1, svOpenArrayHandle array)
FOR_INDICES(svLogic, svGetLogicArrElem, , scalar_of(element.get(0)), svOpenArrayHandle array)
FOR_INDICES(void, svPutBitArrElem, , element.put(0, {value & 1U, 0}), svOpenArrayHandle array, svBit value)
FOR_INDICES(void, svPutLogicArrElem, , element.put(0, vector_of(value)), svOpenArrayHandle array, svLogic value)
FOR_INDICES(void, svGetBitArrElem, VecVal, get_words(to, element), svBitVecVal* to, svOpenArrayHandle array)
FOR_INDICES(void, svGetLogicArrElem, VecVal, get_words(to, element), svLogicVecVal* to, svOpenArrayHandle array)
FOR_INDICES(void, svPutBitArrElem, VecVal, put_words(element, from), svOpenArrayHandle array, const svBitVecVal* from)
FOR_INDICES(void, svPutLogicArrElem, VecVal, put_words(element, from), svOpenArrayHandle array,
            const svLogicVecVal* from)
#undef FOR_INDICES
}
// NOLINTEND

} // namespace replay::dpi
