module adder(input clk, input [7:0] a, output logic [15:0] total = 0);
  logic [7:0] seen[4] = '{default: 0};
  always @(posedge clk) begin
    total <= total + a + seen[2];
    seen[total[1:0]] <= a;
  end
endmodule
