// A serial NOR flash with 24-bit addresses and the common command set, in SPI mode 0 or 3. It samples on the rising edge
// of sck and drives on the falling edge. A pin that it does not drive is 0, so devices on one bus can be ORed.
//
// As in Winbond's W25Q, a command that changes anything takes effect when cs_n rises, and only if that is right after
// the command's last byte. Until then, the bytes to program wait in a page buffer, where byte 257 replaces byte 1.
//
// The buffer and the flash's bytes lie in memories that ../flash.cpp adds. In a cycle of clk, 16 bytes are programmed
// or one is erased.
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
    output logic        buffering,         // buffer_byte at buffer_index, on the rising edge of sck.
    output logic [ 7:0] buffer_byte,
    output logic [ 7:0] buffer_index = 0,
    output logic [ 8:0] program_bytes,     // So many go from the buffer to program_address, on rising edges of clk.
    output logic [23:0] program_address,
    output logic [ 3:0] program_step,      // Which 16 of them go next.
    output logic        erasing,           // The byte at erase_address, on the rising edge of clk.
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

  typedef enum logic [3:0] {
    COMMAND, ADDRESS, MODE, DUMMY, DATA_OUT, DATA_IN, OVER,
    ARMED,     // The command is whole, and one more bit would spoil it.
    OVERRUN,   // That has happened.
    TRAILING,  // The command is whole, and whole bytes may follow.
    REFUSED    // The command would write to a read-only flash.
  } phase_t;
  // design/netlist/ring_text.cpp has their names.
  typedef enum logic [3:0] {
    PROGRAMMED, ERASED, WENT_DOWN, CAME_UP, UNKNOWN, READ_ONLY, NOT_ENABLED, IS_DOWN, BUSY, INCOMPLETE, NOTHING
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
  logic reset_enabled = 0;
  logic down = 0;
  logic [8:0] received = 0;  // Bytes of data, up to a page.

  wire busy = erasing || program_bytes != 0;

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
  wire may_write = WRITABLE != 0 && write_enabled;
  wire event_t refusal = may_write ? NOTHING : WRITABLE == 0 ? READ_ONLY : NOT_ENABLED;
  wire phase_t write_phase = WRITABLE == 0 ? REFUSED : !may_write ? OVER
                           : command inside {PROGRAM, QUAD_PROGRAM} ? DATA_IN : ARMED;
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
      else if (busy) outcome = BUSY;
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
          POWER_DOWN: next_phase = ARMED;
          ERASE_ALL, ERASE_ALL_2: begin
            outcome = refusal;
            next_phase = write_phase;
          end
          SET_STATUS_1, SET_STATUS_2, SET_STATUS_3: next_phase = DATA_IN;
          WRITE_ENABLE, WRITE_DISABLE, ENABLE_SET_STATUS, ENABLE_RESET, RESET: next_phase = TRAILING;
          default: outcome = UNKNOWN;
        endcase
      ADDRESS:
      case (command)
        READ, READ_ID, POWER_UP: next_phase = DATA_OUT;
        FAST_READ, DUAL_OUT, QUAD_OUT: next_phase = DUMMY;
        DUAL_IO, QUAD_IO: next_phase = MODE;
        default: begin
          outcome = refusal;
          next_phase = write_phase;
        end
      endcase
      MODE: next_phase = dummy == 0 ? DATA_OUT : DUMMY;
      DUMMY: next_phase = DATA_OUT;
      ARMED: next_phase = OVERRUN;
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
        COMMAND, ADDRESS: begin
          address <= target;
          buffer_index <= 0;
          received <= 0;
        end
        MODE: continuous <= field[5:4] == 2'b10;
        DATA_OUT: address <= (address + 1'b1) & LAST_ADDRESS;
        DATA_IN: begin
          buffer_index <= buffer_index + 1'b1;
          if (received != 256) received <= received + 1'b1;
        end
        default: ;
      endcase
    end
  end

  // What the rise of cs_n does. None of it may depend on cs_n itself.
  wire has_command = started && later_phase != COMMAND;
  wire programs = last_command inside {PROGRAM, QUAD_PROGRAM};
  wire erases = last_command inside {ERASE_4K, ERASE_32K, ERASE_64K, ERASE_ALL, ERASE_ALL_2};
  wire wants_change = started && (later_phase inside {DATA_IN, ARMED, OVERRUN, TRAILING} ||
                                  later_phase == ADDRESS && (programs || erases));
  wire acts = started && later_count == 0 && (later_phase inside {ARMED, TRAILING} || later_phase == DATA_IN && received != 0);
  wire event_t ending = !acts ? (wants_change ? INCOMPLETE : NOTHING)
                      : programs ? PROGRAMMED : erases ? ERASED : last_command == POWER_DOWN ? WENT_DOWN : NOTHING;

  replay_emit #(.WIDTH(36)) endings (.clk(cs_n), .enable(ending != NOTHING), .payload({address, last_command, ending}));

  always_ff @(posedge cs_n)
    if (has_command) begin
      reset_enabled <= acts && last_command == ENABLE_RESET;
      if (last_command == POWER_UP || ending == WENT_DOWN) down <= ending == WENT_DOWN;
      if (acts && last_command == WRITE_ENABLE) write_enabled <= 1;
      if (later_phase == REFUSED || acts && (later_phase == DATA_IN || erases || last_command == WRITE_DISABLE ||
                                             last_command == RESET && reset_enabled))
        write_enabled <= 0;
    end

  localparam logic [7:0] DEVICE_ID = 8'(JEDEC_ID - 1);
  logic [7:0] reply;

  always_comb
    case (last_command)
      STATUS_1: reply = {6'b0, write_enabled || busy, busy};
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
  assign buffering = complete && phase == DATA_IN;
  assign buffer_byte = field[7:0];

  if (WRITABLE == 0) begin : read_only
    assign {erasing, erase_address, program_bytes, program_address, program_step} = 0;
  end else begin : writer
    logic requested = 0;  // It turns over for each program or erase, and `served` follows.
    logic served = 0;
    logic is_erase = 0;
    logic [23:0] start = 0;
    logic [8:0] bytes = 0;
    logic [23:0] last_step = 0;
    logic [23:0] step = 0;

    wire [23:0] span = last_command == ERASE_4K ? 'hfff : last_command == ERASE_32K ? 'h7fff
                     : last_command == ERASE_64K ? 'hffff : LAST_ADDRESS;
    assign erasing = requested != served && is_erase;
    assign erase_address = start | step;
    assign program_bytes = requested != served && !is_erase ? bytes : '0;
    assign program_address = start;
    assign program_step = step[3:0];

    always_ff @(posedge cs_n)
      if (ending inside {PROGRAMMED, ERASED}) begin
        requested <= !requested;
        is_erase <= erases;
        start <= erases ? address & ~span : address;
        bytes <= received;
        last_step <= erases ? span : (24'(received) - 1'b1) >> 4;
      end

    always_ff @(posedge clk)
      if (busy) begin
        step <= step == last_step ? '0 : step + 1'b1;
        if (step == last_step) served <= requested;
      end
  end
endmodule
