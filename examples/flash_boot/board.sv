`timescale 1ns / 1ps

// PicoSoC, which runs from a quad-SPI flash and has a UART, with two buses added:
//
//   0x0300_0000  APB       a second UART's divider (+0) and data (+4). A write waits while the UART is busy.
//   0x0400_0000  Wishbone  the LEDs (+0) and the buttons (+4).
//
// Any other address on either bus gets an error response, which the processor ignores.
module board (
    input  wire       clk,
    input  wire       resetn,
    output wire       flash_cs_n,
    output wire       flash_sck,
    inout  wire [3:0] flash_io,
    output wire       tx,
    input  wire       rx,
    output wire       debug_tx,
    output wire [7:0] leds,
    input  wire [7:0] buttons
);
  wire valid, ready;
  wire [3:0] strobes, flash_out, flash_drive;
  wire [31:0] address, write_data, read_data;

  picosoc #(.ENABLE_MUL(0), .ENABLE_DIV(0), .ENABLE_COMPRESSED(0), .ENABLE_COUNTERS(0)) soc (
      .clk, .resetn,
      .iomem_valid(valid), .iomem_ready(ready), .iomem_wstrb(strobes),
      .iomem_addr(address), .iomem_wdata(write_data), .iomem_rdata(read_data),
      .irq_5(1'b0), .irq_6(1'b0), .irq_7(1'b0),
      .ser_tx(tx), .ser_rx(rx),
      .flash_csb(flash_cs_n), .flash_clk(flash_sck),
      .flash_io0_oe(flash_drive[0]), .flash_io0_do(flash_out[0]), .flash_io0_di(flash_io[0]),
      .flash_io1_oe(flash_drive[1]), .flash_io1_do(flash_out[1]), .flash_io1_di(flash_io[1]),
      .flash_io2_oe(flash_drive[2]), .flash_io2_do(flash_out[2]), .flash_io2_di(flash_io[2]),
      .flash_io3_oe(flash_drive[3]), .flash_io3_do(flash_out[3]), .flash_io3_di(flash_io[3])
  );

  for (genvar i = 0; i < 4; i++) begin : pads
    assign flash_io[i] = flash_drive[i] ? flash_out[i] : 1'bz;
  end

  wire write = strobes != 0;

  wire psel = valid && address[31:24] == 8'h03;
  wire pready, pslverr;
  wire [31:0] prdata;
  reg penable = 0;

  always @(posedge clk) penable <= psel && !(penable && pready);

  apb_uart debug (
      .clk, .resetn, .psel, .penable, .pwrite(write), .paddr(address[11:0]), .pwdata(write_data),
      .prdata, .pready, .pslverr, .tx(debug_tx));

  wire cyc = valid && address[31:24] == 8'h04;
  wire ack, err;
  wire [7:0] dat_r;

  wishbone_pins pins (
      .clk, .cyc, .stb(cyc), .we(write), .adr(address[11:0]), .dat_w(write_data[7:0]), .dat_r, .ack, .err,
      .leds, .buttons);

  assign ready = psel ? penable && pready : ack || err;
  assign read_data = psel ? prdata : {24'b0, dat_r};
endmodule

module apb_uart (
    input  wire        clk,
    input  wire        resetn,
    input  wire        psel,
    input  wire        penable,
    input  wire        pwrite,
    input  wire [11:0] paddr,
    input  wire [31:0] pwdata,
    output wire [31:0] prdata,
    output wire        pready,
    output wire        pslverr,
    output wire        tx
);
  wire writes = psel && penable && pwrite;
  wire busy;

  simpleuart uart (
      .clk, .resetn, .ser_tx(tx), .ser_rx(1'b1),
      .reg_div_we({4{writes && paddr == 0}}), .reg_div_di(pwdata), .reg_div_do(prdata),
      .reg_dat_we(writes && paddr == 4), .reg_dat_re(1'b0), .reg_dat_di(pwdata), .reg_dat_do(), .reg_dat_wait(busy));

  assign pready  = !busy;
  assign pslverr = paddr != 0 && paddr != 4;
endmodule

module wishbone_pins (
    input  wire        clk,
    input  wire        cyc,
    input  wire        stb,
    input  wire        we,
    input  wire [11:0] adr,
    input  wire [ 7:0] dat_w,
    output wire [ 7:0] dat_r,
    output reg         ack = 0,
    output reg         err = 0,
    output reg  [ 7:0] leds = 0,
    input  wire [ 7:0] buttons
);
  wire starts = cyc && stb && !ack && !err;
  wire mapped = adr == 0 || adr == 4;

  assign dat_r = adr == 4 ? buttons : leds;

  always @(posedge clk) begin
    ack <= starts && mapped;
    err <= starts && !mapped;
    if (starts && we && adr == 0) leds <= dat_w;
  end
endmodule
