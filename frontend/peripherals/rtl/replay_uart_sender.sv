// Sends the bytes of its input ring as 8N1 frames, with IDLE_BITS more stop bits after each.
module replay_uart_sender #(
    parameter int CYCLES_PER_BIT = 16,
    parameter int IDLE_BITS = 0
) (
    input  logic clk,
    input  logic hold,   // No frame starts while this is high.
    output logic taken,
    output logic line
);
  localparam int TIMER_BITS = $clog2(CYCLES_PER_BIT + 1);
  localparam int COUNT_BITS = $clog2(10 + IDLE_BITS);

  logic [TIMER_BITS-1:0] timer = 0;
  logic [COUNT_BITS-1:0] bits_left = 0;
  logic [8:0] shift = '1;
  logic waiting;
  logic [7:0] data;

  replay_receive #(.WIDTH(8)) bytes (.clk, .take(taken), .valid(waiting), .payload(data));

  wire tick = timer == 0;
  assign taken = tick && bits_left == 0 && waiting && !hold;
  assign line  = shift[0];

  always_ff @(posedge clk) begin
    timer <= tick ? TIMER_BITS'(CYCLES_PER_BIT - 1) : timer - 1'b1;
    if (taken) begin
      shift <= {data, 1'b0};
      bits_left <= COUNT_BITS'(9 + IDLE_BITS);
    end else if (tick && bits_left != 0) begin
      shift <= {1'b1, shift[8:1]};
      bits_left <= bits_left - 1'b1;
    end
  end
endmodule
