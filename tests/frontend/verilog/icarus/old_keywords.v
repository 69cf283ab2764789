// Verilog from before SystemVerilog took these names. Comments for synthesisers do not hide code.
module top(input clk);
  reg [3:0] bit = 0, priority = 1;
  wire [3:0] final = bit ^ priority;
  always @(posedge clk) begin
    bit <= bit + 1;
    priority <= final;
    // synopsys translate_off
`ifndef SYNTHESIS
    $display("%h", final);
`endif
    // synopsys translate_on
  end
endmodule
