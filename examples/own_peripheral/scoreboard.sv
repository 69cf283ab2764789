// Gives the sorter its seed, and logs each round's result with the number of stores that the round took.
module scoreboard #(
    parameter int ROUNDS = 1
) (
    input  logic        clk,
    input  logic        transfer,
    input  logic [ 3:0] strobes,
    input  logic [31:0] result,
    input  logic [31:0] rounds,
    output logic [31:0] seed
);
  logic [31:0] seen = 0;
  logic [15:0] stores = 0;
  wire round_ended = rounds != seen;

  replay_receive #(.WIDTH(32), .RING("seeds")) seeds (.clk, .take(1'b0), .valid(), .payload(seed));

  replay_emit #(.WIDTH(48), .RING("rounds"), .FIELDS("result:32,stores:16")) log (
      .clk, .enable(round_ended), .payload({stores, result}));

  // A ring whose one field is char:8 is text, and is printed during the run.
  replay_emit #(.WIDTH(8), .RING("progress"), .FIELDS("char:8")) progress (.clk, .enable(round_ended), .payload("."));

  always_ff @(posedge clk) begin
    seen   <= rounds;
    stores <= round_ended ? '0 : stores + 16'(transfer && strobes != 0);
    if (rounds == ROUNDS) $finish;
  end
endmodule
