// A flop gets the old value of a delayed net, even if its source changes with the clock.
module tb;
  reg clk = 0;
  reg [3:0] given = 1, copy = 0;
  reg level = 1;
  wire late_clk;
  wire [3:0] late_given;
  assign #1 late_clk = clk;
  assign #1 late_given = given;
  always #5 clk = ~clk;
  always @(posedge clk) level <= late_clk;
  always @(posedge clk) copy <= late_given;
  initial begin
    repeat (3) begin
      #5 given = given + 1;
      #5 $display(level, copy);
    end
    $finish(0);
  end
endmodule
