// VexRiscv, with its caches, running the PicoRV32 example's program on the same memory map.
module vexriscv_sweep (
    input  logic        clk,
    input  logic        resetn,
    input  logic [31:0] seed,
    output logic [31:0] result,
    output logic [31:0] rounds
);
  logic fetch_cyc, fetch_stb, fetch_ack = 0, cyc, stb, we, ack = 0;
  logic [29:0] fetch_word, word;
  logic [31:0] instruction, read_data, write_data, ram[1024];
  logic [3:0] sel;
  initial $readmemh("vexriscv.hex", ram);

  VexRiscv cpu (
      .clk,
      .reset(!resetn),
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
      .dBusWishbone_CYC(cyc),
      .dBusWishbone_STB(stb),
      .dBusWishbone_ACK(ack),
      .dBusWishbone_WE(we),
      .dBusWishbone_ADR(word),
      .dBusWishbone_DAT_MISO(read_data),
      .dBusWishbone_DAT_MOSI(write_data),
      .dBusWishbone_SEL(sel),
      .dBusWishbone_ERR(1'b0)
  );

  wire fetch = resetn && fetch_cyc && fetch_stb && !fetch_ack;
  wire start = resetn && cyc && stb && !ack;
  wire is_io = word[29];

  always @(posedge clk) begin
    {fetch_ack, ack} <= {fetch, start};
    if (fetch) instruction <= ram[fetch_word[9:0]];
    if (start) read_data <= is_io ? seed : ram[word[9:0]];
    for (int i = 0; i < 4; i++) if (start && we && !is_io && sel[i]) ram[word[9:0]][8*i+:8] <= write_data[8*i+:8];
    if (!resetn) {result, rounds} <= 0;
    else if (start && we && is_io) {result, rounds} <= {write_data, rounds + 32'd1};
  end
endmodule
