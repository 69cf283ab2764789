// Each operation that `cpu` turns into machine code for a thread, on the operands at which a processor would differ.
module operations #(parameter W = 32, START = 0);
  bit [31:0] samples [0:11];
  bit [W-1:0] a, b, r, up [3:9], down [9:3], watched;
  bit signed [W-1:0] s, t;
  bit [31:0] sum, word, changes;

  task add; sum = (sum << 5) + (sum >> 27) + (^r === 1'bx ? 0 : r); endtask // Icarus leaves some x.
  always @(watched) if ($time > 0) changes++;

  initial begin
    for (int i = 0; i < 12; i++) samples[i] = i < 4 ? i : i < 7 ? W + i - 5 : i < 9 ? 6 - i : (1 << W - 1) + i - 10;
    for (int i = 3; i < 10; i++) {up[i], down[i]} = {W'(i * 37), W'(i * 91)};
    #START;
    for (int i = 0; i < 144; i++) begin
      #1 a = samples[i / 12];
      b = samples[i % 12];
      s = a;
      t = b;
      r = ~a; add;
      r = a & b; add;
      r = a | b; add;
      r = a ^ b; add;
      r = a + b; add;
      r = a - b; add;
      r = a * b; add;
      r = a / b; add;
      r = a % b; add;
      r = s / t; add;
      r = s % t; add;
      r = a << b; add;
      r = a >> b; add;
      r = s >>> b; add;
      r = a == b; add;
      r = a < b; add;
      r = s < t; add;
      r = |a; add;
      r = b[0] ? a : b; add;
      r = a[W-1:2]; add;
      word = s;
      r = word >> 16; add;
      r = {a[1:0], b[2:1], a[W-1]}; add;
      r = up[i % 12]; add;
      r = down[i % 12]; add;
      watched = a;
      if (i % 12 == 11) $display("%0d %0d %h %0d", W, $time, sum, changes);
    end
  end
endmodule

module top;
  operations #(32, 1) whole();
  operations #(7, 200) narrow();
  operations #(31, 400) nearly_whole();
endmodule
