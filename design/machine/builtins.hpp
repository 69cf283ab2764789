// The machine's library. The host and device code both compile this file, which therefore includes nothing.
#ifndef REPLAY_BUILTINS_HPP
#define REPLAY_BUILTINS_HPP

namespace replay::machine {

/// Operands are in brackets. Design files store these numbers: only append.
enum class Builtin : unsigned {
    // These add to the text that Code::print sends.
    put_text,  ///< (bytes), the first the most significant, all of them as they are.
    put_value, ///< (value, is signed, the bytes of a specifier such as "%-8h"), as format_value() does.
    /// (value, is signed, its unit as a power of ten of femtoseconds, columns or none), as $timeformat says.
    put_time,
    put_fixed, ///< (64-bit value, its unit, the unit to print in, decimals, columns), rounded to the nearest.
    take_bits, ///< The text, which it removes, as a vector: the last letter is the least significant.

    // These give a place. They take the container's place, the 64-bit signed index or the key, the element's width, and
    // one bit that is set if the place is to be written.
    element, ///< Of a queue or a dynamic array.
    entry,   ///< Of an associative array. A fifth operand is Step::key.
};

} // namespace replay::machine

#endif
