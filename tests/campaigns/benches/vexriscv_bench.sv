// VexRiscv, with its caches, on two Wishbone buses.
module vexriscv_bench (
    input logic clk
);
  int cycle = 0;
  logic fetch_cyc, fetch_stb, fetch_ack = 0, cyc, stb, we, ack = 0;
  logic [29:0] fetch_word, word;
  logic [31:0] instruction, read_data, write_data, result;
  logic [3:0] sel;
  logic [4:0] fetch_burst, burst;

  VexRiscv cpu (
      .clk,
      .reset(cycle < 8),
      .externalResetVector(32'b0),
      .timerInterrupt(1'b0),
      .softwareInterrupt(1'b0),
      .externalInterruptArray(32'b0),
      .iBusWishbone_CYC(fetch_cyc),
      .iBusWishbone_STB(fetch_stb),
      .iBusWishbone_ACK(fetch_ack),
      .iBusWishbone_ADR(fetch_word),
      .iBusWishbone_DAT_MISO(instruction),
      .iBusWishbone_ERR(1'b0),
      .iBusWishbone_CTI(fetch_burst[2:0]),
      .iBusWishbone_BTE(fetch_burst[4:3]),
      .dBusWishbone_CYC(cyc),
      .dBusWishbone_STB(stb),
      .dBusWishbone_ACK(ack),
      .dBusWishbone_WE(we),
      .dBusWishbone_ADR(word),
      .dBusWishbone_DAT_MISO(read_data),
      .dBusWishbone_DAT_MOSI(write_data),
      .dBusWishbone_SEL(sel),
      .dBusWishbone_ERR(1'b0),
      .dBusWishbone_CTI(burst[2:0]),
      .dBusWishbone_BTE(burst[4:3])
  );

  program_memory memory (
      .fetch_address({fetch_word, 2'b0}),
      .address({word, 2'b0}),
      .strobes(cyc && stb && we ? sel : 4'b0),
      .*
  );

  always @(posedge clk) begin
    cycle <= cycle + 1;
    fetch_ack <= fetch_cyc && fetch_stb && !fetch_ack;
    ack <= cyc && stb && !ack;
    $display("@@%h %h %h", result, {fetch_cyc, fetch_stb, fetch_burst, fetch_word},
             {cyc, stb, we, sel, burst, word, write_data});
  end
endmodule
