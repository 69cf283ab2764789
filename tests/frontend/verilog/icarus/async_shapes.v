// Asynchronous controls in shapes that a synthesiser's pattern would not match.
module top(input clk);
  reg [5:0] t = 0;
  reg rst_n = 1, set = 0;
  reg [1:0] pair = 0;
  wire clear = t[2:0] == 5;
  reg [3:0] late = 1, mixed = 2, chosen = 3, only_reset = 4, kept = 5, both = 6, blocking = 7, part = 8;
  reg [3:0] file [0:3];
  reg [3:0] ram [0:3];
  integer i;
  initial for (i = 0; i < 4; i = i + 1) begin file[i] = i; ram[i] = i + 8; end

  always @(negedge clk) begin
    rst_n <= !(t == 7 || t == 8 || t == 30);
    set <= t == 14 || t == 30;
    pair <= {t == 40, 1'b0};
  end
  always @(posedge clk or negedge rst_n) begin
    late <= late + 1;
    if (!rst_n) late <= 9;
  end
  always @(negedge rst_n or posedge clk)
    if (!rst_n || clear) mixed <= 0; else mixed <= mixed + 3;
  always @(posedge clk or negedge rst_n) chosen <= rst_n ? chosen + 5 : 4'd2;
  always @(posedge clk or negedge rst_n)
    if (rst_n == 1'b0) only_reset <= 11; else kept <= kept + 1;
  always @(posedge set or posedge clk or negedge rst_n) begin : named
    if (~rst_n) both <= 1;
    else begin
      if (set) both <= 14; else both <= both + 1;
    end
  end
  always @(posedge clk or negedge rst_n)
    if (!rst_n) blocking = 0; else blocking <= blocking + 1;
  always @(posedge clk or posedge pair[1])
    if (pair[1]) part[1:0] <= 0; else part <= part + 1;
  always @(posedge clk or negedge rst_n)
    if (!rst_n) for (i = 0; i < 4; i = i + 1) file[i] <= 0;
    else begin file[t[1:0]] <= t[3:0]; ram[t[1:0]] <= t[4:1]; end

  always @(posedge clk) begin
    t <= t + 1;
    $display("%0d: %h %h %h %h %h %h %h %h %h", t, late, mixed, chosen, only_reset, kept, both, part, file[t[2:1]], ram[t[2:1]]);
  end
  always @(negedge clk) $display("%h", blocking);
endmodule
