// An IEEE 1149.1 test access port with IDCODE and BYPASS.
module top (
    input  wire clk,
    input  wire tck,
    input  wire tms,
    input  wire tdi,
    input  wire trst_n,
    output reg  tdo = 0
);
  localparam logic [3:0] IDCODE = 4'b0001;
  typedef enum logic [3:0] {
    RESET, IDLE, SELECT_DR, CAPTURE_DR, SHIFT_DR, EXIT1_DR, PAUSE_DR, EXIT2_DR, UPDATE_DR,
    SELECT_IR, CAPTURE_IR, SHIFT_IR, EXIT1_IR, PAUSE_IR, EXIT2_IR, UPDATE_IR
  } state_t;

  state_t state = RESET;
  logic [3:0] instruction = IDCODE;
  logic [31:0] shift = 0;

  always @(posedge tck or negedge trst_n)
    if (!trst_n) state <= RESET;
    else
      case (state)
        RESET: state <= tms ? RESET : IDLE;
        IDLE, UPDATE_DR, UPDATE_IR: state <= tms ? SELECT_DR : IDLE;
        SELECT_DR: state <= tms ? SELECT_IR : CAPTURE_DR;
        CAPTURE_DR, SHIFT_DR: state <= tms ? EXIT1_DR : SHIFT_DR;
        EXIT1_DR: state <= tms ? UPDATE_DR : PAUSE_DR;
        PAUSE_DR: state <= tms ? EXIT2_DR : PAUSE_DR;
        EXIT2_DR: state <= tms ? UPDATE_DR : SHIFT_DR;
        SELECT_IR: state <= tms ? RESET : CAPTURE_IR;
        CAPTURE_IR, SHIFT_IR: state <= tms ? EXIT1_IR : SHIFT_IR;
        EXIT1_IR: state <= tms ? UPDATE_IR : PAUSE_IR;
        PAUSE_IR: state <= tms ? EXIT2_IR : PAUSE_IR;
        EXIT2_IR: state <= tms ? UPDATE_IR : SHIFT_IR;
      endcase

  always @(posedge tck)
    case (state)
      RESET: instruction <= IDCODE;
      CAPTURE_DR: shift <= instruction == IDCODE ? 32'h1bad_c0d3 : 0;
      SHIFT_DR: shift <= instruction == IDCODE ? {tdi, shift[31:1]} : 32'(tdi);
      CAPTURE_IR: shift <= 1;
      SHIFT_IR: shift <= 32'({tdi, shift[3:1]});
      UPDATE_IR: instruction <= shift[3:0];
      default: ;
    endcase

  always @(negedge tck) tdo <= shift[0];
endmodule
