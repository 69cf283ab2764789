// Threads that hand work to each other with delays, events, forks and tasks that take time.
module threads;
  reg request = 0, acknowledge = 0;
  reg [31:0] data = 0, sum = 0, ticks = 0;
  integer turns, seed = 1;
  event served;

  task automatic send(input [31:0] value);
    #(2 + 2 * value[1:0]) data <= value;
    request <= 1;
    wait (acknowledge);
    #2 request <= 0;
    wait (!acknowledge);
  endtask

  always begin
    @(posedge request) #2 sum = sum * 31 + data;
    acknowledge = 1;
    @(negedge request) #2 acknowledge = 0;
    ->served;
  end

  always @(served) ticks++;

  initial begin
    if (!$value$plusargs("turns=%d", turns)) $fatal(1, "how long?");
    repeat (turns * 1000)
      fork
        send($random(seed));
        #5 sum ^= ticks;
      join
    #1 $display("%0d %0d %0d", sum, ticks, $time);
  end
endmodule
