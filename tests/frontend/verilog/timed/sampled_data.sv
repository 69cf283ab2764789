// Memories, strings and containers are sampled before the time step too. IEEE 1800, 16.5.1.
module sampled_data;
  reg clk = 0;
  reg [7:0] memory[0:15];
  string s = "a";
  int q[$], entries[int];
  always #5 clk = ~clk;
  initial begin
    memory[3] = 0;
    @(posedge clk) memory[3] = 1;
    @(posedge clk) memory[3] = 0;
    s = "b";
    @(posedge clk) s = "a";
    q.push_back(7);
    @(posedge clk) q[0] = 8;
    @(posedge clk) q.delete(0);
    entries[2] = 1;
    @(posedge clk) entries.delete(2);
    #22 $finish(0);
  end
  assert property (@(posedge clk) memory[3] == 0) else $display("memory at %0t", $time);
  assert property (@(posedge clk) s == "a") else $display("string at %0t", $time);
  assert property (@(posedge clk) q[0] != 7) else $display("element at %0t", $time);
  assert property (@(posedge clk) q.sum() != 8) else $display("sum at %0t", $time);
  assert property (@(posedge clk) !entries.exists(2)) else $display("entry at %0t", $time);
  always @(posedge clk) if ($past(entries.size()) == 1) $display("size before %0t", $time);
endmodule
