// Runs a Verilator model whose only input is `clk`. Usage: model CYCLES
#include "Model.h"

#include <string>

int main(int argc, char** argv) {
    Verilated::commandArgs(argc, argv);
    Model model;
    model.clk = 0;
    model.eval();
    for (auto edges = 2 * std::stoull(argv[1]); edges > 0 && !Verilated::gotFinish(); --edges) {
        model.clk = !model.clk;
        model.eval();
    }
    model.final();
}
