// Two clocks, a memory, $past, a cover point and a printed line, with pins for each kind of peripheral.
module board(input clk, input slow, input rst_n, input [7:0] noise, input [7:0] gain, input [3:0] buttons,
             input rx, output tx, output cs_n, output sck, output mosi, input miso, output logic [15:0] sum);
  logic [15:0] count = 0;
  logic [7:0] ticks = 0, from_flash = 0;
  logic [15:0] mem[16];
  logic [31:0] command = 32'h03000000;
  wire cyc = count[1:0] == 2;
  assign tx = rx;
  assign cs_n = count < 2 || count > 200;
  assign sck = count[0] && !cs_n;
  assign mosi = command[31];

  always @(posedge slow) ticks <= ticks + 1;
  always @(posedge clk) begin
    count <= count + 1;
    if (sck) {command, from_flash} <= {command << 1, from_flash[6:0], miso};
    sum <= rst_n ? sum + noise * gain + $past(count, 2) + ticks + from_flash + buttons + mem[count[4:1]] : 0;
    mem[count[3:0]] <= sum;
    if (count[5:0] == 63) $display("sum %h at %0d", sum, count);
  end
  high: cover property (@(posedge clk) sum[15]);
  counts: assert property (@(posedge clk) count > 1 |-> count == $past(count) + 16'd1);
endmodule
