// The PicoRV32 example, and its bus.
module picorv32_bench (
    input logic clk
);
  int cycle = 0;
  logic [31:0] result, rounds;

  sorter system (.clk, .resetn(cycle >= 8), .seed(32'd7), .result, .rounds);

  always @(posedge clk) begin
    cycle <= cycle + 1;
    $display("@@%h %h %b %h %h %h", result, rounds, system.valid, system.address, system.strobes, system.write_data);
  end
endmodule
