// Instances stop within a cycle for each reason, and each at its own time: for pages of the heap and of a sparse
// memory, for a file that only the host has, and for a full ring. They also end at different times.
module tb;
  logic clk = 0;
  logic [31:0] dram[1 << 24];
  logic [23:0] address = 0;
  logic [31:0] sum = 0;
  int queue[$];
  string names[int];
  int fd, number;

  always #5 clk = ~clk;

  always @(posedge clk) begin
    dram[address+4099] <= sum + address;
    sum <= sum * 3 + dram[address];
    address <= address + 4099;
  end

  initial begin
    repeat (20 + $urandom_range(20)) begin
      repeat ($urandom_range(3)) @(negedge clk);
      repeat ($urandom_range(200)) queue.push_back($urandom);
      repeat (10) names[$urandom_range(150)] = $sformatf("%0d of %h", queue.size(), $urandom);
      dram[$urandom_range(1<<24-1)] = $urandom;
      if ($urandom_range(7) == 0) begin
        fd = $fopen("sum.txt", "w");
        $fdisplay(fd, "%0d", sum[15:0]);
        $fclose(fd);
        fd = $fopen("sum.txt", "r");
        if ($fscanf(fd, "%d", number) != 1) $display("nothing was read");
        $fclose(fd);
      end
      $display("%0t: %h %h %0d %0d", $time, sum, queue.sum(), names.num(), number);
    end
    #10 foreach (queue[i]) $display("%0d: %h", i, queue[i]);
    foreach (names[key]) $display("%0d: %s", key, names[key]);
    $finish(0);
  end
endmodule
