// The two functions that the package's firmware takes from libgcc.
#include <stdint.h>

static uint64_t magnitude(int64_t x) { return x < 0 ? -(uint64_t)x : (uint64_t)x; }

int64_t __divdi3(int64_t a, int64_t b) {
    const uint64_t divisor = magnitude(b);
    uint64_t quotient = magnitude(a);
    uint64_t rest = 0;
    for (int i = 0; i < 64; ++i) {
        rest = rest << 1 | quotient >> 63;
        quotient <<= 1;
        if (rest < divisor) continue;
        rest -= divisor;
        quotient |= 1;
    }
    return (int64_t)((a < 0) == (b < 0) ? quotient : -quotient);
}

int64_t __moddi3(int64_t a, int64_t b) { return a - __divdi3(a, b) * b; }
