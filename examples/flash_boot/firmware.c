// Runs in place from the flash. It greets on both UARTs, tries each bus, and then echoes what it is sent.
#include <stdint.h>

#define REGISTER(address) (*(volatile uint32_t*)(address))
#define FLASH_MODE (*(volatile uint8_t*)0x02000002)
#define CONSOLE_DIVIDER REGISTER(0x02000004)
#define CONSOLE REGISTER(0x02000008)
#define DEBUG_DIVIDER REGISTER(0x03000000)
#define DEBUG REGISTER(0x03000004)
#define NO_APB_DEVICE REGISTER(0x03000100)
#define LEDS REGISTER(0x04000000)
#define BUTTONS REGISTER(0x04000004)
#define NO_WISHBONE_DEVICE REGISTER(0x04000100)

#define QUAD_CONTINUOUS_WITH_8_DUMMY_CYCLES 0x38
#define DIVIDER_FOR(cycles_per_bit) ((cycles_per_bit) - 2)
#define NOTHING_RECEIVED 0xffffffff

static void print(volatile uint32_t* uart, const char* text) {
    while (*text) *uart = *text++;
}

int main(void) {
    FLASH_MODE = QUAD_CONTINUOUS_WITH_8_DUMMY_CYCLES;
    CONSOLE_DIVIDER = DIVIDER_FOR(16);
    DEBUG_DIVIDER = DIVIDER_FOR(25);
    print(&DEBUG, "up\n");
    NO_APB_DEVICE = DEBUG_DIVIDER;
    NO_WISHBONE_DEVICE = BUTTONS;
    print(&CONSOLE, "Booted\n> ");
    for (;;) {
        const uint32_t received = CONSOLE;
        if (received != NOTHING_RECEIVED) CONSOLE = LEDS = received;
    }
}
