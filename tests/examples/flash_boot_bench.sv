// The board of examples/flash_boot with the PicoRV32 package's flash. It prints the pins and buses in every cycle.
module bench (input wire clk);
  integer cycle = 0;
  reg rx_levels[0:`CYCLES];
  wire cs_n, sck, tx, debug_tx;
  wire [3:0] io;
  wire [7:0] leds;

  initial $readmemb("rx.mem", rx_levels);
  always @(posedge clk) cycle <= cycle + 1;

  board board (
      .clk, .resetn(cycle >= 8), .flash_cs_n(cs_n), .flash_sck(sck), .flash_io(io), .tx, .rx(rx_levels[cycle]),
      .debug_tx, .leds, .buttons(cycle >= 100 ? 8'h42 : 8'h00));
  spiflash flash (cs_n, sck, io[0], io[1], io[2], io[3]);

  always @(posedge clk) begin
    $display("pins %0d %b %b %0d", cycle, tx === 1, debug_tx === 1, leds);
    if (board.psel && board.penable && board.pready)
      $display("apb %0d,apb,apb,%0s,0x%h,0x%h,%0s", cycle, board.write ? "write" : "read", board.debug.paddr,
               board.write ? board.write_data : board.prdata, board.pslverr ? "error" : "ok");
    if (board.cyc && (board.ack || board.err))
      $display("wishbone %0d,wishbone,wishbone,%0s,0x%h,0x%h,%0s", cycle, board.write ? "write" : "read",
               board.pins.adr, board.write ? board.pins.dat_w : board.dat_r, board.err ? "error" : "ok");
  end
endmodule
