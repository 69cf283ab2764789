// 4 KiB with a port for instructions and one for data. Each answers a cycle later. A write above 2 GiB sets `result`.
module program_memory (
    input  logic        clk,
    input  logic [31:0] fetch_address,
    output logic [31:0] instruction,
    input  logic [31:0] address,
    input  logic [ 3:0] strobes,
    input  logic [31:0] write_data,
    output logic [31:0] read_data,
    output logic [31:0] result
);
  logic [31:0] words[1024];
  initial $readmemh("program.hex", words);

  always @(posedge clk) begin
    instruction <= words[fetch_address[11:2]];
    read_data <= words[address[11:2]];
    for (int i = 0; i < 4; i++) if (strobes[i] && !address[31]) words[address[11:2]][8*i+:8] <= write_data[8*i+:8];
    if (strobes != 0 && address[31]) result <= write_data;
  end
endmodule
