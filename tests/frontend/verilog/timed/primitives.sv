primitive latch(q, g, d);
  output q; reg q; input g, d;
  initial q = 1;
  table 1 0 : ? : 0; 1 1 : ? : 1; 0 ? : ? : -; x ? : ? : -; endtable
endprimitive
primitive set_reset_flop(q, clk, d, s, r);
  output q; reg q; input clk, d, s, r;
  initial q = 0;
  table
    ? ? ? 1 : ? : 0;
    ? ? 1 0 : ? : 1;
    (10) 0 0 0 : ? : 0;
    (10) 1 0 0 : ? : 1;
    (?1) ? 0 0 : ? : -;
    (x0) ? ? ? : ? : -;
    ? * ? ? : ? : -;
    ? ? (?0) ? : ? : -;
    ? ? ? (?0) : ? : -;
  endtable
endprimitive
primitive both_edges(q, clk, d);
  output q; reg q; input clk, d;
  initial q = 0;
  table r 0 : ? : 0; r 1 : ? : 1; f 0 : ? : 0; f 1 : ? : 1; (x?) ? : ? : -; ? * : ? : -; endtable
endprimitive
primitive toggle(q, clk);
  output q; reg q; input clk;
  initial q = 0;
  table (01) : 0 : 1; (01) : 1 : 0; (?0) : ? : -; endtable
endprimitive
primitive majority(y, a, b, c);
  output y; input a, b, c;
  table 1 1 ? : 1; 1 ? 1 : 1; ? 1 1 : 1; 0 0 ? : 0; 0 ? 0 : 0; ? 0 0 : 0; endtable
endprimitive
module top;
  reg [3:0] in;
  reg [15:0] noise = 1;
  wire [4:0] out;
  latch (out[0], in[0], in[1]);
  set_reset_flop flop(out[1], in[0], in[1], in[2], in[3]);
  both_edges dual(out[2], in[0], in[1]);
  toggle half(out[3], in[0]);
  majority #2 (out[4], in[0], in[1], in[2]);
  initial #1 in = 0;
  initial repeat (150) begin
    #5 $display("%b %b", in, out);
    noise = noise * 25173 + 13849;
    case (noise[15:13])
      0, 1, 2: in[0] = !in[0];
      3, 4: in[1] = !in[1];
      5: in[2] = !in[2];
      6: in[3] = !in[3];
      7: if (in[3]) in[3] = 0; else in[2] = 0;
    endcase
  end
endmodule
