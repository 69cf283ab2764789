// A module whose instances all take a parameter without parentheses is no root.
module part;
  parameter n = 0;
  initial #n $display("%0d", n);
endmodule
module tb;
  part #1 one();
  part #2 two();
endmodule
