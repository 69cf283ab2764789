// What Icarus Verilog's VPI does not have.
module top (
    input string text,
    input real level,
    input logic [7:0] grid[2][3:1],
    output int length,
    output logic [7:0] corner
);
  typedef struct {logic [3:0] tag; int items[2]; string note;} record_t;
  localparam logic [7:0] TABLE[3] = '{5, 6, 7};
  record_t record;
  logic [3:0][7:0] bytes;
  string unused = "kept";
  string joined;
  real doubled;
  int total;
  always_comb length = text.len();
  always_comb joined = {text, record.note};
  assign doubled = 2 * level;
  assign corner = grid[1][1] + bytes[2];
  assign total = record.tag + record.items[1];
endmodule
