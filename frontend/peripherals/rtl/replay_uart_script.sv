// Runs the automaton of ../uart_script.hpp on the received bytes, and holds the sender back until its text is due.
module replay_uart_script #(
    parameter int LAST  = 1,
    parameter int STOPS = 0
) (
    input  logic        clk,
    input  logic        done,      // A byte has arrived.
    input  logic [15:0] next,      // The state that this byte leads to.
    input  logic [31:0] released,  // How many bytes may have been sent in this state.
    input  logic        taken,
    output logic [15:0] state = 0,
    output logic        hold
);
  logic [31:0] sent = 0;

  assign hold = sent == released && state != 16'(LAST);

  always_ff @(posedge clk) begin
    sent <= sent + 32'(taken);
    if (done) state <= next;
    if (STOPS != 0 && done && next == 16'(LAST)) $finish;
  end
endmodule
