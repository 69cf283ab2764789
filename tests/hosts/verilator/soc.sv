module soc (
    input clk,
    output logic [31:0] sum
);
  logic [15:0] pc  /*verilator public_flat_rw*/;
  for (genvar i = 0; i < 2; i++) begin : lane
    logic [3:0] count  /*verilator public_flat_rw*/;
    always @(posedge clk) count <= count + i + 1;
  end
  logic [15:0] code[8192]  /*verilator public_flat_rw*/;
  logic [39:0] total  /*verilator public_flat_rw*/ = 7;
  logic [69:0] ram[2048]  /*verilator public_flat_rw*/;
  logic [7:0] disk[1<<22]  /*verilator public_flat_rw*/;
  wire [10:0] at  /*verilator public_flat_rd*/ = pc[10:0];
  always @(posedge clk) begin
    pc <= pc + 1;
    sum <= sum * 3 + total[31:0];
    ram[at] <= ram[at] + {sum, 38'(at)};
    disk[22'(at)*1000] <= disk[22'(at)*1000] + 1;
    total <= total * 5 + 40'(code[13'(at)*4]) + 40'(ram[at][69:38]) + 40'(disk[22'(at)*1000]);
  end
endmodule
