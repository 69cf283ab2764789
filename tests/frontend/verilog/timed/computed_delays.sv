// A computed delay of zero is a `#0` too: in a task, after a task that waits, and after the thread's own clock edge.
module tb;
  reg clk = 0, own = 0;
  reg [3:0] a = 0, b = 0, c = 0, qa = 0, qb = 0, qc = 0;
  integer skew = 0;
  always #5 clk = ~clk;
  always @(posedge clk) qa <= a;
  always @(posedge clk) qb <= b;
  always @(posedge own) qc <= c;
  task drive;
    #(skew) a = a + 1;
  endtask
  task tick;
    @(posedge clk);
  endtask
  initial forever @(posedge clk) drive;
  initial forever begin
    tick;
    #(skew) b = b + 2;
  end
  initial repeat (4) begin
    #4 own = 1;
    #(skew) c = c + 3;
    #(6 - skew) own = 0;
  end
  initial begin
    repeat (4) #10 begin
      $display(qa, qb, qc);
      skew = 1 - skew;
    end
    $finish(0);
  end
endmodule
