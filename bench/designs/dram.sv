// A memory of which little is used. Each instance fills 64 KiB at a place of its own, and then goes over them again.
module dram #(
    parameter int ADDRESS_BITS = 27,
    parameter int WIDTH = 64
) (
    input  logic        clk,
    input  logic [31:0] seed,
    output logic [63:0] sum = 0
);
  logic [WIDTH-1:0] memory[1<<ADDRESS_BITS];
  logic [31:0] n = 0;

  wire [31:0] start = seed * 32'h9e37_79b1 << 13;
  wire [ADDRESS_BITS-1:0] at = ADDRESS_BITS'(start | 32'(n[12:0]));

  always_ff @(posedge clk) begin
    n <= n + 1;
    memory[at] <= WIDTH'({seed, n});
    sum <= 3 * sum + 64'(memory[at^1]);
  end
endmodule
