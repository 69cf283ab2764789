// A testbench whose operands and reference model are C: model.c.
`timescale 1ns / 1ps
module tb;
    import "DPI-C" function chandle model_new(input int seed);
    import "DPI-C" function void model_draw(input chandle model, output shortint unsigned a, b);
    import "DPI-C" function bit model_check(input chandle model, input int unsigned sum);

    logic clk = 0, rst_n = 0, valid = 0;
    shortint unsigned a = 0, b = 0;
    wire [31:0] acc;
    chandle model;

    mac dut (.*);

    always #5 clk = !clk;

    initial begin
        model = model_new(1);
        #20 rst_n = 1;
        repeat (4) begin
            repeat (50_000) @(negedge clk) begin
                valid = 1;
                model_draw(model, a, b);
            end
            @(negedge clk) valid = 0;
            @(negedge clk) if (!model_check(model, acc)) $fatal(1, "the sum is wrong");
        end
        $display("passed");
        $finish;
    end
endmodule
