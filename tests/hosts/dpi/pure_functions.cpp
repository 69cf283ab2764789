// Stateless helpers for pure_functions.sv.
#include "svdpi.h"

extern "C" {
int clamp(int v, int lo, int hi) { return v < lo ? lo : v > hi ? hi : v; }

long long mix64(long long v) {
    unsigned long long u = static_cast<unsigned long long>(v) * 0x5a17c3e90b4d2f61ULL + 12345;
    return static_cast<long long>(u ^ (u >> 29));
}

double blend(double a, double b, double weight) { return a + (b - a) * weight; }

const char* sign_name(int v) { return v < 0 ? "negative" : v == 0 ? "zero" : "plus"; }

int vowels(const char* s) {
    int n = 0;
    for (; *s; ++s) n += *s == 'a' || *s == 'e' || *s == 'i' || *s == 'o' || *s == 'u';
    return n;
}

void rotate96(const svBitVecVal* v, svBitVecVal* r, int* ones) {
    *ones = 0;
    const svBitVecVal twice[] = {v[0], v[1], v[2], v[0], v[1], v[2]};
    svGetPartselBit(r, twice, 96 - 12, 96);
    for (int i = 0; i < 96; ++i) *ones += v[i / 32] >> (i % 32) & 1;
}
}
