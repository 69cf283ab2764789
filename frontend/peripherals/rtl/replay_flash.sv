// A serial NOR flash with 24-bit addresses and the common command set, in SPI mode 0 or 3. It samples on the rising edge
// of sck and drives on the falling edge. A pin that it does not drive is 0, so devices on one bus can be ORed.
//
// The bytes lie in a memory that ../flash.cpp adds. A command takes effect with its last bit. Programming takes no time,
// and erasing takes a cycle of clk for each byte.
module replay_flash #(
    parameter int SIZE = 1 << 24,
    parameter int STORED = SIZE,  // Bytes from here up are erased, and are not in the memory.
    parameter int WRITABLE = 0,
    parameter int JEDEC_ID = 'hef4018,
    parameter int DUAL_DUMMY = 0,
    parameter int QUAD_DUMMY = 4
) (
    input  logic        clk,
    input  logic        cs_n,
    input  logic        sck,
    input  logic [ 3:0] io_in,
    output logic [ 3:0] io_out = 0,
    output logic [23:0] byte_address,
    input  logic [ 7:0] stored_byte,
    output logic [ 7:0] clear_bits,    // To clear at byte_address, on the rising edge of sck.
    output logic        erasing,       // The byte at erase_address, on the rising edge of clk.
    output logic [23:0] erase_address
);
  localparam logic [7:0] READ = 'h03, FAST_READ = 'h0b, DUAL_OUT = 'h3b, QUAD_OUT = 'h6b, DUAL_IO = 'hbb, QUAD_IO = 'heb;
  localparam logic [7:0] READ_JEDEC_ID = 'h9f, READ_ID = 'h90, POWER_UP = 'hab, POWER_DOWN = 'hb9;
  localparam logic [7:0] STATUS_1 = 'h05, STATUS_2 = 'h35, STATUS_3 = 'h15;
  localparam logic [7:0] SET_STATUS_1 = 'h01, SET_STATUS_2 = 'h31, SET_STATUS_3 = 'h11, ENABLE_SET_STATUS = 'h50;
  localparam logic [7:0] WRITE_ENABLE = 'h06, WRITE_DISABLE = 'h04, PROGRAM = 'h02, QUAD_PROGRAM = 'h32;
  localparam logic [7:0] ERASE_4K = 'h20, ERASE_32K = 'h52, ERASE_64K = 'hd8, ERASE_ALL = 'hc7, ERASE_ALL_2 = 'h60;
  localparam logic [7:0] ENABLE_RESET = 'h66, RESET = 'h99, END_CONTINUOUS = 'hff;
  localparam logic [23:0] LAST_ADDRESS = 24'(SIZE - 1);

  typedef enum logic [2:0] {COMMAND, ADDRESS, MODE, DUMMY, DATA_OUT, DATA_IN, OVER} phase_t;
  // ../../ring_text.cpp has their names.
  typedef enum logic [3:0] {
    PROGRAMMED, ERASED, WENT_DOWN, CAME_UP, UNKNOWN, READ_ONLY, NOT_ENABLED, IS_DOWN, BUSY, NOTHING
  } event_t;

  // Of one transaction. The last two count only once it has started.
  logic started = 0;
  phase_t later_phase = COMMAND;
  logic [5:0] later_count = 0;

  logic [7:0] last_command = 0;
  logic [23:0] shift = 0;
  logic [23:0] address = 0;
  logic continuous = 0;  // The next transaction repeats the command without sending it.
  logic write_enabled = 0;
  logic down = 0;

  // What the next rising edge does to the field that is being transferred.
  wire phase_t phase = started ? later_phase : continuous ? ADDRESS : COMMAND;
  wire [5:0] count = started ? later_count : '0;
  wire is_address = phase == ADDRESS || phase == MODE;
  wire is_data = phase == DATA_OUT || phase == DATA_IN;
  wire dual = last_command == DUAL_IO && (is_address || is_data) || last_command == DUAL_OUT && is_data;
  wire quad = last_command == QUAD_IO && (is_address || is_data) || last_command inside {QUAD_OUT, QUAD_PROGRAM} && is_data;
  wire [5:0] dummy = last_command == DUAL_IO ? 6'(DUAL_DUMMY) : last_command == QUAD_IO ? 6'(QUAD_DUMMY) : 6'd8;
  wire [5:0] next_count = count + (quad ? 6'd4 : dual ? 6'd2 : 6'd1);
  wire [23:0] field = quad ? {shift[19:0], io_in} : dual ? {shift[21:0], io_in[1:0]} : {shift[22:0], io_in[0]};
  wire complete = !cs_n && next_count == (phase == ADDRESS ? 6'd24 : phase == DUMMY ? dummy : 6'd8);

  // What a complete field leads to.
  wire [7:0] command = phase == COMMAND ? field[7:0] : last_command;
  wire [23:0] target = phase == ADDRESS ? field & LAST_ADDRESS : '0;
  wire event_t write_event = WRITABLE == 0 ? READ_ONLY : !write_enabled ? NOT_ENABLED
                           : command inside {PROGRAM, QUAD_PROGRAM} ? PROGRAMMED : ERASED;
  phase_t next_phase;
  event_t outcome;

  always_comb begin
    next_phase = OVER;
    outcome = NOTHING;
    case (phase)
      COMMAND:
      if (command == END_CONTINUOUS) next_phase = OVER;
      else if (down && command != POWER_UP) outcome = IS_DOWN;
      else if (command inside {STATUS_1, STATUS_2, STATUS_3}) next_phase = DATA_OUT;
      else if (erasing) outcome = BUSY;
      else
        case (command)
          READ, FAST_READ, DUAL_OUT, QUAD_OUT, DUAL_IO, QUAD_IO, READ_ID, PROGRAM, QUAD_PROGRAM, ERASE_4K, ERASE_32K,
              ERASE_64K:
          next_phase = ADDRESS;
          READ_JEDEC_ID: next_phase = DATA_OUT;
          POWER_UP: begin
            next_phase = ADDRESS;  // Three dummy bytes come before the device's ID.
            if (down) outcome = CAME_UP;
          end
          POWER_DOWN: outcome = WENT_DOWN;
          ERASE_ALL, ERASE_ALL_2: outcome = write_event;
          WRITE_ENABLE, WRITE_DISABLE, SET_STATUS_1, SET_STATUS_2, SET_STATUS_3, ENABLE_SET_STATUS, ENABLE_RESET, RESET: ;
          default: outcome = UNKNOWN;
        endcase
      ADDRESS:
      case (command)
        READ, READ_ID, POWER_UP: next_phase = DATA_OUT;
        FAST_READ, DUAL_OUT, QUAD_OUT: next_phase = DUMMY;
        DUAL_IO, QUAD_IO: next_phase = MODE;
        default: begin
          outcome = write_event;
          if (write_event == PROGRAMMED) next_phase = DATA_IN;
        end
      endcase
      MODE: next_phase = dummy == 0 ? DATA_OUT : DUMMY;
      DUMMY: next_phase = DATA_OUT;
      default: next_phase = phase;
    endcase
  end

  replay_emit #(.WIDTH(36)) events (.clk(sck), .enable(complete && outcome != NOTHING), .payload({target, command, outcome}));

  always_ff @(posedge sck or posedge cs_n)
    if (cs_n) started <= 0;
    else started <= 1;

  always_ff @(posedge sck) begin
    shift <= field;
    later_count <= complete ? '0 : next_count;
    later_phase <= complete ? next_phase : phase;
    if (complete) begin
      last_command <= command;
      case (phase)
        COMMAND, ADDRESS: address <= target;
        MODE: continuous <= field[5:4] == 2'b10;
        DATA_OUT: address <= (address + 1'b1) & LAST_ADDRESS;
        DATA_IN: address[7:0] <= address[7:0] + 1'b1;  // Programming wraps within a page.
        default: ;
      endcase
      if (outcome inside {WENT_DOWN, CAME_UP}) down <= outcome == WENT_DOWN;
      if (outcome inside {PROGRAMMED, ERASED, READ_ONLY}) write_enabled <= 0;
      if (phase == COMMAND && outcome == NOTHING &&
          command inside {WRITE_ENABLE, WRITE_DISABLE, SET_STATUS_1, SET_STATUS_2, SET_STATUS_3, RESET})
        write_enabled <= command == WRITE_ENABLE;
    end
  end

  localparam logic [7:0] DEVICE_ID = 8'(JEDEC_ID - 1);
  logic [7:0] reply;

  always_comb
    case (last_command)
      STATUS_1: reply = {6'b0, write_enabled || erasing, erasing};
      STATUS_2: reply = 8'h02;  // Quad mode is always enabled.
      STATUS_3: reply = 8'h00;
      READ_JEDEC_ID: reply = address < 3 ? 8'(JEDEC_ID >> {2'd2 - address[1:0], 3'b0}) : 8'h00;
      READ_ID: reply = address[0] ? DEVICE_ID : 8'(JEDEC_ID >> 16);
      POWER_UP: reply = DEVICE_ID;
      default: reply = 32'(address) < STORED ? stored_byte : 8'hff;
    endcase

  wire [7:0] unsent = reply << count[2:0];

  always_ff @(negedge sck or posedge cs_n)
    if (cs_n) io_out <= 0;
    else if (phase == DATA_OUT) io_out <= quad ? unsent[7:4] : dual ? {2'b0, unsent[7:6]} : {2'b0, unsent[7], 1'b0};

  assign byte_address = address;
  assign clear_bits = complete && phase == DATA_IN ? ~field[7:0] : '0;

  if (WRITABLE == 0) begin : read_only
    assign erasing = 0;
    assign erase_address = 0;
  end else begin : eraser
    logic requested = 0;  // It turns over for each erase, and `served` follows.
    logic served = 0;
    logic [23:0] block = 0;
    logic [23:0] last_offset = 0;
    logic [23:0] offset = 0;

    wire [23:0] span = command == ERASE_4K ? 'hfff : command == ERASE_32K ? 'h7fff
                     : command == ERASE_64K ? 'hffff : LAST_ADDRESS;
    assign erasing = requested != served;
    assign erase_address = block | offset;

    always_ff @(posedge sck)
      if (complete && outcome == ERASED) begin
        requested <= !requested;
        block <= target & ~span;
        last_offset <= span;
      end

    always_ff @(posedge clk)
      if (erasing) begin
        offset <= (offset + 1'b1) & last_offset;
        if (offset == last_offset) served <= requested;
      end
  end
endmodule
