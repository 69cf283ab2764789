// A small design with a free input: a sum, and the last 256 of its values.
module accumulator (
    input clk,
    input [31:0] add,
    output logic [31:0] sum = 0,
    output [31:0] oldest
);
    logic [31:0] past[256];
    logic [7:0] place = 0;
    assign oldest = past[place];
    always_ff @(posedge clk) begin
        sum <= sum + add;
        past[place] <= sum;
        place <= place + 1;
    end
endmodule
