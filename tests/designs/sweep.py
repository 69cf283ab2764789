"""A design whose instances end in three ways, each at a cycle known by arithmetic."""

SOURCE = """\
module check(input clk, input [15:0] count, input [15:0] id);
  always @(posedge clk) late: assert (!(id[1:0] == 1 && count == 150 + id));
endmodule

module top #(parameter STEP = 1) (input clk, input [15:0] id, once, input [7:0] each, output reg [31:0] sum = 0);
  reg [15:0] count = 0;
  reg [15:0] product = 0;
  reg [7:0] status = 7;
  reg [7:0] loose;
  reg [7:0] mem [2:5];
  wire [70:0] wide = {product, 55'd0} | count;
  check unit(.*);
  always @(posedge clk) begin
    count <= count + STEP;
    product <= product + id;
    sum <= sum + once + each;
    status <= status;
    loose <= loose + 1;
    mem[count[1:0] + 3'd2] <= count[7:0] + id[7:0];
    if (count[3:0] == 0) $display("%0d: %0d %0d %0d", id, count, sum, loose);
    if (id[1:0] == 2 && count == 30) $finish;
    if (id[1:0] == 3 && count == 60 - id) $fatal(0, "%0d: gave up", id);
  end
endmodule
"""
INPUTS = '[inputs]\nid = "instance"\nonce = "random-once"\neach = "random"\n'


def last_cycle(instance):
    """The cycle in which an instance ends, or None."""
    return (None, 150 + instance, 30, 60 - instance if instance <= 60 else None)[instance % 4]


def lines_of(printed, instance):
    return [line for line in printed.splitlines() if f" {instance}: " in f" {line}"]
