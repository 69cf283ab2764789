// A memory of which much is used. Each cycle writes to another page of 4 KiB: first to all of them, then to the hot ones.
module pages #(
    parameter int PAGES = 65536,
    parameter int HOT_PAGES = 16
) (
    input  logic        clk,
    output logic [63:0] sum = 1
);
  logic [63:0] memory[1<<30];
  logic [31:0] n = 0;

  wire  [29:0] at = 30'(n < PAGES ? n : n % HOT_PAGES) << 9;

  always_ff @(posedge clk) begin
    n <= n + 1;
    memory[at] <= sum;
    sum <= 3 * sum + 2 * memory[at];
  end
endmodule
