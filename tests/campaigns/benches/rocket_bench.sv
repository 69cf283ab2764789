// Rocket with its L1 and L2 caches. Its boot ROM jumps to 2 GiB, where a TileLink memory answers with whole lines of
// eight beats. That memory stores nothing: the only line ever written back holds the result.
module rocket_bench (
    input logic clk
);
  int cycle = 0;
  logic reset = 0, a_valid, d_valid = 0, d_ready, is_read = 0;
  logic [2:0] opcode, size, beat = 0;
  logic [4:0] source, answered_source = 0;
  logic [5:0] line = 0;
  logic [7:0] mask;
  logic [55:0] address;
  logic [63:0] data;
  logic [31:0] result = 0, words[1024];
  initial $readmemh("program.hex", words);

  rocket system (
      .core_clock(clk),
      .uncore_clock(clk),
      .reset,
      .debug_reset(reset),
      .interrupts(64'b0),
      .tl_mem_0_a_ready(!d_valid),
      .tl_mem_0_a_valid(a_valid),
      .tl_mem_0_a_bits_opcode(opcode),
      .tl_mem_0_a_bits_size(size),
      .tl_mem_0_a_bits_source(source),
      .tl_mem_0_a_bits_address(address),
      .tl_mem_0_a_bits_mask(mask),
      .tl_mem_0_a_bits_data(data),
      .tl_mem_0_d_ready(d_ready),
      .tl_mem_0_d_valid(d_valid),
      .tl_mem_0_d_bits_opcode({2'b0, is_read}),
      .tl_mem_0_d_bits_size(3'd6),
      .tl_mem_0_d_bits_source(answered_source),
      .tl_mem_0_d_bits_data({words[{line, beat, 1'b1}], words[{line, beat, 1'b0}]})
  );

  localparam logic [2:0] Get = 4;

  always @(posedge clk) begin
    cycle <= cycle + 1;
    reset <= cycle < 16;  // It starts low, because Verilator needs an edge.
    if (d_valid) begin
      if (d_ready && is_read) beat <= beat + 1;
      if (d_ready && (!is_read || beat == 7)) d_valid <= 0;
    end else if (a_valid && cycle > 16) begin
      {is_read, answered_source, line} <= {opcode == Get, source, address[11:6]};
      d_valid <= opcode == Get || beat == 7;
      if (opcode != Get) beat <= beat + 1;
      if (opcode != Get && beat == 0) result <= data[31:0];
    end
    if (cycle > 16) $display("@@%h %h", result, {a_valid, d_ready, opcode, size, source, mask, address, data});
  end
endmodule
