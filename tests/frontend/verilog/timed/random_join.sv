// IEEE 1800, 18.17.5: the two sequences keep their own orders, so there are six ways to interleave them.
module top;
  string order;
  int seen[string], long_first[2];
  initial begin
    repeat (200) begin
      order = "";
      randsequence (main)
        main: rand join left right;
        left: a {order = {order, "B"};};
        right: {order = {order, "c"};} {order = {order, "d"}; return;} {order = "never";};
        a: {order = {order, "A"};};
      endsequence
      seen[order]++;
    end
    foreach (seen[each]) $display("%s", each);

    // The nearer its weight is to 1, the more often the longer goes first.
    foreach (long_first[weight]) repeat (200) begin
      order = "";
      randsequence (main)
        main: rand join (weight) short long;
        short: {order = {order, "s"};};
        long: step step step step;
        step: {order = {order, "l"};};
      endsequence
      long_first[weight] += order[0] == "l";
    end
    $display("%0d %0d", long_first[0] < 80, long_first[1] > 120);
  end
endmodule
