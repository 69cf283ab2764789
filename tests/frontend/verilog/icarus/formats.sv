module leaf #(parameter NAME = "none", parameter [7:0] AT = 0) (input clk, input [7:0] t);
  always @(posedge clk) if (t == AT) begin : here
    $display("%m is %s, 100%% [%8s] [%-8s]", NAME, NAME, NAME);
  end
endmodule

module top(input clk);
  localparam FORMAT = "from a parameter: %0d";
  typedef enum logic [1:0] {IDLE, RUNNING, DONE} state_t;
  state_t state = IDLE;
  reg [7:0] t = 0;
  wire [31:0] wide = t * 32'd2654435;
  wire signed [11:0] s = 12'd20 - t * 12'd3;
  wire [39:0] text = t[0] ? "abc" : {"a", 8'd0, "c", 8'd65 + t};
  leaf #("first", 20) a(clk, t);
  for (genvar i = 0; i < 2; i++) begin : g leaf #("in a loop", 21 + i) b(clk, t); end
  initial $display("start %m %0d", 3 + 4);
  always @(posedge clk) begin
    t <= t + 1;
    if (t == 3) state <= RUNNING;
    if (t < 12) begin
      $display("[%3d] [%03d] [%-5d] [%12d] [%012d] [%d]", wide, t, t, s, s, s);
      $display("[%8h] [%010h] [%-10h] [%X] [%04x] [%8b] [%012b] [%05o]", wide, wide, t, t, t, t, t, t);
      $display("[%s] [%0s] [%7s] [%c] [%s] [%d]", text, text, text, 8'd65 + t, "literal", "A");
      $display(t, s, , "then %0d", t, wide[0], $signed(t[0]));
      $displayh(t, " ", s); $displayb(t); $displayo(wide);
      $write("no line end, "); $writeh(wide); $write("\n\t\"quoted\" \\ \101 {braces}\n");
      $display(FORMAT, t);
      $display("%s %s", t[0] ? "odd" : "even", $sformatf("nested %0d", t));
      $fdisplay(32'h8000_0001, "%0d %5.2f", t, 1.5);
      $display;
    end
  end
endmodule
