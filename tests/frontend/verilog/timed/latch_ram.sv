// A RAM of latches, with a block for each bit. Its data and its address may change while it is open.
module ram (input open, input [2:0] address, input [3:0] enables, data, output [31:0] all);
  reg [3:0] words[0:7];
  wire [3:0] bit_open = {4{open}} & enables;
  for (genvar i = 0; i < 4; i = i + 1)
    always @(bit_open[i] or address or data[i]) if (bit_open[i]) words[address][i] <= data[i];
  for (genvar i = 0; i < 8; i = i + 1) assign all[4*i+:4] = words[i];
endmodule

module tb;
  reg clk = 0;
  always #5 clk = !clk;
  reg [15:0] noise = 1;
  integer turn = 0;
  always @(posedge clk) begin
    noise <= noise * 16'd25173 + 16'd13849;
    turn <= turn + 1;
  end
  wire [31:0] whole, masked;
  ram one (clk, turn[2:0], 4'hf, noise[15:12], whole);
  ram other (!clk, turn[2:0], turn < 9 ? 4'hf : noise[11:8], noise[15:12], masked);
  always @(posedge clk) if (turn > 9) $display("%h %h", whole, masked);
  initial #302 $finish(0);
endmodule
