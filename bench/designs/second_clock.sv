// PicoRV32 beside a few flops, which have a slow clock of their own or the processor's.
module one_clock (input logic clk, output logic [31:0] result, rounds, seen);
    two_clocks both (.clk, .slow(clk), .result, .rounds, .seen);
endmodule

module two_clocks (input logic clk, slow, output logic [31:0] result, rounds, seen);
    logic [3:0] age = 0;
    always_ff @(posedge clk) if (!age[3]) age <= age + 1;
    sorter dut (.clk, .resetn(age[3]), .seed(32'd0), .result, .rounds);

    logic [31:0] crossing = 0;
    always_ff @(posedge slow) begin
        crossing <= rounds;
        seen <= crossing;
    end
endmodule
