// An output-stationary systolic array. Every N cycles it starts the product of two new N x N matrices of 32-bit words.

module element (
    input clk,
    input first_in, // Comes with the first term of a product.
    input [31:0] a_in,
    input [31:0] b_in,
    input [31:0] c_in,
    output reg first = 0,
    output reg [31:0] a = 0,
    output reg [31:0] b = 0,
    output reg [31:0] c = 0
);
    reg [31:0] sum = 0;
    // Results move down at half the speed of the operands, so that each finds a free place.
    reg [31:0] waiting = 0;

    always @(posedge clk) begin
        first <= first_in;
        a <= a_in;
        b <= b_in;
        sum <= (first_in ? 32'd0 : sum) + a_in * b_in;
        waiting <= first_in ? sum : c_in;
        c <= waiting;
    end
endmodule

module operands (
    input clk,
    input [31:0] step,
    output reg [31:0] value = 0
);
    always @(posedge clk) value <= value * 32'd1664525 + step;
endmodule

module systolic #(
    parameter N = 32
) (
    input clk,
    input [31:0] seed,
    output [32*N-1:0] results, // One from each column in every cycle.
    output [31:0] checksum     // Of all results so far.
);
    reg [15:0] term = 0;
    reg [31:0] total = 0;
    always @(posedge clk) term <= term == N - 1 ? 16'd0 : term + 16'd1;

    genvar i, j;
    generate
        for (i = 0; i < N; i = i + 1) begin : rim
            wire [31:0] a, b, c;
            reg first = 0;
            reg [31:0] folded = 0;
            operands left (.clk(clk), .step(4 * (seed + i) + 1), .value(a));
            operands top (.clk(clk), .step(4 * (seed + i) + 3), .value(b));
            assign c = row[N-1].column[i].c;
            assign results[32*i+:32] = c;
            if (i == 0) begin : start
                always @(posedge clk) begin
                    first <= term == N - 1;
                    folded <= c;
                end
            end else begin : chain
                always @(posedge clk) begin
                    first <= rim[i-1].first;
                    folded <= rim[i-1].folded * 32'd31 + c;
                end
            end
        end

        for (i = 0; i < N; i = i + 1) begin : row
            for (j = 0; j < N; j = j + 1) begin : column
                wire first_in, first;
                wire [31:0] a_in, b_in, c_in, a, b, c;
                if (j == 0) begin : from_rim
                    assign {first_in, a_in} = {rim[i].first, rim[i].a};
                end else begin : from_left
                    assign {first_in, a_in} = {row[i].column[j-1].first, row[i].column[j-1].a};
                end
                if (i == 0) begin : from_top
                    assign {b_in, c_in} = {rim[j].b, 32'd0};
                end else begin : from_above
                    assign {b_in, c_in} = {row[i-1].column[j].b, row[i-1].column[j].c};
                end
                element pe (
                    .clk(clk), .first_in(first_in), .a_in(a_in), .b_in(b_in), .c_in(c_in),
                    .first(first), .a(a), .b(b), .c(c)
                );
            end
        end
    endgenerate

    always @(posedge clk) total <= total * 32'd33 + rim[N-1].folded;
    assign checksum = total;
endmodule
