// Zephyr on SERV. The bus is traced too, as the one output seldom changes.
module servant_bench (
    input logic clk
);
  int cycle = 0;
  logic q;

  servant #(.memfile("zephyr_hello.hex")) system (.wb_clk(clk), .wb_rst(cycle < 2), .q);

  always @(posedge clk) begin
    cycle <= cycle + 1;
    $display("@@%b %b %h %h", q, system.wb_mem_cyc, system.wb_mem_adr, system.wb_mem_rdt);
  end
endmodule
