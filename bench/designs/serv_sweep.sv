// SERV in its reference system, running Zephyr's dining philosophers. The result is a checksum of the memory's bus.
module serv_sweep (
    input  logic        clk,
    input  logic        resetn,
    input  logic [31:0] seed,
    output logic [31:0] result,
    output logic [31:0] rounds
);
  servant #(.memfile("serv.hex"), .memsize(32768)) system (.wb_clk(clk), .wb_rst(!resetn), .q());

  always @(posedge clk) begin
    if (!resetn) {result, rounds} <= {seed, 32'd0};
    else if (system.wb_mem_ack) {result, rounds} <= {{result[30:0], result[31]} + system.wb_mem_rdt, rounds + 32'd1};
  end
endmodule
