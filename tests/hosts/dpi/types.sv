// Every kind of argument that Verilator has too, in each direction. The output is Verilator's.
`timescale 1ns/1ps
package shapes;
  typedef enum byte {LOW = -3, HIGH = 100} level_t;
  typedef struct packed {bit [3:0] tag; bit [35:0] body;} word_t;
  import "DPI-C" twice = function int doubled(input int v);
endpackage

module tb;
  import shapes::*;
  import "DPI-C" function byte integers(input byte a, input shortint unsigned b, inout int c, output longint unsigned d);
  import "DPI-C" function real many(input real a, b, c, d, e, f, g, h, i, input int j, k, l, m, n, o, p, inout real q);
  import "DPI-C" function logic scalars(input bit a, input logic b, output bit c, inout logic d);
  import "DPI-C" function bit [6:0] vectors(input logic [39:0] a, inout integer b, output word_t c, output logic [64:0] d);
  import "DPI-C" function void strings(input string a, inout string b, output string c);
  import "DPI-C" function int enums(input level_t a);
  import "DPI-C" function void sized(input shortint a[3:1][2], output bit [40:0] b[2], output real c[4:5]);
  import "DPI-C" function void shape(input logic [9:2] a[][]);
  import "DPI-C" function void bits(input bit a[], output bit [33:0] b[], output bit c[]);
  import "DPI-C" task note(input int n, output int m);
  import "DPI-C" pure function real cos(input real x);

  bit clk = 0;
  int n = 0, c = -7, noted;
  longint unsigned d;
  real q = 0.5, reals[4:5];
  bit flag, flags[6:2], turned[0:1];
  logic level = 1;
  integer count = -2;
  word_t word;
  logic [64:0] wide;
  string grown = "", made;
  shortint table_[3:1][2];
  bit [40:0] pair[2];
  logic [9:2] grid[2:3][1:-1];
  bit [33:0] longs[2];
  wire [31:0] follows = doubled(n);

  always #5 clk = ~clk;
  always @(negedge clk) n <= n + 1;
  always @(posedge clk) begin
    byte small_one;
    real sum;
    logic answer;
    bit [6:0] seven;
    small_one = integers(8'(n * 50 - 120), 16'(65000 + n), c, d);
    $display("%0d: integers %0d %0d %h, follows %0d", n, small_one, c, d, follows);
    sum = many(1, 2, 3, 4, 5, 6, 7, 8, n, 10, 20, 30, 40, 50, 60, -n, q);
    $display("many %f %f, cos %f", sum, q, cos(q));
    answer = scalars(n[0], n[1], flag, level);
    $display("scalars %b %b %b", answer, flag, level);
    seven = vectors(40'hab_0000_0000 + 40'(n), count, word, wide);
    $display("vectors %h %0d %h %h %h", seven, count, word.tag, word.body, wide);
    strings(n % 2 == 0 ? "" : "odd", grown, made);
    $display("strings [%s] [%s], enums %0d", grown, made, enums(n % 2 == 0 ? LOW : HIGH));
    foreach (table_[i, j]) table_[i][j] = 16'(100 * i + 10 * j - n);
    sized(table_, pair, reals);
    $display("sized %h %h %f %f", pair[0], pair[1], reals[4], reals[5]);
    foreach (grid[i, j]) grid[i][j] = 8'(16 * i + j + n);
    shape(grid);
    flags[2 + n % 5] = 1;
    bits(flags, longs, turned);
    $display("bits %b%b %h %h", turned[0], turned[1], longs[0], longs[1]);
    note(n, noted);
    $display("noted %0d", noted);
  end
  initial begin
    $display("before the first call");
    note(-1, noted);
    $display("after it, %0d", noted);
    #62 $finish(0);
  end
  final begin
    $display("in the end %0d", doubled(n));
  end
endmodule
