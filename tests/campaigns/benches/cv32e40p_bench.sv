// CV32E40P, with its clock gate and asynchronous reset. Every request is granted at once.
module cv32e40p_bench (
    input logic clk
);
  int cycle = 0;
  logic resetn = 1, fetch, fetched = 0, request, answered = 0, we, asleep;
  logic [31:0] fetch_address, instruction, address, read_data, write_data, result;
  logic [3:0] enables;

  cv32e40p_top cpu (
      .clk_i(clk),
      .rst_ni(resetn),
      .pulp_clock_en_i(1'b0),
      .scan_cg_en_i(1'b0),
      .boot_addr_i(32'b0),
      .mtvec_addr_i(32'b0),
      .dm_halt_addr_i(32'b0),
      .hart_id_i(32'b0),
      .dm_exception_addr_i(32'b0),
      .instr_req_o(fetch),
      .instr_gnt_i(fetch),
      .instr_rvalid_i(fetched),
      .instr_addr_o(fetch_address),
      .instr_rdata_i(instruction),
      .data_req_o(request),
      .data_gnt_i(request),
      .data_rvalid_i(answered),
      .data_we_o(we),
      .data_be_o(enables),
      .data_addr_o(address),
      .data_wdata_o(write_data),
      .data_rdata_i(read_data),
      .irq_i(32'b0),
      .debug_req_i(1'b0),
      .fetch_enable_i(cycle >= 8),
      .core_sleep_o(asleep)
  );

  program_memory memory (.strobes(request && we ? enables : 4'b0), .*);

  always @(posedge clk) begin
    cycle <= cycle + 1;
    resetn <= cycle >= 4;  // It starts high, because Verilator needs an edge.
    fetched <= fetch;
    answered <= request;
    $display("@@%h %h %h", result, {asleep, fetch, fetch_address}, {request, we, enables, address, write_data});
  end
endmodule
