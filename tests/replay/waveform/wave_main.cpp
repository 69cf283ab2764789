// Dumps 200 cycles of a model to verilator.vcd, with `clk` at 10 ns, and `slow` at 14 ns from 3 ns on.
#include "Model.h"

#include <verilated_vcd_c.h>

int main() {
    VerilatedContext context;
    context.traceEverOn(true);
    Model model(&context, "");
    VerilatedVcdC dump;
    model.trace(&dump, 99);
    dump.open("verilator.vcd");
    for (unsigned time = 0; time <= 2000; ++time) {
        model.clk = time / 5 % 2;
        model.slow = time < 3 ? 0 : (time - 3) / 7 % 2;
        model.eval();
        dump.dump(time);
    }
    dump.close();
}
