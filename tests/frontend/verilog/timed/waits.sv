module top;
  reg clk = 0;
  reg [7:0] count = 0;
  event go, pulse;
  always #5 clk = !clk;
  always @(posedge clk) count <= count + 1;
  always @(posedge clk) if (count % 7 == 3) #2 $display("%0t late %0d", $time, count);
  always @(negedge clk) if (count == 12) -> pulse;
  always @pulse $display("%0t pulse", $time);
  initial begin
    while (count != 4) @(posedge clk);
    $display("%0t while %0d", $time, count);
    do @(negedge clk); while (count < 9);
    $display("%0t do %0d", $time, count);
    wait (count == 11) -> go;
    wait (count > 2) $display("%0t at once", $time);
    @(count[2] & count[0]) $display("%0t expression", $time);
    #100 $finish(0);
  end
  initial @go $display("%0t go", $time);
  initial forever begin
    @(negedge clk);
    if (count == 2) break;
    $display("%0t turn", $time);
  end
endmodule
module second_root;
  initial #33 $display("%m sees %0d", top.count);
endmodule
