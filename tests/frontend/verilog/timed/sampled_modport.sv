// A property sees a container as it was before the edge, also through a modport.
interface bus;
  int items[$];
  modport watch(input items);
endinterface
module monitor(input clk, bus.watch port);
  assert property (@(posedge clk) port.items.size() < 2) else $display("%0t size", $time);
  assert property (@(posedge clk) port.items[0] != 7) else $display("%0t first", $time);
endmodule
module tb;
  bit clk;
  bus wires();
  monitor monitor(clk, wires);
  initial begin
    repeat (3) begin
      #5 wires.items.push_back(7);
      clk = 1;
      #5 clk = 0;
    end
    $finish;
  end
endmodule
