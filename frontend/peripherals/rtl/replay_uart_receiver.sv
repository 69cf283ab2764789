// Reads 8N1 frames, sampling each bit in its middle. A frame starts on a falling edge, so a line that is low from the
// start, or that stays low after a framing error, gives nothing until it has been high.
module replay_uart_receiver #(
    parameter int CYCLES_PER_BIT = 16
) (
    input  logic       clk,
    input  logic       line,
    output logic       done,
    output logic [7:0] data
);
  localparam int TIMER_BITS = $clog2(CYCLES_PER_BIT + 1);
  // Samples push this one down, and the next after it reaches bit 0 is the stop bit.
  localparam logic [9:0] MARKER = 10'h200;

  logic was_high = 0;
  logic [TIMER_BITS-1:0] timer = 0;  // Cycles until the next sample; 0 while idle.
  logic [9:0] shift = 0;

  wire sample = timer == 1;
  wire glitch = shift == MARKER && line;
  assign done = sample && shift[0];
  assign data = shift[9:2];

  always_ff @(posedge clk) begin
    was_high <= line;
    if (sample) begin
      shift <= {line, shift[9:1]};
      timer <= shift[0] || glitch ? '0 : TIMER_BITS'(CYCLES_PER_BIT);
    end else if (timer != 0) begin
      timer <= timer - 1'b1;
    end else if (was_high && !line) begin
      // At one cycle a bit, this cycle was the start bit's only one.
      shift <= CYCLES_PER_BIT == 1 ? MARKER >> 1 : MARKER;
      timer <= TIMER_BITS'(CYCLES_PER_BIT == 1 ? 1 : CYCLES_PER_BIT / 2);
    end
  end

  replay_emit #(.WIDTH(9)) bytes (.clk, .enable(done), .payload({!line, data}));
endmodule
