"""Which state a design has, what it is called, and what stands in for x."""

import pytest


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


RAM = """module ram(input clk, we, input [13:0] a, input [7:0] d, output reg [7:0] q = 0);
      reg [7:0] core [16384];
      always @(posedge clk) if (we) core[a] <= d; else q <= core[a];
    endmodule
    module top(input clk);
      reg [15:0] a = 0; wire [7:0] q; ram u(clk, a[15], a[13:0], a[7:0], q);
      always @(posedge clk) begin a <= a + 1; $write("%h ", q); end
      BACK_DOOR
    endmodule"""


@pytest.mark.parametrize(
    ("back_door", "printed"),
    [
        (
            'reg [7:0] c [16384]; initial begin $readmemh("rom.hex", c); foreach (c[i]) u.core[i] = c[i]; end',
            "00 01 02 ",
        ),
        ("task poke(input int i, input [7:0] v); u.core[i] = v; endtask", "00 00 00 "),
        ("task poke(input int i, input [7:0] v); u.core[i] = v; endtask initial poke(1, 7);", "00 00 07 "),
    ],
    ids=["copy", "unused task", "task"],
)
def test_a_ram_with_a_back_door_stays_a_memory(replay, simulate, tmp_path, back_door, printed):
    (tmp_path / "rom.hex").write_text("01 02 03 04\n")
    assert simulate(RAM.replace("BACK_DOOR", back_door), "-o", "run.ckpt", cycles=3).stdout == printed
    assert "u.core is a memory" in replay("find", "run.ckpt", "u.core", status=2).stderr


LARGE = {
    "clearing loop": """reg [31:0] m [SIZE]; always @(posedge clk) begin
        if (t == 0) for (int i = 0; i < SIZE; i++) m[i] <= i; else m[t] <= t; o <= m[t * 7]; end""",
    "chain of conditions": "always @(posedge clk) CHAIN o <= 0;",
    "search over bits": """reg [SIZE-1:0] v = 1; always @(posedge clk) begin
        v <= v << 1; for (int i = 0; i < SIZE; i++) if (v[i]) o <= i; end""",
}


@pytest.mark.parametrize("body", LARGE.values(), ids=LARGE)
def test_a_design_grows_no_faster_than_its_source(replay, tmp_path, body):
    def stored_bytes(size):
        chain = "".join(f"if (t == {i}) o <= {i * 7};\nelse " for i in range(size))
        text = body.replace("CHAIN", chain).replace("SIZE", str(size))
        head = "module top(input clk, output reg [31:0] o); reg [31:0] t = 0; always @(posedge clk) t <= t + 1;"
        (tmp_path / "top.sv").write_text(f"{head}\n{text}\nendmodule\n")
        replay("compile", "top.sv", "--top", "top", "--clock", "clk", "-o", "top.design")
        return (tmp_path / "top.design").stat().st_size

    assert stored_bytes(800) < 5 * stored_bytes(200)
