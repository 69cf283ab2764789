// Sieves the primes below 1,000 and folds them into one word, with byte and halfword accesses, products and quotients.
#include <stdint.h>

#define LIMIT 1000
#define COMPOSITE ((volatile uint8_t*)0x800)
#define PRIMES ((volatile int16_t*)0xc00)

int main(void) {
    int count = 0;
    for (int n = 0; n < LIMIT; ++n) COMPOSITE[n] = 0;
    for (int n = 2; n < LIMIT; ++n) {
        if (COMPOSITE[n]) continue;
        PRIMES[count++] = (int16_t)n;
        for (int multiple = n * n; multiple < LIMIT; multiple += n) COMPOSITE[multiple] = 1;
    }
    uint32_t folded = 1;
    for (int i = 0; i < count; ++i) {
        const uint32_t prime = (uint32_t)PRIMES[i];
        folded = folded * prime + folded / prime + (uint32_t)((uint64_t)folded * folded >> 32) % prime;
    }
    *(volatile uint32_t*)0x80000000 = folded;
    for (;;) {
    }
}
