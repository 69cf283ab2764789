// A Verilator harness for mac.sv. It feeds it random operands, and checks the sum in every cycle.
#include "Vmac.h"

#include <random>

int main(int argc, char** argv) {
    VerilatedContext context;
    context.commandArgs(argc, argv);
    Vmac mac(&context);
    std::minstd_rand random;
    uint32_t product = 0;
    uint32_t sum = 0;
    for (int cycle = 0; cycle < 200'000; ++cycle) {
        mac.rst_n = cycle > 0;
        mac.valid = 1;
        mac.a = random() & 0xffff;
        mac.b = random() & 0xffff;
        for (const int level : {0, 1}) {
            mac.clk = level;
            mac.eval();
            context.timeInc(5);
        }
        sum += std::exchange(product, cycle > 0 ? uint32_t{mac.a} * mac.b : 0);
        if (mac.acc != sum) {
            std::printf("wrong sum in cycle %d\n", cycle);
            return 1;
        }
    }
    mac.final();
    std::printf("passed with %08x\n", sum);
}
