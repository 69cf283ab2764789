module timed (
    input [7:0] seed,
    output logic clk,
    output logic [31:0] count
);
  import "DPI-C" context function int weigh(input int value);
  import "DPI-C" function void leave(input int status);
  export "DPI-C" function bump;
  export "DPI-C" function describe;

  int bias = 0;
  string words[$];
  function void bump(input int by);
    bias += by;
  endfunction
  function int describe();
    return words.size();
  endfunction

  initial begin
    clk = 0;
    forever #5 clk = !clk;
  end
  always @(posedge clk) begin
    count <= #2 count + weigh(count) + bias + 32'(seed);
    words.push_back($sformatf("w%0d", count));
    if (words.size() % 4 == 0) $display("%0t %s", $time, words[$]);
  end
  initial #123 leave(3);
endmodule
