// What the machine's freestanding sources expect of the platform, for the host.
#pragma once

#include "design/machine/bytecode.hpp"

#define MACHINE inline
#define MACHINE_RARE inline // A device keeps these out of line too, to keep its code small.
#define MACHINE_APART __attribute__((noinline)) inline

namespace replay::machine {

MACHINE u64 bits_of(double value) { return __builtin_bit_cast(u64, value); }
MACHINE double real_of(u64 bits) { return __builtin_bit_cast(double, bits); }

/// A product that is rounded before anything is added to it, whatever `-ffp-contract` says.
MACHINE double times(double a, double b) {
    const volatile double product = a * b;
    return product;
}

MACHINE double fused(double a, double b, double c) { return __builtin_fma(a, b, c); }
MACHINE double root(double value) { return __builtin_sqrt(value); }

} // namespace replay::machine
