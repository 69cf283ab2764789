// Usage: counter WAY CYCLES. It adds 1, 2, 3 and so on, and then ends in that way.
#include "Vcounter.h"
#if VM_TRACE_FST
#include "verilated_fst_c.h"
using Waveform = VerilatedFstC;
#else
#include "verilated_vcd_c.h"
using Waveform = VerilatedVcdC;
#endif

#include <csignal>
#include <sys/wait.h>

static uint64_t now = 0;
double sc_time_stamp() { return static_cast<double>(now); }

static void run(Vcounter& top, uint64_t cycles, Waveform* trace = nullptr) {
    for (uint64_t i = 0; i < 2 * cycles; ++i, now += 5) {
        top.clk = i % 2;
        top.step = static_cast<IData>(now / 10 + 1);
        top.eval();
        if (trace != nullptr) trace->dump(now);
    }
}

int main(int argc, char** argv) {
    Verilated::commandArgs(argc, argv);
    const std::string way = argv[1];
    const uint64_t cycles = std::strtoull(argv[2], nullptr, 10);
    Vcounter* const top = new Vcounter;
    Waveform* trace = nullptr;
    if (way == "vcd" || way == "fst") {
        Verilated::traceEverOn(true);
        trace = new Waveform;
        top->trace(trace, 99);
        trace->open(("counter." + way).c_str());
    }
    run(*top, cycles, trace);
    std::printf("%u\n", top->count);
    std::fflush(stdout);

    if (way == "delete") delete top;
    if (way == "exit") std::exit(7);
    if (way == "abort") std::abort();
    if (way == "crash") std::raise(SIGSEGV);
    if (way == "wait") pause();
    if (way == "spin") run(*top, UINT64_MAX / 2);
    if (way == "second") {
        Vcounter other("other");
        run(other, 3);
        std::printf("%u\n", other.count);
    }
    if (way == "fork") {
        const pid_t child = fork();
        if (child != 0) waitpid(child, nullptr, 0);
        run(*top, child == 0 ? 100 * cycles : cycles);
        std::printf("%u\n", top->count);
    }
    if (way.size() == 1) {
        top->trouble = way[0] - '0';
        run(*top, 1);
    }
}
