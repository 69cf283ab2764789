// Sieves the primes below 1,000 and folds them into one word, with byte and halfword accesses, products and quotients.
#include <stdint.h>

#define LIMIT 1000
#define RESULT ((volatile uint32_t*)0x80000000)

static volatile uint8_t composite[LIMIT];
static volatile int16_t primes[200];

int main(void) {
    int count = 0;
    for (int n = 0; n < LIMIT; ++n) composite[n] = 0;
    for (int n = 2; n < LIMIT; ++n) {
        if (composite[n]) continue;
        primes[count++] = (int16_t)n;
        for (int multiple = n * n; multiple < LIMIT; multiple += n) composite[multiple] = 1;
    }
    uint32_t folded = 1;
    for (int i = 0; i < count; ++i) {
        const uint32_t prime = (uint32_t)primes[i];
        folded = folded * prime + folded / prime + (uint32_t)((uint64_t)folded * folded >> 32) % prime;
    }
    *RESULT = folded;
    // Reads 64 KiB apart push the result out of any cache.
    for (uint32_t i = 0;; ++i) (void)RESULT[(i % 8 + 1) << 14];
}
