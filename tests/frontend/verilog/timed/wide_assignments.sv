// Pending assignments that are larger than a page of the heap, at every offset in one, and more timers than it holds.
module tb;
  reg [39999:0] wide = 0;
  reg [15:0] narrow = 0;
  integer i;
  initial begin
    for (i = 1; i <= 300; i++) begin
      wide <= #(i) {2500{i[15:0]}};
      narrow <= #(i) i;
    end
    repeat (10) #31 $display("%0d %0d %0d", narrow, wide[15:0], wide[39999-:16]);
  end
endmodule
