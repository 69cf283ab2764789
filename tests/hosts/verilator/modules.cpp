// Public signals, as members of their modules. The model outlives main().
#include "Vmodules.h"
#include "Vmodules_cpu.h"
#include "Vmodules_modules.h"

static Vmodules top;

static void run(int cycles) {
    for (int i = 0; i < 2 * cycles; ++i) {
        top.clk = !top.clk;
        top.eval();
    }
    const Vmodules_cpu& core = *top.modules->core;
    std::printf("%08x %04x %08x\n", top.sum, core.pc, core.word);
}

int main() {
    top.modules->core->rom[1] = 0x1234;
    top.eval();
    run(3);
    for (IData i = 0; i < 4096; ++i) top.modules->core->rom[i] = i * 2654435761U;
    top.modules->core->offset = 9;
    run(100);
    top.modules->core->pc = 40;
    run(10);
}
