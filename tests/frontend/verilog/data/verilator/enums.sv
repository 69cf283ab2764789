// %p of an enum gives its name, or else its value. The types are named through interfaces.
interface kinds #(parameter int WIDTH = 1);
  typedef enum logic [WIDTH-1:0] {A, B} short_t;
  typedef enum int {C = 1} signed_t;
endinterface

module enums;
  kinds #(10) narrow ();
  kinds #(60) wide ();
  typedef narrow.short_t narrow_t;
  typedef wide.short_t wide_t;
  typedef wide.signed_t signed_t;
  narrow_t n;
  wide_t w;
  signed_t s;
  initial
    for (int i = 0; i < 4; i++) begin
      n = narrow_t'(i * i * i * i * i);
      w = wide_t'(60'd1 << 19 * i);
      s = signed_t'(i * 1000 + 1);
      #1 $display("%p %p %p", n, w, s);
    end
endmodule
