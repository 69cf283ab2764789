module top(input clk, output reg [31:0] sum = 0);
  reg [31:0] count = 0;
  reg [31:0] mem [0:2047];
  always @(posedge clk) begin
    count <= count + 1;
    sum <= sum + count;
    mem[count[10:0] * 11'd37] <= sum;
    if (count[3:0] == 0) $display("sum %0d", sum);
  end
endmodule
