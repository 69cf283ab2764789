// Runs the PicoRV32 example as its sim.toml does, and prints `result` and `rounds`. Usage: model CYCLES SEED
#include "Model.h"

#include <cstdio>
#include <string>

int main(int, char** argv) {
    constexpr unsigned reset_cycles = 8;
    const auto cycles = std::stoull(argv[1]);
    Model model;
    model.seed = std::stoul(argv[2]);
    for (std::uint64_t cycle = 0; cycle < cycles; ++cycle) {
        model.resetn = cycle >= reset_cycles;
        model.clk = 0;
        model.eval();
        model.clk = 1;
        model.eval();
    }
    std::printf("%u %u\n", model.result, model.rounds);
}
