// Escaped names that spell the paths of other variables.
module escaped_names;
  reg [3:0] \inner.m [1:0];
  reg [3:0] \inner.r , pair[1:0], \pair[0] ;
  part inner ();
  initial begin
    #1 \inner.m [0] = 1;
    inner.m[0] = 2;
    \inner.r = 3;
    inner.r = 4;
    pair[0] = 5;
    \pair[0] = 6;
    #1 $display(\inner.m [0], inner.m[0], \inner.r , inner.r, pair[0], \pair[0] );
  end
endmodule

module part;
  reg [3:0] m[1:0], r;
endmodule
