interface lane_if(input logic clk);
  int count = 0;
  logic [3:0] slots[4] = '{default: 0};
  int seen[$] = {4, 5};
  string name;
  clocking cb @(posedge clk);
    input count;
  endclocking
  modport watcher(clocking cb);
endinterface

package registry;
  virtual lane_if by_name[string];
endpackage

module counter(output int doubled);
  always @(posedge top.chosen.clk) begin
    top.chosen.count <= top.chosen.count + 1;
    top.chosen.slots[top.chosen.count[1:0]] <= top.chosen.count[3:0];
  end
  always_comb doubled = 2 * top.chosen.count;
endmodule

module top;
  logic clk = 0;
  always #5 clk = !clk;
  lane_if a(clk), b(clk);
  virtual lane_if chosen = a;
  virtual lane_if.watcher watcher = b;
  struct {int weight; virtual lane_if lane;} entry;
  int doubled, sum = 0, rises = 0;
  counter u(doubled);
  cover property (@(posedge clk) $rose(chosen.count[0])) rises++;

  initial begin
    wait (chosen.count == 3);
    #1 chosen = b;
    repeat (2) @(watcher.cb);
    $display("%0d %0d %0d %0d at %0d", a.count, b.count, watcher.cb.count, doubled, $time);
    $display("%0d %0d %0d", a.slots[2], b.slots[1], b.slots[2]);
    registry::by_name["a"] = a;
    entry = '{2, registry::by_name["a"]};
    entry.lane.name = "first";
    foreach (entry.lane.seen[i]) sum += entry.weight * entry.lane.seen[i];
    {entry.lane.slots[0], chosen.slots[0]} = 8'h9c;
    #1 $display("%s %0d %h%h %0d", a.name, sum, a.slots[0], b.slots[0], rises);
    $finish;
  end
endmodule
