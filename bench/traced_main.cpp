// Dumps every signal of the PicoRV32 example, run as its sim.toml does. Usage: model CYCLES FILE
#include "Model.h"
#include "verilated_vcd_c.h"

#include <string>

int main(int, char** argv) {
    constexpr unsigned reset_cycles = 8;
    const auto cycles = std::stoull(argv[1]);
    Verilated::traceEverOn(true);
    Model model;
    VerilatedVcdC dump;
    model.trace(&dump, 99);
    dump.open(argv[2]);
    for (std::uint64_t time = 0; time <= 2 * cycles; ++time) {
        model.resetn = time / 2 >= reset_cycles;
        model.clk = time % 2;
        model.eval();
        dump.dump(time);
    }
    dump.close();
}
