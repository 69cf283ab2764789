// A reset that time zero makes inactive has not acted before that.
module tb;
  reg clk = 0, idle_n, active_n;
  reg [3:0] kept = 5, cleared = 5;
  always #5 clk = ~clk;
  always @(posedge clk or negedge idle_n) if (!idle_n) kept <= 0; else kept <= kept + 1;
  always @(posedge clk or negedge active_n) if (!active_n) cleared <= 0; else cleared <= cleared + 1;
  initial begin
    idle_n = 1;
    active_n = 0;
    repeat (2) #1 $display(kept, cleared);
    #10 $display(kept, cleared);
    idle_n = 0;
    #1 $display(kept, cleared);
    $finish(0);
  end
endmodule
