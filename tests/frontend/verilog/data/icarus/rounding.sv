// Capital specifiers, constants that are rounded, and raw words of a given width.
`timescale 1ns / 1ps
module rounding;
  localparam real ROUNDED = $itor(10.4), SHORT = 1.23456789ps;
  real r = 1.5e-20;
  reg [8*8:1] format = "%E %G";
  reg [8*40:1] text;
  reg [63:0] wide;
  reg [31:0] word;
  integer fd, count;
  initial begin
    $display("%E %G %10.2E %G", 1.5e-20, 1.5e-20, 3, 1e100);
    $display("%g %g %g %g", ROUNDED, $itor(-2.5), SHORT, 2.6ps);
    #1 r = r * 2;
    $display("%E %G %-12.1E| %G %g", r, r, r, 1 / (r - r), $itor(r * 1e20 + 0.6));
    $sformat(text, format, r, r);
    $display("%0s", text);
    fd = $fopen("words.txt", "w");
    $fwrite(fd, "abcdefghijklmnopqrstuvwxyz");
    $fclose(fd);
    fd = $fopen("words.txt", "r");
    count = $fscanf(fd, "%16u", wide);
    $display("%0d %h", count, wide);
    count = $fscanf(fd, "%*33u%64u%u", word, wide[31:0]);
    $display("%0d %h %h", count, word, wide);
  end
endmodule
