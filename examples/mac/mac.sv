// Multiplies and accumulates, in two stages.
module mac (
    input clk,
    input rst_n,
    input valid,
    input [15:0] a,
    input [15:0] b,
    output logic [31:0] acc
);
    logic [31:0] product;
    wire [31:0] sum = acc + product;

    always_ff @(posedge clk or negedge rst_n)
        if (!rst_n) begin
            product <= 0;
            acc <= 0;
        end else begin
            product <= valid ? a * b : 0;
            acc <= sum;
        end
endmodule
