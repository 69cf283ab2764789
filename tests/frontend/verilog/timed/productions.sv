module top;
  function automatic int depth(int limit);
    int calls = 0;
    randsequence (main)
      main : first(2) repeat (2) second last never;
      void first(int n) : { $display("first %0d", n); return; } never := 1 | never := 0;
      second : if (calls == 0) down else sum;
      down : { calls++; } case (limit - calls) -1, 0: nothing; 1, 2, 3, 4: down; endcase;
      nothing : { };
      sum : number(3) number(4) { $display("sum %0d", 10 * number[1] + number[2]); };
      int number(int n) : { return n + 1; };
      last : { break; };
      never : { $display("not reached"); };
    endsequence
    return calls;
  endfunction
  initial $display("%0d", depth(5));
endmodule
