// Blocks with a list of levels that copy entries which they have not assigned in the same run.
module folded (input [39:0] all, output [7:0] sum);
  reg [7:0] rows[0:4], next[0:4];
  integer count, i;
  always @(all) begin
    for (i = 0; i < 5; i = i + 1) rows[i] = all[8*i+:8];
    for (count = 5; count > 1; count = (count + 1) / 2) begin
      for (i = 0; i < count / 2; i = i + 1) next[i] = rows[2*i] + rows[2*i+1];
      if (count % 2) next[count/2] = rows[count-1];
      for (i = 0; i < count; i = i + 1) rows[i] = next[i];  // Nothing ever assigns next[3] and next[4].
    end
  end
  assign sum = rows[0];
endmodule

module shifted #(parameter SHOWN = 2) (input [7:0] value, output [7:0] result);
  reg [7:0] rows[0:2];
  always @(value) begin
    rows[1] = rows[0];
    rows[0] = value;
    rows[2] = rows[0] * 3;
  end
  assign result = rows[SHOWN];
endmodule

module tb;
  reg clk = 0;
  reg [39:0] all;
  wire [7:0] sum, tripled, earlier;
  always #5 clk = !clk;
  folded folded (all, sum);
  shifted #(2) unseen (all[7:0], tripled);
  shifted #(1) seen (all[7:0], earlier);
  integer turn = 0;
  always @(posedge clk) begin
    all <= turn == 0 ? 40'h0123456789 : all * 40'd77773 + 40'd5;
    turn <= turn + 1;
    if (turn > 1) $display(sum, tripled, earlier);
    if (turn == 9) $finish(0);
  end
endmodule
