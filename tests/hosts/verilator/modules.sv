module cpu (
    input clk,
    output logic [31:0] sum
);
  logic [15:0] pc  /*verilator public*/;
  logic [7:0] offset  /*verilator public*/;
  logic [31:0] rom[4096]  /*verilator public*/;
  wire [31:0] word  /*verilator public*/ = rom[pc[11:0]] + 32'(offset);
  always @(posedge clk) begin
    pc <= pc + 1;
    sum <= sum * 3 + word;
  end
endmodule

module modules (
    input clk,
    output [31:0] sum
);
  cpu core (.*);
endmodule
