// Delays that 64 bits of femtoseconds cannot hold.
`timescale 1s / 1ms
module days;
  int seconds = 86400;
  real more = 40000.5;
  reg late = 0;
  always @(posedge late) $display("late at %0d", $time);
  initial begin
    late <= #200000 1;
    #86400 $display("%0d", $time);
    #seconds $display("%0d", $time);
    #more $display("%f", $realtime);
  end
endmodule
