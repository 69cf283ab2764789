// disable as break and return, and variables that are assigned with both = and <=.
module top(input clk);
  reg [7:0] t = 0, mixed = 0, seen = 0, bits = 0, odd, fallback;
  reg [3:0] first, pairs;
  integer i, j;
  task note(input [7:0] value);
    begin
      if (value[0]) disable note;
      $display("even");
    end
  endtask
  always @(t) begin : search
    first = 15;
    for (i = 0; i < 4; i = i + 1)
      for (j = 0; j < 2; j = j + 1)
        if (t[2 * i + j]) begin first = 2 * i + j; disable search; end
    first = 14;
  end
  always @(t) begin
    odd = 0;
    for (i = 0; i < 8; i = i + 1) begin : next
      if (!t[i]) disable next;
      odd = odd + i;
    end
  end
  always @(t) begin fallback = 1; if (t[1]) fallback <= t; end
  always @(t) casez (1'b1) t[0]: pairs = 1; t[1]: pairs = 2; default: pairs = 3; endcase
  always @(posedge clk) begin
    t <= t + 1;
    if (t[1:0] == 3) mixed[5:2] <= t[5:2];
    mixed = mixed + 3;
    seen <= mixed;
    bits[t[2:0]]++;
    note(t);
    if (t > 0) $display("%h %h %h %h %h %h %h", first, odd, fallback, pairs, mixed, seen, bits);
  end
endmodule
