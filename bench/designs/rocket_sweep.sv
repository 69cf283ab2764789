// Rocket with its L1 and L2 caches, running histogram.c. The memory at 2 GiB holds the program and then the seed. It
// stores nothing: the only line ever written back holds a round's result.
module rocket_sweep (
    input  logic        clk,
    input  logic        resetn,
    input  logic [31:0] seed,
    output logic [31:0] result,
    output logic [31:0] rounds
);
  localparam logic [2:0] Get = 4;
  localparam logic [5:0] SeedLine = 32;

  logic reset = 0, asked, answering = 0, taken, is_read = 0;
  logic [2:0] opcode, beat = 0;
  logic [4:0] source, answered_source = 0;
  logic [5:0] line = 0;
  logic [55:0] address;
  logic [63:0] data;
  logic [31:0] rom[1024];
  initial $readmemh("rocket.hex", rom);

  rocket system (
      .core_clock(clk),
      .uncore_clock(clk),
      .reset,
      .debug_reset(reset),
      .interrupts(64'b0),
      .tl_mem_0_a_ready(!answering),
      .tl_mem_0_a_valid(asked),
      .tl_mem_0_a_bits_opcode(opcode),
      .tl_mem_0_a_bits_source(source),
      .tl_mem_0_a_bits_address(address),
      .tl_mem_0_a_bits_data(data),
      .tl_mem_0_d_ready(taken),
      .tl_mem_0_d_valid(answering),
      .tl_mem_0_d_bits_opcode({2'b0, is_read}),
      .tl_mem_0_d_bits_size(3'd6),
      .tl_mem_0_d_bits_source(answered_source),
      .tl_mem_0_d_bits_data(line == SeedLine ? {2{seed}} : {rom[{line, beat, 1'b1}], rom[{line, beat, 1'b0}]})
  );

  always @(posedge clk) begin
    reset <= !resetn;  // It starts low, because Verilator needs an edge.
    if (!resetn || reset) {result, rounds} <= 0;
    else if (answering) begin
      if (taken && is_read) beat <= beat + 1;
      if (taken && (!is_read || beat == 7)) answering <= 0;
    end else if (asked) begin
      {is_read, answered_source, line} <= {opcode == Get, source, address[11:6]};
      answering <= opcode == Get || beat == 7;
      if (opcode != Get) beat <= beat + 1;
      if (opcode != Get && beat == 0) {result, rounds} <= {data[31:0], rounds + 32'd1};
    end
  end
endmodule
