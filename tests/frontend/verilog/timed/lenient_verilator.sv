typedef logic [5:0] outside_t;

package shapes;
  typedef int count_t;
  typedef struct {count_t a; count_t b; logic c;} pair_t;
  localparam int WIDTH = $bits(outside_t);
endpackage

interface inner_if;
  logic [3:0] value;
endinterface

interface outer_if(input logic strobe);
  inner_if inner();
  logic shared;
  modport side(output .passed(inner.value), inout shared);
endinterface

module writer(outer_if.side port);
  initial begin
    port.passed = 5;
    port.shared = 1;
  end
endmodule

module doubler(input [3:0] a, output [4:0] y = 2 * a);
endmodule

module top import shapes::*; ;
  typedef enum [2:0] {RED = 1'b1, GREEN} colour_t;
  typedef int four_t[4];
  localparam four_t LOW = '{1, 2, 3, 4}, HIGH = '{1, 2, 3, 5};
  localparam bit [15:0] NAME = "ab";
  let twice(untyped x) = 2 * x;
  logic clk = 0;
  logic [3:0] a = 3;
  wire [4:0] y;
  wire slow;
  int table_of[int], numbers[4], changes = 0, nested = 0, turns = 0;
  string text = "ab";
  pair_t pair;
  colour_t colour;

  outer_if bus();
  assign bus.strobe = a[0];
  writer w(bus);
  doubler d(a, y);
  nand #(1, 2, 3) (slow, a[0], a[1]);
  generate begin
    for (genvar i = 0; i < 2; i++) begin : bank
      int word = i + 10;
    end
  end endgenerate

  sequence always_so; @(posedge clk) a == 3 endsequence
  property limited(var int most); @(posedge clk) a <= most; endproperty
  assert property (always_so);
  assert property (limited(4)) begin
    assert (a == 4) else nested++;
  end
  always_ff @(posedge clk) #1 turns <= turns + 1;
  final ;

  initial begin
    #5 $display("%0d %0d %0d %0d %0d %0d", WIDTH, bus.inner.value, bus.shared, bus.strobe, y, slow);
    $display("%0d %0d %0d %0d", $bits(colour_t), GREEN, bank[1].word, twice(4));
    table_of[3] = 1;
    table_of = '{};
    pair = '{shapes::count_t: 7, default: 0};
    $display("%0d %0d %0d", table_of.num(), pair.b, pair.c);
    numbers = LOW;
    $display("%0d %0d %0d %0d", numbers == '{1, 2, 3, 4}, '{1, 2, 3, 4} != numbers, LOW != HIGH, LOW != LOW);
    $display("%0d %0d %b", text == NAME, text ==? "ac", 4'({<<{a}}));
    $display("%0d %0d %0d %0d", $c(7), $c32("12"), $c8(a), $timeunit(d) == $timeunit);
    $display(numbers);
    fork @(numbers) changes++; join_none
    #1 numbers[2] = 9;
    repeat (4) #2 clk = !clk;
    #2 $display("%0d %0d %0d", changes, nested, turns);
    colour = RED;
    $display("%s %s", colour.next.name, $sformatf("%s", RED));
    $finish;
  end
endmodule
