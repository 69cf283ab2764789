module top;
  reg [3:0] r = 1, source = 2, s = 0;
  wire [3:0] w = r + 4'd1;
  wire [3:0] copy = w;
  task show;
    #1 $display("%0t r=%0d s=%0d w=%0d copy=%0d", $time, r, s, w, copy);
  endtask
  initial begin
    show;
    force w = source; show;
    source = 7; show;
    release w; show;
    force w[2:1] = 2'b11; show;
    r = 8; show;
    release w[2:1]; show;
    force {r, s} = {source, 4'd3}; show;
    r = 0; s <= 0; show;
    release {r, s}; source = 9; show;
    assign r = source; show;
    r = 1; source = 10; show;
    force r = 12; show;
    release r; show;
    deassign r; source = 0; show;
    r = 4; show;
    force r[1:0] = 1; r = 8; show;
    release r[1:0]; r = 2; show;
  end
endmodule
