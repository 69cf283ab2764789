// An ordinary testbench: a clock, a reset, random operands, and a scoreboard. +count=N sets its length.
`timescale 1ns / 1ps
module tb;
    logic clk = 0, rst_n = 0, valid = 0;
    logic [15:0] a = 0, b = 0;
    wire [31:0] acc;
    int count = 200_000;

    mac dut (.*);

    always #5 clk = !clk;

    task automatic burst(int length);
        logic [31:0] expected = acc;
        repeat (length) begin
            @(negedge clk);
            valid = 1;
            {a, b} = $random;
            expected += a * b;
        end
        @(negedge clk) valid = 0;
        @(negedge clk);
        if (acc != expected) $fatal(1, "the sum is %h, not %h", acc, expected);
    endtask

    initial begin
        if ($value$plusargs("count=%d", count)) $display("%0d products", count);
        #20 rst_n = 1;
        for (int part = 1; part <= 4; part++) begin
            burst(count / 4);
            $display("%0d ns: part %0d gives %h", $time, part, acc);
        end
        $display("passed");
        $finish;
    end
endmodule
