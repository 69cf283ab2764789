"""Which state a design has, what it is called, and what stands in for x."""


def test_variables_keep_their_names(replay, simulate):
    source = """module leaf(input clk); reg [1:4] unused = 3; always @(posedge clk) unused <= unused + 1; endmodule
    module top(input clk);
      struct packed { logic [3:0] high, low; } pair = 0;
      logic [3:0] stages [1:2] = '{0, 0};
      logic [7:0] held;
      wire [4:0] sum = pair.low + pair.high;
      always @(posedge clk) pair.low <= pair.low + 1;
      always @(negedge clk) pair.high <= pair.high + 2;
      always @(posedge clk) stages <= '{pair.low, stages[1]};
      always_latch if (pair.low == 2) held = pair;
      for (genvar i = 0; i < 1; i++) begin : g leaf \\odd+name (clk); end
    endmodule"""
    simulate(source, "-o", "run.ckpt", "--inject", "g[0].odd+name.unused[1]@3")
    expected = {"pair": 0x84, "stages[1]": 3, "stages[2]": 2, "held": 0x42, "sum": 12, "g[0].odd+name.unused": 15}
    assert replay.show("run.ckpt", 4, *expected) == expected


def test_temporaries_are_not_state(replay, simulate_body):
    plain = "reg [7:0] sum = 0; always @(posedge clk) sum <= t + t + t;"
    looped = """reg [7:0] sum = 0; integer i;
        always @(posedge clk) begin : add reg [7:0] s; s = 0; for (i = 0; i < 3; i++) s += t; sum <= s; end"""
    simulate_body(plain, "-o", "plain.ckpt")
    simulate_body(looped, "-o", "looped.ckpt")
    assert replay.digests("plain.ckpt") == replay.digests("looped.ckpt")


def test_undefined_values_are_zero(simulate_body):
    body = """wire [3:0] undriven; reg [3:0] m [2:3], chosen; wire [3:0] ones = 15; wire signed [1:0] minus = t - 1;
        initial begin m[2] = 1; m[3] = 2; end
        always @* case (t) 1: chosen = 5; default: chosen = 'x; endcase
        always @(posedge clk) $display("%h", {undriven, m[t], m[minus], chosen, ones[t + 2 +: 4], ones / t[3:0]});"""
    assert simulate_body(body, cycles=1).stdout == "000030\n"


def test_only_state_without_a_value_follows_init(simulate_body):
    body = """reg [3:0] free, fixed = 1, m [2];
        initial m[0] = 2;
        always @(posedge clk) begin free <= 0; fixed <= 0; m[t] <= 0; $display("%h", {free, fixed, m[0], m[1]}); end"""
    assert simulate_body(body, "--init", "ones", cycles=1).stdout == "f12f\n"


def test_reset_acts_on_an_array_without_a_clock(simulate_body):
    body = """reg [3:0] file [4]; wire stopped = 0, rst_n = t != 1;
        always @(posedge stopped or negedge rst_n)
          if (!rst_n) foreach (file[i]) file[i] <= i + 5; else file[t] <= 0;
        always @(posedge clk) $write("%h", file[t[1:0]]);"""
    assert simulate_body(body, cycles=5).stdout == "06785"


def test_bind_and_hierarchical_names(simulate):
    source = """module leaf(input clk); reg [3:0] n = 0; always @(posedge clk) n <= n + 1; endmodule
    module watcher(input clk, input [3:0] n); always @(posedge clk) if (n == 2) $display("%m"); endmodule
    module top(input clk); leaf a(clk); always @(posedge clk) if (a.n == 1) $display("one"); endmodule
    bind leaf watcher w(.*);"""
    assert simulate(source).stdout == "one\ntop.a.w\n"


def test_enum_names_and_time_format(simulate_body):
    body = """enum logic [1:0] {A, LONGER} e = A; initial $timeformat(-6, 3, " us", 10);
        always @(posedge clk) begin e <= LONGER; $display("%s|%t", e.name(), $time); end"""
    assert simulate_body(body, cycles=2).stdout == "A|  0.005 us\nLONGER|  0.015 us\n"


def test_design_may_use_the_built_in_modules(replay, simulate_body):
    body = """wire [63:0] cycle, seed; replay_identity id(.cycle, .seed, .instance_number());
        replay_emit #(.WIDTH(12), .RING("probe"), .FIELDS("cycle:8,seed:4"))
            e(.clk, .enable(t[0]), .payload({seed[3:0], cycle[7:0]}));"""
    simulate_body(body, "-o", "run.ckpt", "--seed", 9, cycles=4)
    assert replay("log", "run.ckpt", "probe").stdout == "cycle=01 seed=9\ncycle=03 seed=9\n"
