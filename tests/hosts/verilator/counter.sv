module adder (
    input  [31:0] a,
    input  [31:0] b,
    output [31:0] sum
);
  assign sum = a + b;
endmodule

module counter #(
    parameter int START = 0
) (
    input clk,
    input [31:0] step,
    input [2:0] trouble,
    output logic [31:0] count = START
);
  wire [31:0] next;
  logic [7:0] recent[4];
  adder add (
      .a  (count),
      .b  (step ^ `MASK),
      .sum(next)
  );
  always @(posedge clk) begin
    count <= next;
    recent[count[1:0]] <= next[7:0];
    if (trouble == 1) $stop;
    if (trouble == 2) $fatal(1, "at %0d", count);
    if (trouble == 3) $error("at %0d", count);
    sane : assert (trouble != 4);
    if (trouble == 5) $finish;
  end
endmodule
