module tb;
  reg clk = 0;
  reg [7:0] mem [0:3];
  reg [69:0] wide = 5;
  int queue [$];
  int counts [string];
  int limit, in, out, word;
  event done;
  always #5 clk = ~clk;
  always @(posedge clk) wide <= wide * 3 + mem[wide[1:0]];

  task automatic note(string name, int ticks);
    #(ticks) queue.push_back(ticks);
    counts[name] += queue.size();
  endtask

  initial begin
    if (!$value$plusargs("limit=%d", limit)) limit = 1;
    fork : both
      note("a", limit);
      note($sformatf("b%0d", limit), 700);
    join_any
    disable both;
    @(negedge clk) in = $fopen("processes.hex", "r");
    out = $fopen("out.txt", "w");
    if ($fscanf(in, "%h", word) == 1) $fdisplay(out, "%0d %0d", word, wide / 7);
    mem[1] <= #12 word[7:0];
    wait (wide > 500) -> done;
  end

  initial @(done) $display("%0t %0d %f", $time, counts["a"], $sqrt(real'(word)));
endmodule
