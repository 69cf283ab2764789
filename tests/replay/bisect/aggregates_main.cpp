// Dumps the design of test_dumped_aggregates.py under random inputs. Usage: model FILE CYCLES.
#include "Model.h"
#include "verilated_vcd_c.h"

#include <random>
#include <string>

int main(int, char** argv) {
    Verilated::traceEverOn(true);
    Model model;
    VerilatedVcdC dump;
    model.trace(&dump, 99);
    dump.open(argv[1]);
    std::mt19937_64 random(1);
    for (int time = 0; time <= 2 * std::stoi(argv[2]); ++time) {
        model.clk = time % 2;
        if (model.clk == 0) {
            model.big = random() >> 26;
            model.pair = random();
            model.ports[0] = random();
            model.ports[1] = random();
            model.any = random();
        }
        model.eval();
        dump.dump(time);
    }
    dump.close();
}
