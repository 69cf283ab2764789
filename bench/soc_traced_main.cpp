// Runs a testbench to the start of a window, dumps every signal up to its end, and prints the seconds that the dump
// took. Usage: model FROM TO FILE [PLUSARG...], with times in femtoseconds.
#include "Model.h"
#include "verilated_fst_c.h"

#include <chrono>
#include <cmath>
#include <cstdio>

int main(int argc, char** argv) {
    VerilatedContext context;
    context.commandArgs(argc, argv);
    context.traceEverOn(true);
    Model model(&context, "");
    VerilatedFstC dump;
    model.trace(&dump, 99);
    const auto run_to = [&](const char* femtoseconds) {
        const double end = std::atof(femtoseconds) / std::pow(10, 15 + context.timeprecision());
        while (!context.gotFinish() && static_cast<double>(context.time()) <= end) {
            model.eval();
            if (dump.isOpen()) dump.dump(context.time());
            if (!model.eventsPending()) break;
            context.time(model.nextTimeSlot());
        }
    };
    run_to(argv[1]);
    if (context.gotFinish()) {
        std::fputs("the testbench ended before the window\n", stderr);
        return 1;
    }
    const auto start = std::chrono::steady_clock::now();
    dump.open(argv[3]);
    run_to(argv[2]);
    dump.close();
    std::printf("\n%f\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
}
