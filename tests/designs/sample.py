"""A small design whose every value is known by arithmetic, for the tests of the commands."""

SOURCE = """\
module ram(input clk, input [3:0] addr, input [7:0] data);
  reg [7:0] mem [4:19];
  always @(posedge clk) mem[addr + 5'd4] <= data;
endmodule

module top #(parameter BAD_SUM = -1, BAD_BLIP = -1, BAD_OUT = -1, BAD_TEXT = -1) (input clk, output [15:0] out);
  reg [31:0] count = 0;
  reg [15:0] sum = 0;
  reg [1:8] blip = 0;
  wire [15:0] twice = count[15:0] << 1;
  assign out = count == BAD_OUT ? 16'd1 : count >= 60 ? sum : 16'd0;
  ram ram(.clk(clk), .addr(count[3:0]), .data(count[7:0]));
  always @(posedge clk) begin
    count <= count + 1;
    sum <= sum + count[15:0] + 16'(count == BAD_SUM);
    blip <= count[7:0] ^ 8'(count == BAD_BLIP);
    if (count[2:0] == 0 && count < 64) $display("tick %0d", count + 32'(count == BAD_TEXT));
  end
endmodule
"""
HDL = ("top.sv", "--top", "top", "--clock", "clk")


def total(cycle):
    """`sum` at a cycle."""
    return sum(range(cycle)) % 2**16


def ticks(first, stop):
    """What the design prints in a range of cycles."""
    return "".join(f"tick {cycle}\n" for cycle in range(first, min(stop, 64)) if cycle % 8 == 0)


def line_of(text):
    return next(number for number, line in enumerate(SOURCE.splitlines(), 1) if text in line)
