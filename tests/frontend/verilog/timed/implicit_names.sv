// IEEE 1800, 23.3.2: `.*` and `.name` find what the name means where they stand.
package later;
  parameter int value = 3;
endpackage
parameter int value = 2;

module show(input int value = 1, input int other = 4, output int sum);
  assign sum = 10 * value + other;
endmodule

module top;
  int a, b, c;
  show before_all(.sum(a), .*);
  show by_name(.value, .sum(b));
  import later::value;
  int other = 5;
  show after_all(.sum(c), .*);
  initial #1 $display("%0d %0d %0d", a, b, c);
endmodule
