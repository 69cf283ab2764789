// Times the library's calls: `library_timer DESIGN BACKEND INSTANCES`. The design is bench/designs/accumulator.sv.
#include "replay/replay.hpp"

#include <algorithm>
#include <chrono>
#include <iostream>
#include <numeric>

namespace {

/// The median of several rounds, in microseconds a call.
template <typename Call>
void report(const char* name, std::uint32_t calls, const Call& call) {
    std::vector<double> rounds(9);
    for (double& round : rounds) {
        const auto start = std::chrono::steady_clock::now();
        for (std::uint32_t i = 0; i < calls; ++i) call();
        round = std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / calls;
    }
    std::ranges::sort(rounds);
    std::cout << name << ' ' << rounds[rounds.size() / 2] << '\n';
}

bool time_one(replay::Simulator& simulator) {
    constexpr std::uint32_t calls = 20'000;
    simulator.set("add", 3);
    simulator.step(100);
    const replay::State state = simulator.capture();
    std::uint64_t cycles = 0;
    report("capture", calls, [&] { cycles += simulator.capture().cycle(); });
    report("step", calls, [&] { simulator.step(); });
    report("testbench", calls, [&] {
        simulator.set("add", simulator.get("sum") % 7);
        simulator.step();
    });
    report("restore", calls, [&] { simulator.restore(state); });
    simulator.step();
    return cycles == std::uint64_t{900} * calls && simulator.get("sum") == 303;
}

bool time_sweep(replay::Simulator& simulator) {
    std::vector<std::uint32_t> values(simulator.instances());
    std::iota(values.begin(), values.end(), 0);
    report("step", 4, [&] { simulator.step(); });
    report("set", 4, [&] {
        simulator.write("add", values);
        simulator.step();
    });
    replay::Values sums;
    report("read", 4, [&] { sums = simulator.read("sum"); });
    return std::ranges::equal(sums.words, values, {}, {}, [](std::uint32_t value) { return 36 * value; });
}

} // namespace

int main(int argc, char** argv) {
    const std::vector<std::string> words(argv, argv + argc);
    const auto instances = static_cast<std::uint32_t>(std::stoul(words.at(3)));
    replay::Simulator simulator(replay::Design::load(words[1]), {.backend = words[2], .instances = instances});
    if (instances == 1 ? time_one(simulator) : time_sweep(simulator)) return 0;
    std::cerr << "the sums are wrong\n";
    return 1;
}
