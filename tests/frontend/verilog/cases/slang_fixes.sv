// What slang 11 gets wrong by itself. Verilator 5.052 prints the same.
package p;
  typedef logic signed [3:0] nibble_t;
  typedef nibble_t [1:0] pair_t;
  localparam logic [7:0] TABLE [3:0] = '{0: 7, 2: 9, default: 1};
  localparam pair_t PAIR = 8'hf8;
  localparam int WHOLE = PAIR, PART = PAIR[0];
endpackage
module top(input clk);
  localparam logic [3:0] MASK = '{0: 1'b1, default: 1'b0};
  function int after(int step); static int total = 10; total += step; return total; endfunction
  localparam FIRST = after(1), SECOND = after(2);
  p::nibble_t nibble = -2;
  p::pair_t pair = 8'hf8;
  logic [7:0] n = 5, down [2:0], up [0:2];
  int grid [2][2];
  struct packed { int a; byte b; } twice;
  initial begin
    down = '{0: n, default: 0};
    up = '{0: n, default: 0};
    $display("%b %0d %0d %0d %0d %0d", MASK, p::TABLE[0], p::TABLE[2], p::TABLE[3], down[0], up[0]);
    $display("%0d %0d %0d %0d", p::WHOLE, p::PART, int'(pair), int'(pair[1]));
    $display("%0d %0d %0d", int'(nibble), int'(nibble[3]), int'(nibble[3:1]));
    grid = '{0: '{1, 3}, default: '{default: 2}};
    twice = '{2{40}};
    $display("%0d %0d %h", grid[0][1], grid[1][0], twice);
    $display("%0d %0d", FIRST, SECOND);
    $display("%0d", type(type(FIRST)) == type(SECOND));
  end
endmodule
