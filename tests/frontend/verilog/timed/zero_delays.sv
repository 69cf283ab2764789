// A flop has read its data before a `#0` that follows its edge is over.
module tb;
  reg clk = 0;
  reg [3:0] a = 0, b = 0, c = 0, d = 0, qa = 0, qb = 0, qc = 0, qd = 0;
  wire [3:0] sum = a + 1;
  integer skew = 0;
  event go;
  always #5 clk = ~clk;
  always @(posedge clk) qa <= sum;
  always @(posedge clk) qb <= b;
  always @(posedge clk) qc <= c;
  always @(posedge clk) qd <= d;
  task pause;
    @(posedge clk) #0;
  endtask
  always @(posedge clk) #0 begin
    a = a + 1;
    ->go;
  end
  always @(go) b = b + 2;
  always @(posedge clk) #(skew) c = c + 3;
  initial begin
    repeat (4) begin
      pause;
      d = d + 4;
      #2 $display(qa, qb, qc, qd);
      skew = 1 - skew;
    end
    $finish(0);
  end
endmodule
