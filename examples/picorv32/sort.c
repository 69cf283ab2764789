// Draws 64 numbers, sorts them and reports a checksum of every round so far, for ever.
#include <stdint.h>

#define COUNT 64
#define NUMBERS ((uint32_t*)0x800)
#define IO (*(volatile uint32_t*)0x80000000)

static uint32_t xorshift(uint32_t x) {
    x ^= x << 13;
    x ^= x >> 17;
    return x ^ x << 5;
}

static void insertion_sort(uint32_t* numbers) {
    for (int i = 1; i < COUNT; ++i) {
        const uint32_t moved = numbers[i];
        int place = i;
        for (; place > 0 && numbers[place - 1] > moved; --place) numbers[place] = numbers[place - 1];
        numbers[place] = moved;
    }
}

int main(void) {
    uint32_t random = IO * 2 + 1; // Xorshift would stay at zero.
    uint32_t checksum = 0;
    for (;;) {
        for (int i = 0; i < COUNT; ++i) NUMBERS[i] = random = xorshift(random);
        insertion_sort(NUMBERS);
        for (int i = 0; i < COUNT; ++i) checksum = (checksum << 1 | checksum >> 31) + NUMBERS[i];
        IO = checksum;
    }
}
