// Dumps dump_design.py's core. Usage: model FILE CYCLES WITH_RISE, where WITH_RISE says whether inputs change together
// with the rising edge that takes them, as in many C++ testbenches, and not with the falling edge before it.
#include "Model.h"
#include "verilated_vcd_c.h"

#include <string>

int main(int, char** argv) {
    const bool with_rise = std::stoi(argv[3]) != 0;
    Verilated::traceEverOn(true);
    Model model;
    VerilatedVcdC dump;
    model.trace(&dump, 99);
    dump.open(argv[1]);
    std::uint64_t time = 0;
    for (int cycle = 0; cycle < std::stoi(argv[2]); ++cycle) {
        for (const bool high : {false, true}) {
            if (high == with_rise) {
                model.rst_n = cycle >= 4;
                model.data = cycle * 37 + 11;
            }
            model.clk = high;
            model.eval();
            dump.dump(time++);
        }
    }
    dump.close();
}
