// Logic that is compiled in parts, with barriers between them, under a test that takes each instance its own way.
module tb;
  localparam int CELLS = 2600;
  logic clk = 0;
  logic [31:0] stimulus = 1;
  wire [31:0] chain[CELLS+1];
  assign chain[0] = stimulus;

  for (genvar i = 0; i < CELLS; i++) begin : stage
    logic [31:0] value = i;
    always @(posedge clk) value <= (value * 5 + chain[i] ^ value >> 7) + chain[i/64];
    assign chain[i+1] = value;
  end

  always #5 clk = ~clk;

  initial begin
    repeat (3 + $urandom_range(5)) begin
      #(10 * $urandom_range(40) + 2) stimulus = $urandom;
      wait (chain[1][4:0] == 0 || $time > 4000);
      $display("%0t: %h %h", $time, chain[70], chain[CELLS]);
    end
    $finish(0);
  end
endmodule
