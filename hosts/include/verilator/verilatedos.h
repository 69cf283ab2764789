// The types and macros that harnesses written for Verilator count on.
#ifndef REPLAY_VERILATEDOS_H
#define REPLAY_VERILATEDOS_H

#include <cinttypes>
#include <cmath>
#include <cstdint>
#include <ctime>
#include <sys/types.h>
#include <unistd.h>

using vluint8_t = uint8_t;
using vluint16_t = uint16_t;
using vluint32_t = uint32_t;
using vluint64_t = uint64_t;
using vlsint8_t = int8_t;
using vlsint16_t = int16_t;
using vlsint32_t = int32_t;
using vlsint64_t = int64_t;

#define VL_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define VL_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define VL_UNCOVERABLE(condition) VL_UNLIKELY(condition)
#define VL_UNREACHABLE __builtin_unreachable()
#define VL_ATTR_ALWINLINE __attribute__((always_inline)) inline
#define VL_ATTR_COLD __attribute__((cold))
#define VL_ATTR_HOT __attribute__((hot))
#define VL_ATTR_NORETURN __attribute__((noreturn))
#define VL_ATTR_PRINTF(position) __attribute__((format(printf, position, position + 1)))
#define VL_ATTR_UNUSED __attribute__((unused))
#define VL_ATTR_WEAK __attribute__((weak))
#define VL_MT_SAFE
#define VL_MT_UNSAFE
#define VL_MT_UNSAFE_ONE
#define VL_PURE
#define VL_NOT_FINAL
#define VL_THREAD_LOCAL thread_local
#define VL_DEBUG_IF(statement) \
    do {                       \
    } while (false)
#define VL_DANGLING(pointer) \
    do {                     \
    } while (false)
#define VL_DO_DANGLING(statement, pointer) \
    do {                                   \
        statement;                         \
    } while (false)
#define VL_DO_CLEAR(statement, clearing) \
    do {                                 \
        statement;                       \
        clearing;                        \
    } while (false)
#define VL_UNCOPYABLE(Type)     \
    Type(const Type&) = delete; \
    Type& operator=(const Type&) = delete
#define VL_STRINGIFY2(text) #text
#define VL_STRINGIFY(text) VL_STRINGIFY2(text)
#define VL_ULL(number) (number##ULL)
#define VL_PRI64 "l"
#define VL_SNPRINTF snprintf
#define VL_VSNPRINTF vsnprintf

#define VL_BYTESIZE 8
#define VL_SHORTSIZE 16
#define VL_IDATASIZE 32
#define VL_EDATASIZE 32
#define VL_WORDSIZE 32
#define VL_QUADSIZE 64
#define VL_CACHE_LINE_BYTES 64
#define VL_BYTES_I(bits) (((bits) + 7) / 8)
#define VL_WORDS_I(bits) (((bits) + 31) / 32)
#define VL_BITWORD_I(bit) ((bit) >> 5)
#define VL_BITWORD_E(bit) ((bit) >> 5)
#define VL_BITBIT_I(bit) ((bit) & 31)
#define VL_BITBIT_E(bit) ((bit) & 31)
#define VL_BITBIT_Q(bit) ((bit) & 63)
#define VL_MASK_I(bits) (~0U >> (-(bits) & 31))
#define VL_MASK_E(bits) VL_MASK_I(bits)
#define VL_MASK_Q(bits) (~0ULL >> (-(bits) & 63))
#define VL_BITISSET_I(value, bit) ((value) & 1U << VL_BITBIT_I(bit))
#define VL_BITISSET_Q(value, bit) ((value) & 1ULL << VL_BITBIT_Q(bit))
#define VL_BITISSET_W(words, bit) ((words)[VL_BITWORD_E(bit)] & 1U << VL_BITBIT_E(bit))

#endif
