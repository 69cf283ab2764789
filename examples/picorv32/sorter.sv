`timescale 1ns / 1ps

// PicoRV32 with 4 KiB of RAM at address 0, and one word of I/O at 0x8000_0000.
// Reading that word gives `seed`. Writing it sets `result` and counts a round.
module sorter (
    input  logic        clk,
    input  logic        resetn,
    input  logic [31:0] seed,
    output logic [31:0] result,
    output logic [31:0] rounds
);
  logic valid, ready;
  logic [31:0] address, write_data, read_data;
  logic [3:0] strobes;

  picorv32 cpu (
      .clk,
      .resetn,
      .mem_valid (valid),
      .mem_ready (ready),
      .mem_addr  (address),
      .mem_wdata (write_data),
      .mem_wstrb (strobes),
      .mem_rdata (read_data),
      .pcpi_wr   (1'b0),
      .pcpi_rd   (32'b0),
      .pcpi_wait (1'b0),
      .pcpi_ready(1'b0),
      .irq       (32'b0)
  );

  logic [31:0] ram[1024];
  initial $readmemh("sort.hex", ram);

  wire start = resetn && valid && !ready;
  wire is_io = address[31];
  wire [9:0] word = address[11:2];

  always @(posedge clk) begin
    ready <= start;
    if (start) read_data <= is_io ? seed : ram[word];
    for (int i = 0; i < 4; i++) if (start && !is_io && strobes[i]) ram[word][8*i+:8] <= write_data[8*i+:8];
  end

  always_ff @(posedge clk)
    if (!resetn) begin
      result <= 0;
      rounds <= 0;
    end else if (start && is_io && strobes != 0) begin
      result <= write_data;
      rounds <= rounds + 1;
    end
endmodule
