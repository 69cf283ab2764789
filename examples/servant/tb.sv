// Runs a firmware on Servant, the reference system of the SERV processor, until its UART has sent two lines.
`timescale 1ns / 1ps
module tb;
    localparam time BIT = 2810ns;

    logic clk = 0, rst = 1;
    wire tx;
    string firmware;

    servant #(.memfile("")) soc (.wb_clk(clk), .wb_rst(rst), .q(tx));

    always #5 clk = !clk;

    task automatic print_line;
        string line;
        logic [7:0] letter;
        do begin
            @(negedge tx) #(BIT / 2);
            for (int i = 0; i < 8; i++) #BIT letter[i] = tx;
            if (letter >= " ") line = {line, string'(letter)};
        end while (letter != "\n");
        $display("%0d ns: %s", $time, line);
    endtask

    initial begin
        if (!$value$plusargs("firmware=%s", firmware)) $fatal(1, "give +firmware=FILE");
        $readmemh(firmware, soc.ram.mem);
        #20 rst = 0;
        repeat (2) print_line;
        $finish;
    end

    initial #6ms $fatal(1, "the UART has not sent two lines");
endmodule
