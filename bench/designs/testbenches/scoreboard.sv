// Queues, strings and reals, as a scoreboard uses them.
module scoreboard;
  int expected[$];
  string line;
  real mean = 0;
  integer turns, seed = 1, letters = 0;

  initial begin
    if (!$value$plusargs("turns=%d", turns)) $fatal(1, "how long?");
    repeat (turns * 50) begin
      repeat (20) expected.push_back($random(seed));
      #1;
      while (expected.size() > 5) begin
        int item;
        item = expected.pop_front();
        line = $sformatf("item %0d is %h", expected.size(), item);
        if (line.substr(0, 5) != "item 9") line = {line, " (late)"};
        letters += line.len() + line[9];
        mean = 0.99 * mean + $sqrt($itor(item[15:0])) / 100;
      end
    end
    $display("%0d %0.6f %s", letters, mean, line);
  end
endmodule
