// One lane on several threads. agreement_test.cpp runs random netlists in partitions.
#include "frontend/compile.hpp"
#include "runtime/cpu/native/crew.hpp"
#include "runtime/cpu/native/pace.hpp"
#include "tests/runtime/engines.hpp"

#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <sys/wait.h>
#include <unistd.h>

namespace replay::test {
namespace {

/// Logic and threads that share registers, memories and events, over two clocks, a gate and a reset.
constexpr std::string_view ring_bench = R"(
module stage #(parameter N = 0) (input clk, input rst, input [63:0] in, input [31:0] entry, output reg [63:0] out);
  reg open;
  always_latch if (!clk) open = in[N % 7] | in[9];
  wire gated = clk & open;
  reg [31:0] seen = 0;
  always @(posedge gated) seen <= seen + entry;
  always @(posedge clk or posedge rst)
    if (rst) out <= N;
    else out <= (in * 6364136223846793005 + N + seen) ^ (out >> 7);
endmodule

module bench;
  reg clk = 0, slow = 0, rst = 1;
  always #5 clk = !clk;
  always #17 slow = !slow;
  reg [31:0] table_ [0:15];
  reg [31:0] dram [0:(1 << 24) - 1];
  reg [31:0] knob = 1, loaded = 0, sampled = 0;
  wire [63:0] link [0:24];
  assign link[0] = link[24] ^ {knob, loaded} ^ sampled;
  for (genvar i = 0; i < 24; i++) begin : g
    stage #(i) s(clk, rst, link[i], table_[link[i][3:0]], link[i + 1]);
  end
  always @(posedge clk) begin
    dram[{link[3][3:0], 17'b0, link[3][6:4]}] <= link[5][31:0];
    loaded <= dram[{link[7][3:0], 17'b0, link[7][6:4]}];
    if (link[11][3:0] == 0) $display("%0t %h", $time, link[20]);
  end
  always @(negedge slow) sampled <= link[13][31:0] / link[2][3:0];
  int queue [$];
  always @(link[17][1:0]) queue.push_back(link[9][31:0]);
  initial begin
    foreach (table_[i]) table_[i] = i * i;
    $monitor("%0d", sampled[2:0]);
    forever begin
      #23 rst = 0;
      repeat (6) begin
        wait (link[21][2:0] == 5);
        @(posedge clk) knob <= knob + queue.size();
        #3 table_[knob[3:0]] = queue.pop_front();
      end
      rst = 1;
    end
  end
endmodule
)";

struct Shares {
    double team = 0;    ///< Of the time.
    double seconds = 0; ///< In all, for a cycle on average.
};

/// Runs a minute of batches, in which a cycle takes each way so many seconds.
Shares follow_pace(Pace& pace, double alone, double together) {
    constexpr std::uint32_t batch = 2000;
    Shares shares;
    double total = 0;
    double cycles = 0;
    while (total < 60) {
        const bool is_team = pace.wants_team();
        std::uint32_t done = is_team ? 1 : pace.limit(batch);
        while (is_team && done < batch && !pace.is_losing(done, done * together)) ++done;
        const double seconds = done * (is_team ? together : alone);
        pace.count(done, seconds);
        total += seconds;
        cycles += done;
        shares.team += is_team ? seconds : 0;
    }
    return {shares.team / total, total / cycles};
}

} // namespace

TEST_CASE("a testbench in partitions gives the interpreter's bytes", "[sources]") {
    static const Netlist netlist =
        compile_design({.texts = {{"bench.sv", std::string(ring_bench)}}}, {}, [](const auto&) {});
    const std::uint64_t seed = GENERATE(range<std::uint64_t>(0, 8));
    EngineKind kind{.backend = "cpu",
                    .partitions = static_cast<std::uint32_t>(2 + 2 * seed),
                    .threads = seed == 1   ? 2U
                               : seed == 2 ? 3U
                                           : 1U};
    if (seed != 0) kind.invented_profile = seed;
    INFO(kind);
    const Images images = start(netlist, 1);
    const Outcome expected = run(*EngineKind{"interp"}.make(netlist, {}), images, Cycle{400});
    REQUIRE(expected.entries.size() > 50);
    REQUIRE(read(expected.images, 0, "knob") > 100);
    require_same(run(*kind.make(netlist, {}), images, Cycle{400}, 37), expected);
}

TEST_CASE("a team runs when it is faster, and costs next to nothing when it is not") {
    constexpr double alone = 50e-6;
    Pace pace;
    // The machine is idle, then crowded, then idle again. A small gain is left alone.
    for (const double together : {10e-6, 20e-3, 10e-6, 60e-6, 48e-6}) {
        const Shares shares = follow_pace(pace, alone, together);
        INFO(together);
        const bool gains = together < 0.8 * alone;
        CHECK(shares.team == Catch::Approx(gains ? 1 : 0).margin(0.1));
        CHECK(shares.seconds < (gains ? 1.1 * together : 1.02 * alone));
    }
}

TEST_CASE("a team outlasts a moment without its cores, and no more") {
    constexpr double alone = 50e-6;
    Pace pace;
    do follow_pace(pace, alone, 10e-6);
    while (!pace.wants_team());
    pace.count(10'000, 0.1);
    REQUIRE(pace.wants_team());
    CHECK(!pace.is_losing(100, 0.04));
    pace.count(100, 0.04);
    CHECK(pace.wants_team());
    CHECK(pace.is_losing(100, 0.2));
    pace.count(100, 0.2);
    CHECK(!pace.wants_team());
}

TEST_CASE("a crew keeps its threads through a pause, and a forked child gets by without them") {
    auto crew = std::make_unique<Crew>(3);
    const auto threads = [&] {
        std::array<pid_t, 3> ids{};
        crew->run([&](std::uint32_t number) { ids.at(number) = gettid(); });
        return ids;
    };
    const std::array<pid_t, 3> first = threads();
    CHECK((first[0] == gettid() && first[1] != 0 && first[2] != 0 && first[1] != first[2] && first[1] != first[0]));
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    CHECK(threads() == first);
    const pid_t child = fork();
    if (child == 0) {
        alarm(20);
        crew.reset();
        _exit(0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    CHECK(status == 0);
}

} // namespace replay::test
