// Runs designs/dram.sv and prints its sum. Usage: model CYCLES
#include "Model.h"

#include <iostream>
#include <memory>
#include <string>

int main(int /*argc*/, char** argv) {
    const auto model = std::make_unique<Model>();
    model->seed = 0;
    model->clk = 0;
    model->eval();
    for (auto edges = 2 * std::stoull(argv[1]); edges > 0; --edges) {
        model->clk = !model->clk;
        model->eval();
    }
    std::cout << model->sum << '\n';
}
