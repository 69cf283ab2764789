// A revision of mac.sv with a shorter carry chain, and a bug that seldom shows.
module mac (
    input clk,
    input rst_n,
    input valid,
    input [15:0] a,
    input [15:0] b,
    output logic [31:0] acc
);
    logic [31:0] product;
    wire [14:0] guess = acc[15:2] + product[15:2];
    wire [15:0] low = acc[15:0] + product[15:0];
    wire [15:0] high = acc[31:16] + product[31:16] + guess[14];
    wire [31:0] sum = {high, low};

    always_ff @(posedge clk or negedge rst_n)
        if (!rst_n) begin
            product <= 0;
            acc <= 0;
        end else begin
            product <= valid ? a * b : 0;
            acc <= sum;
        end
endmodule
