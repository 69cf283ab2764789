// Logs each APB3 or APB4 transfer in the cycle that completes it.
module replay_apb_monitor #(
    parameter int ADDRESS_BITS = 32,
    parameter int DATA_BITS = 32,
    parameter int STROBE_BITS = 4
) (
    input logic                    clk,
    input logic                    psel,
    input logic                    penable,
    input logic                    pready,
    input logic                    pslverr,
    input logic                    write,
    input logic [ADDRESS_BITS-1:0] address,
    input logic [   DATA_BITS-1:0] write_data,
    input logic [   DATA_BITS-1:0] read_data,
    input logic [ STROBE_BITS-1:0] strobes
);
  replay_emit #(.WIDTH(3 + ADDRESS_BITS + DATA_BITS + STROBE_BITS)) transfers (
      .clk,
      .enable(psel && penable && pready),
      .payload({strobes, 1'b0, pslverr, write ? write_data : read_data, address, write})
  );
endmodule
