module pass(inout a, inout b, input on);
  tranif1 (a, b, on);
endmodule

module top;
  reg on = 1, drive = 0, level = 0;
  supply1 vdd;
  supply0 gnd;

  // A weak value passes through a port and a switch, and gives way on the other side.
  wire near, far;
  pullup (weak1) (near);
  pass joint(near, far, on);
  assign far = drive ? level : 1'bz;

  // Each resistive switch weakens it.
  wire r1, r2, r3;
  rtran (vdd, r1), (r1, r2);
  rtranif1 (r2, r3, on);

  // A ring forgets its value with its driver.
  wire p, q, r;
  tran (p, q), (q, r), (r, p);
  assign p = drive ? level : 1'bz;

  wire [3:0] left, right;
  assign (pull0, pull1) left = 4'b0110;
  tranif0 many[3:0] (left, right, on);

  wire late;
  tranif1 #(2, 4) (late, gnd, on);
  pullup (late);

  // A keeper holds the last value.
  wire kept, high, low;
  pullup (weak1) (high);
  pulldown (weak0) (low);
  tranif1 (kept, high, kept);
  tranif0 (kept, low, kept);
  bufif1 (kept, level, drive);

  task show;
    #10 $display("%v %v | %v %v %v | %v | %v | %v %v %v", near, far, r1, r2, r3, r, right, late, kept, level);
  endtask

  initial begin
    drive = 1; show;
    drive = 0; show;
    level = 1; drive = 1; show;
    drive = 0; on = 0;
    #3 $display("%b", late);
    #2 $display("%b", late);
    show;
    on = 1;
    #1 $display("%b", late);
    #2 $display("%b", late);
    force far = 0; show;
    release far; show;
    $monitor("%0t %v", $time, far);
    #1 drive = 1;
    #1 drive = 0;
  end
endmodule
