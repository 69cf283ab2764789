// The first arm that matches wins, also for the bits that it leaves alone.
module top(input clk);
  reg [7:0] t = 0, partial = 0, wild = 0, twice = 0;
  always @(posedge clk) begin
    t <= t + 1;
    casez (t[2:0])
      3'b00?: partial[7:4] <= t[3:0];
      3'b0??: partial <= ~t;
    endcase
    casez (t[1:0])
      2'b??: wild <= t;
      2'b01: wild <= 0;
    endcase
    case (t[1:0])
      2'bxx: twice <= 99;
      1: ;
      1, 2: twice <= t;
    endcase
    $display("%h %h %h", partial, wild, twice);
  end
endmodule
