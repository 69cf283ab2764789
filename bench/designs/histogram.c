// Counts random numbers into bins, with products and quotients, and reports a checksum of every round so far, for ever.
#include <stdint.h>

#define RESULT ((volatile uint32_t*)0x80000000)
#define SEED (*(volatile uint32_t*)0x80000800)
#define BINS ((volatile uint16_t*)0x80000900)

int main(void) {
    uint64_t random = SEED;
    uint32_t checksum = 0;
    for (;;) {
        for (int i = 0; i < 100; ++i) {
            random = random * 6364136223846793005 + 1442695040888963407;
            const uint32_t draw = (uint32_t)(random >> 40);
            const uint32_t count = ++BINS[draw % 251];
            checksum = draw % 4 == 0 ? checksum + draw / (count | 1) : checksum * 31 + count;
        }
        *RESULT = checksum;
        // Reads 64 KiB apart push the result out of the caches.
        for (uint32_t i = 1; i <= 8; ++i) (void)RESULT[i << 14];
    }
}
