`timescale 1ns / 1ns
`suppress_faults
`protect
primitive pick(output y, input s, input a, input b, input unused);
  table
    0 0 ? ? : 0;
    0 1 ? ? : 1;
    1 ? 0 ? : 0;
    1 ? 1 ? : 1;
  endtable
endprimitive
`endprotect

module leaf;
  int id;
endmodule

module cell_with_paths(input a, b, output y);
  wire notifier;
  assign y = a & b;
  specify
    (a, b => y) = 0;
    $setup(a, posedge b, 0, notifier);
  endspecify
endmodule

module top;
  reg s = 0, a = 1, b = 0;
  wire named, open, up1, up2, both;
  pick by_name(.b(b), .y(named), .a(a), .s(s));
  pick in_order(open, s, b, a, );
  pullup (up1, up2);
  cell_with_paths gate(a, a, both);
  leaf leaves[2];
  struct packed {enum logic [1:0] {IDLE, BUSY = 3} state; logic flag;} status;
  reg [3:0] bits = 0;
  real half = -1.5;
  int numbers[4];

  initial begin
    #1 $display(named, open, up1, up2, both);
    s = 1;
    #1 $display(named, open);
    leaves[1].id = 7;
    status.state = BUSY;
    $display(leaves[1].id, status.state);
    assign bits[2:1] = 2'b11;
    bits = 4'b1000;
    #1 $display("%b", bits);
    deassign bits[2:1];
    bits = 1;
    $display("%b", bits);
    foreach (numbers[i]);
    $display("%f %f %f %f", $abs(half), $min(half, 2), $max(half, 2), $abs(-2));
    $display("%0d %0d %0d", $is_signed(numbers[0]), $is_signed(bits), $simtime);
    $deposit(bits, 12);
    $display("%0d %s", bits, $sformatf("%0d", 1, 8'd2));
    $printtimescale(bits);
    $display("%e", $abstime);
    $finish(0);
  end
endmodule
