// Loops, tasks and temporaries, some of them shared between processes.
`timescale 1ns/1ns
module top(input clk);
  reg [7:0] t, ones, reversed, doubled = 0, scratch, shared = 0, held = 0, count;
  reg [7:0] ram [0:7];
  integer i;
  initial #0 t <= 0;
  initial for (i = 0; i < 8; i = i + 1) ram[i] <= i;

  function [7:0] mix(input [7:0] a);
    reg [7:0] b;
    begin b = a ^ 8'h5a; mix = b + (b >> 3); end
  endfunction
  task show(input [7:0] value);
    $display("task %h", value);
  endtask

  always @* begin ones = 0; for (i = 0; i < 8; i = i + 1) ones = ones + t[i]; end
  always @(t) for (i = 0; i < 7; i = i + 1) reversed[i] = t[7 - i];
  always @(t) reversed[7] = 0;
  always @(negedge clk) begin scratch = t; repeat (3) scratch = scratch + scratch; doubled <= #1 scratch; end
  always @(negedge clk) ram[t[2:0]] = mix(t) ^ mix(ones);
  always @(posedge clk) if (t[1:0] == 0) shared <= t;
  always @(posedge clk) if (t[1:0] == 2) shared <= ~t;
  always @* (* full_case, parallel_case *) case (t[2:0]) 0: held = t; 3: held = 1; 3, 4: held = 2; endcase
  always @(posedge clk) begin : step
    reg [7:0] calls;
    if (t == 0) calls = 0;
    calls = calls + 2;
    scratch = t + 1;
    t <= scratch;
    count = 0;
    do count = count + 1; while (count < 3);
    if ($test$plusargs("loud")) $display("loud");
    if (t > 0) $display("%h %h %h %h %h %h %h %h", ones, reversed, doubled, ram[t[3:1]], shared, held, calls, count);
    show(t);
    show(mix(t));
  end
endmodule
