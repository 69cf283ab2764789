// How a harness sees the values of ports and signals.
#ifndef REPLAY_VERILATED_TYPES_H
#define REPLAY_VERILATED_TYPES_H

#include "verilatedos.h"

#include <cstddef>
#include <cstring>

using CData = uint8_t;
using SData = uint16_t;
using IData = uint32_t;
using QData = uint64_t;
using EData = uint32_t;
using WData = EData;
using WDataInP = const WData*;
using WDataOutP = WData*;

/// A value of over 64 bits, the least significant word first.
template <std::size_t Count>
struct VlWide {
    static constexpr std::size_t Words = Count;
    EData m_storage[Count];

    operator WDataOutP() { return m_storage; }
    operator WDataInP() const { return m_storage; }
    WData* data() { return m_storage; }
    const WData* data() const { return m_storage; }
    EData& at(std::size_t index) { return m_storage[index]; }
    const EData& at(std::size_t index) const { return m_storage[index]; }
    constexpr std::size_t size() const { return Count; }
    bool operator==(const VlWide& other) const { return std::memcmp(m_storage, other.m_storage, sizeof *this) == 0; }
    bool operator!=(const VlWide& other) const { return !(*this == other); }
};

/// An unpacked array, from its lowest index up.
template <typename Element, std::size_t Count>
struct VlUnpacked {
    Element m_storage[Count];

    Element& operator[](std::size_t index) { return m_storage[index]; }
    const Element& operator[](std::size_t index) const { return m_storage[index]; }
    Element* data() { return m_storage; }
    const Element* data() const { return m_storage; }
    constexpr std::size_t size() const { return Count; }
    void fill(const Element& value) {
        for (Element& element : m_storage) element = value;
    }
    bool operator==(const VlUnpacked& other) const { return std::memcmp(this, &other, sizeof *this) == 0; }
    bool operator!=(const VlUnpacked& other) const { return !(*this == other); }
};

// Tools read the ports from a model's header by these names.
#define VL_IN8(name, high, low) CData name
#define VL_IN16(name, high, low) SData name
#define VL_IN(name, high, low) IData name
#define VL_IN64(name, high, low) QData name
#define VL_INW(name, high, low, words) VlWide<words> name
#define VL_OUT8 VL_IN8
#define VL_OUT16 VL_IN16
#define VL_OUT VL_IN
#define VL_OUT64 VL_IN64
#define VL_OUTW VL_INW
#define VL_INOUT8 VL_IN8
#define VL_INOUT16 VL_IN16
#define VL_INOUT VL_IN
#define VL_INOUT64 VL_IN64
#define VL_INOUTW VL_INW

#define VL_SET_QW(words) (static_cast<QData>((words)[1]) << 32 | (words)[0])
#define VL_SET_QII(high, low) (static_cast<QData>(high) << 32 | static_cast<IData>(low))
#define VL_SET_WQ(words, value)                                       \
    do {                                                              \
        (words)[0] = static_cast<IData>(value);                       \
        (words)[1] = static_cast<IData>(static_cast<QData>(value) >> 32); \
    } while (false)

inline WDataOutP VL_ZERO_W(int bits, WDataOutP to) {
    return static_cast<WDataOutP>(std::memset(to, 0, VL_WORDS_I(bits) * sizeof(WData)));
}
inline WDataOutP VL_ASSIGN_W(int bits, WDataOutP to, WDataInP from) {
    return static_cast<WDataOutP>(std::memmove(to, from, VL_WORDS_I(bits) * sizeof(WData)));
}

#endif
