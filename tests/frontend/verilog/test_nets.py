"""What Icarus Verilog cannot show of nets. The designs in icarus/ cover the rest of their resolution."""

import re


def test_a_trireg_holds_its_charge(simulate_body):
    body = """trireg pad; bufif1 drive(pad, t[2], t == 1 || t == 4 || t == 8);
        always @(posedge clk) if (t > 0) $write("%b", pad);"""
    assert simulate_body(body, cycles=10).stdout == "000111100"


def test_contention_is_reported_with_its_time_and_drivers(simulate):
    source = """module pad(input on, level, inout pin);
      assign pin = on ? level : 1'bz;
    endmodule
    module top(input clk);
      reg [3:0] t = 0; always @(posedge clk) t <= t + 1;
      wire bus; pullup(bus);
      pad a(t >= 2 && t <= 4, t != 4, bus), b(t == 3 || t == 4, 1'b1, bus), idle(t == 7, 1'b0, bus);
    endmodule"""
    # Both drive 1 when t is 3. They disagree from the edge that makes it 4, at 35 ns.
    assert re.findall(r"top\.sv:.*contention.*", simulate(source).stderr) == [
        "top.sv:2: cycle 3: contention on 'bus' at 35 ns: this driver in a gives 1'h0",
        "top.sv:2: cycle 3: contention on 'bus' at 35 ns: this driver in b gives 1'h1",
    ]


def test_all_that_reads_as_zero_by_mistake_is_named(simulate):
    source = """module adder(input [7:0] a, input b, output [7:0] y); assign y = a + b; endmodule
    module top(input clk, output reg [7:0] o = 0);
      reg [7:0] setting;
      wire [7:0] offset, y;
      reg [7:0] n = 5;
      adder u(.a(nn), .y(y));
      always @(posedge clk) o <= o + 1 + setting + offset + y;
    endmodule"""
    named = set(re.findall(r"warning: top\.sv:(\d): [^']*'(\w+)'", simulate(source).stderr))
    assert named == {("3", "setting"), ("4", "offset"), ("6", "nn"), ("6", "b")}


def test_a_memory_that_cannot_keep_a_z_is_named(simulate_body):
    body = "reg [3:0] m [4096]; always @(posedge clk) m[t] <= t[0] ? 'z : 1;"
    assert "top.sv:3: 'm' is a memory, so a z in it reads as 0" in simulate_body(body).stderr
