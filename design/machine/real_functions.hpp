// Devices compile this file too, so it includes nothing.
#ifndef REPLAY_MACHINE_REAL_FUNCTIONS_HPP
#define REPLAY_MACHINE_REAL_FUNCTIONS_HPP

namespace replay::machine {

/// The functions of reals. Only `pow`, `atan2` and `hypot` use a second argument.
enum class Real : unsigned {
    ln,
    log10,
    exp,
    sqrt,
    floor,
    ceil,
    sin,
    cos,
    tan,
    asin,
    acos,
    atan,
    sinh,
    cosh,
    tanh,
    asinh,
    acosh,
    atanh,
    pow,
    atan2,
    hypot,
    round, ///< Halves go away from zero.
    truncate,
};

/// The `$dist_` functions.
enum class Distribution : unsigned { uniform, normal, exponential, poisson, chi_square, t, erlang };

} // namespace replay::machine

#endif
