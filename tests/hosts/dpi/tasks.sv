// What Verilator lacks: imports that wait in exported tasks, structs, queues and shortreals. The output follows by arithmetic.
`timescale 1ns/1ns
package store;
  int total = 0;
  export "DPI-C" function add;
  function int add(input int amount);
    total += amount;
    return total;
  endfunction
endpackage

module master #(parameter int PAUSE = 1);
  import "DPI-C" context task drive(input int count, output int sum);
  import "DPI-C" context function int nested(input int depth);
  export "DPI-C" bus_write = task write;
  export "DPI-C" function again;
  int seen = 0;

  task automatic write(input int data, output string tag, inout int sum);
    #PAUSE seen = data;
    sum += data;
    tag = $sformatf("%m");
    $display("%0d %s %0d", $time, tag, data);
  endtask
  function automatic int again(input int depth);
    return depth == 0 ? PAUSE : 10 * nested(depth - 1);
  endfunction
  initial begin
    int sum;
    drive(3, sum);
    $display("%0d %m has sum %0d, nested %0d, seen %0d", $time, sum, nested(2), seen);
  end
endmodule

module tb;
  typedef struct {
    byte kind;
    real weights[2];
    string name;
    bit [32:0] mask;
  } item_t;
  import "DPI-C" function void change(inout item_t items[2], input shortreal scale, output shortreal half);
  import "DPI-C" function int reverse(inout int values[]);
  import "DPI-C" function int width_of(input bit [] packed_one);
  import "DPI-C" function void unknowns(output logic [3:0] v, output logic s);

  master #(14) slow();
  for (genvar i = 0; i < 1; i++) begin : lane
    master #(10) quick();
  end

  item_t items[2];
  shortreal half;
  int queue[$], none[];
  bit [3:0] four;
  bit one;
  initial begin
    #50 items[0] = '{-1, '{1.5, 2.5}, "first", 33'h1_0000_0001};
    items[1] = '{2, '{3.5, 4.5}, "second", 33'h2};
    change(items, 2.0, half);
    foreach (items[i]) $display("%0d %f %f %s %h", items[i].kind, items[i].weights[0], items[i].weights[1], items[i].name, items[i].mask);
    queue = '{1, 2, 3};
    $display("%f, %0d and %0d elements", half, reverse(queue), reverse(none));
    $display("%0d %0d %0d, %0d bits", queue[0], queue[1], queue[2], width_of(37'h10_0000_0000));
    unknowns(four, one);
    $display("%b %b, total %0d", four, one, store::total);
  end
endmodule
