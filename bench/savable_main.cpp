// Times Verilator's --savable on a design with the ports of the PicoRV32 example, and prints JSON. The outputs are
// those of a restored model that ran on. Usage: model FILE SEED CYCLES STEP SAVES
#include "Model.h"
#include "verilated_save.cpp"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <unistd.h>

static std::uint64_t cycle = 0;

static void run(Model& model, std::uint64_t cycles) {
    constexpr unsigned reset_cycles = 8;
    for (const std::uint64_t stop = cycle + cycles; cycle < stop; ++cycle) {
        model.resetn = cycle >= reset_cycles;
        model.clk = 0;
        model.eval();
        model.clk = 1;
        model.eval();
    }
}

static double now() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

static double median(std::vector<double> values) {
    std::sort(values.begin(), values.end());
    return values[values.size() / 2];
}

int main(int, char** argv) {
    const std::uint64_t step = std::stoull(argv[4]);
    std::vector<double> stalls, saves, restores;
    std::string path;
    Model model("saved");
    model.seed = std::stoul(argv[2]);
    run(model, std::stoull(argv[3]));
    for (int i = 0; i < std::stoi(argv[5]); ++i) {
        run(model, step);
        path = argv[1] + std::to_string(i);
        const double start = now();
        VerilatedSave out;
        out.open(path);
        out << model;
        out.close();
        stalls.push_back(now() - start);
        const int descriptor = open(path.c_str(), O_WRONLY);
        if (fdatasync(descriptor) != 0 || close(descriptor) != 0) return 1;
        saves.push_back(now() - start);
    }

    Model restored("restored");
    while (restores.size() < saves.size()) {
        const double start = now();
        VerilatedRestore in;
        in.open(path);
        in >> restored;
        in.close();
        restores.push_back(now() - start);
    }
    run(restored, step);
    std::printf(R"({"stall": %g, "save": %g, "restore": %g, "bytes": %ju, "result": %u, "rounds": %u})", median(stalls),
                median(saves), median(restores), std::filesystem::file_size(path), restored.result, restored.rounds);
}
