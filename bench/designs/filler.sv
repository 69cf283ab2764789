// A MiB of memory. The first round fills it with random bytes, one to a word, and the others rewrite only its first
// hundredth. The ports are those of the PicoRV32 example.
module filler (
    input  logic        clk,
    input  logic        resetn,
    input  logic [31:0] seed,
    output logic [31:0] result,
    output logic [31:0] rounds
);
  localparam int WORDS = 1 << 18;

  logic [31:0] memory[WORDS];
  logic [17:0] at;
  logic [31:0] x;

  wire [31:0] a = x ^ x << 13;
  wire [31:0] b = a ^ a >> 17;
  wire last = at == 18'(rounds == 0 ? WORDS - 1 : WORDS / 100);

  always_ff @(posedge clk)
    if (!resetn) begin
      x <= 2 * seed + 1;
      at <= 0;
      result <= 0;
      rounds <= 0;
    end else begin
      x <= b ^ b << 5;
      memory[at] <= 32'(x[7:0]);
      at <= last ? 0 : at + 1;
      result <= 3 * result + memory[x[31:14]];
      rounds <= rounds + 32'(last);
    end
endmodule
