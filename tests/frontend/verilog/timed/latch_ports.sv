// RAMs of latches that are memories, and some that cannot be: with two ports, a short list, or a thread that waits.
module tb;
  reg clk = 0, on = 0;
  always #5 clk = !clk;
  reg [15:0] noise = 1;
  reg [3:0] address = 2, other = 0;
  reg [39:0] data = 7, late = 0;
  integer n = 0, changes = 0;
  reg [39:0] plain[0:11], lanes[0:15], chased[0:15], twice[0:15], short[0:15], watched[0:15];
  always @(posedge clk) noise <= noise * 16'd25173 + 16'd13849;
  always @(posedge clk) {address, data} <= {noise[15:12], noise[7:0], noise, noise};
  always @(negedge clk) {on, other} <= noise[14:10];
  // It changes in three rounds in a row.
  reg [39:0] once = 0, again = 0;
  always @(data) once <= data;
  always @(once) again <= once;
  wire [39:0] moving = data ^ once << 1 ^ again << 2;

  always @(on or address or data) if (on) plain[address] <= data ^ 1;
  always @* begin
    if (on) lanes[address][7:0] <= late[7:0];
    if (other[0]) lanes[address][39:16] <= data[39:16];
  end
  always @(moving) chased[moving[9:6]] <= moving;
  always @(on or address or data) if (on) twice[address] <= data;
  always @(on or other) if (!on) twice[other] <= 5;
  always @(other) short[other] <= data;
  always @(on or address or data) if (on) watched[address] <= data;
  always @(watched[3]) if ($time > 0) changes = changes + 1;
  // Only time zero writes this one.
  reg [39:0] tied[0:7];
  wire [2:0] five = data[2:0] * 0 + 5;
  always @(five) tied[five] <= 9;
  reg [39:0] taken = 0;
  always @(posedge clk) taken <= plain[other % 12];

  initial begin
    for (int i = 0; i < 16; i++) {plain[i], lanes[i], chased[i], twice[i], short[i], watched[i]} = 0;
  end
  initial begin
    #5;
    repeat (60) #(n) begin
      late = late + 3;
      #10;
    end
  end
  initial begin
    #2 $display("%h", tied[5]);
    #100;
    repeat (50) #10 $display("%h %h %h %h %h", taken, plain[other%12], lanes[other], twice[other], short[address], changes);
    for (int i = 0; i < 16; i++) $display("%h", chased[i]);
    $finish(0);
  end
endmodule
