// Runs the systolic example as its sim.toml does, and prints `checksum`. Usage: model CYCLES
#include "Model.h"

#include <cstdio>
#include <string>

int main(int, char** argv) {
    Model model;
    for (auto left = std::stoull(argv[1]); left != 0; --left) {
        model.clk = 0;
        model.eval();
        model.clk = 1;
        model.eval();
    }
    std::printf("%u\n", model.checksum);
}
