// A JTAG adapter that obeys the one-letter commands of OpenOCD's remote_bitbang protocol.
module replay_jtag #(
    parameter int CYCLES_PER_COMMAND = 1,
    parameter int STOPS = 0
) (
    input  logic clk,
    input  logic hold,  // No command is taken while this is high.
    input  logic tdo,
    output logic tck = 0,
    output logic tms = 0,
    output logic tdi = 0,
    output logic trst_n = 1,
    output logic srst_n = 1
);
  localparam int TIMER_BITS = $clog2(CYCLES_PER_COMMAND + 1);

  logic [TIMER_BITS-1:0] timer = 0;
  logic waiting;
  logic [7:0] command;

  wire take = waiting && timer == 0 && !hold;
  wire [7:0] pins = command - "0";
  wire [7:0] resets = command - "r";

  replay_receive #(.WIDTH(8)) commands (.clk, .take, .valid(waiting), .payload(command));
  replay_emit #(.WIDTH(8)) replies (.clk, .enable(take && command == "R"), .payload(tdo ? "1" : "0"));

  always_ff @(posedge clk) begin
    timer <= take ? TIMER_BITS'(CYCLES_PER_COMMAND - 1) : timer - TIMER_BITS'(timer != 0);
    if (take && pins < 8) {tck, tms, tdi} <= pins[2:0];
    if (take && resets < 4) {trst_n, srst_n} <= ~resets[1:0];
    if (STOPS != 0 && take && command == "Q") $finish;
  end
endmodule
