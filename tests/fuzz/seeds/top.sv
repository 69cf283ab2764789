// A little of each kind of state, name and output. tests/fuzz/texts.cpp repeats its inputs.
module top(input clk, input [7:0] a, input [3:14] b, input [67:-2] w, output reg signed [15:0] sum = 0);
  reg [7:0] count = 0;
  reg [1:0][3:0] pair;
  reg [11:0] mem [2:9];
  reg [7:0] rom [0:1];
  wire [3:0] nets [0:1];
  assign nets[0] = a[3:0], nets[1] = pair[0];
  initial {rom[0], rom[1]} = 16'h1234;
  always @(posedge clk) begin
    count <= count + 1;
    pair <= a ^ rom[count[0]];
    sum <= sum + mem[count[3:0]] + w[40+:8] + nets[1];
    mem[a[2:0] + 4'd2] <= b;
    if (count[1:0] == 1) $display("%d %0h %5s", sum, w, a);
    odd: cover (sum[0]);
    if (count > 12) assert (a != 1);
    if (count == 20) $finish;
  end
endmodule
