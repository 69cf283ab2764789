// Clocked blocks that need a thread only now and then.
module tb;
  reg clk = 0, rst_n = 1;
  always #5 clk = !clk;
  initial begin
    #2 rst_n = 0;
    #10 rst_n = 1;
    #290 rst_n = 0;
    #20 rst_n = 1;
  end
  reg [7:0] noise = 1;
  always @(posedge clk) noise <= noise * 5 + 3;

  // Its delays end between edges, and it misses those that come meanwhile.
  reg [7:0] count;
  always @(posedge clk or negedge rst_n)
    if (!rst_n) count <= 0;
    else if (count % 8 == 7) begin
      count <= count + 2;
      #23 $display("%0t: slept at %0d", $time, count);
      count <= count + 1;
    end else if (noise[1]) count <= count + 1;

  // It waits for the clock within, and in a task.
  reg [7:0] sum = 0, last = 0;
  task add(input [7:0] amount);
    if (amount[3:0] == 3) begin
      @(posedge clk);
      sum <= sum + 100;
    end else sum <= sum + amount;
  endtask
  always @(posedge clk) begin
    last <= sum;
    add(noise);
  end

  // Its own count is assigned at once, and a loop leaves early.
  integer turns = 0, i;
  reg [7:0] found = 0;
  always @(posedge clk) begin
    turns = turns + 1;
    for (i = 0; i < 3; i = i + 1)
      if (noise[i+:4] == 9) #1 $display("%0t: turn %0d, bit %0d", $time, turns, i);
      else found[i] <= noise[i];
  end

  // Its delay ends at an edge, which it then takes: the later of two assignments wins.
  reg [7:0] steps = 0;
  always @(posedge clk)
    if (noise[2:0] == 0) begin
      #20 steps <= 0;
    end else steps <= steps + 1;

  always @(negedge clk) $display("%0t: %0d %0d %0d %0d %0d", $time, count, sum, last, found, steps);
  initial #703 $finish(0);
endmodule
