// Ports of every kind, clocks that turn at odd times, and a harness that goes on after $finish.
#include "Vports.h"

int main(int argc, char** argv) {
    VerilatedContext context;
    context.commandArgs(argc, argv);
    Vports top(&context);
    std::printf("%s %s %s\n", context.commandArgsPlusMatch("lim"), context.timeunitString(),
                context.timeprecisionString());
    uint32_t random = 1;
    const auto draw = [&] { return (random = random * 1664525 + 1013904223) >> 8; };
    top.rst_n = 1;
    top.eval();
    for (int step = 0, after = 0; after < 6; ++step, after += context.gotFinish()) {
        context.timeInc(1000 * (1 + draw() % 3));
        top.rst_n = step != 0 && step != 17;
        if (step % 3 == 0) top.slow = !top.slow;
        if (step % 4 != 3) top.clk = !top.clk;
        if (top.clk == 0) {
            for (int i = 0; i < 4; ++i) top.wide[i] = draw() & (i == 3 ? 15 : ~0U);
            for (int i = 0; i < 3; ++i) top.row[i] = draw() % 512;
            top.quad = QData{draw()} << 16;
            top.enable = draw() % 4 != 0;
            top.__SYM__switch = draw() % 256;
            top.a__02eb = draw() % 2;
            top.gain = 2.5 + step;
        }
        top.eval();
        std::printf("%x%08x %010" PRIx64 " %02x %d %d %d %d\n", top.turned[3], top.turned[0], top.sum, top.q,
                    top.counts[0], top.counts[1], top.halves, top.enable != 0 ? top.bus : 0);
    }
    std::puts("the harness ends");
    top.final();
}
