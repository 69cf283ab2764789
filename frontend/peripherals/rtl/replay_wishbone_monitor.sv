// Logs each Wishbone transfer, classic or pipelined, in the cycle of its response.
module replay_wishbone_monitor #(
    parameter int ADDRESS_BITS = 32,
    parameter int DATA_BITS = 32,
    parameter int STROBE_BITS = 4,
    parameter int PIPELINED = 0
) (
    input logic                    clk,
    input logic                    cyc,
    input logic                    stb,
    input logic                    stall,
    input logic                    ack,
    input logic                    err,
    input logic                    rty,
    input logic                    write,
    input logic [ADDRESS_BITS-1:0] address,
    input logic [   DATA_BITS-1:0] write_data,
    input logic [   DATA_BITS-1:0] read_data,
    input logic [ STROBE_BITS-1:0] strobes
);
  typedef struct packed {
    logic [STROBE_BITS-1:0]  strobes;
    logic [DATA_BITS-1:0]    data;
    logic [ADDRESS_BITS-1:0] address;
    logic                    write;
  } request_t;

  wire request_t offered = {strobes, write_data, address, write};
  wire responds = cyc && (ack || err || rty);
  request_t answered;
  logic done;

  if (PIPELINED == 0) begin : classic
    assign answered = offered;
    assign done = responds && stb;
  end else begin : pipelined
    logic [$bits(request_t)-1:0] queue[256];
    logic [7:0] head = 0;
    logic [7:0] tail = 0;

    wire accepted = cyc && stb && !stall;
    wire empty = head == tail;
    assign answered = empty ? offered : queue[head];
    assign done = responds && (accepted || !empty);

    always_ff @(posedge clk) begin
      if (accepted) queue[tail] <= offered;
      tail <= tail + 8'(accepted);
      head <= cyc ? head + 8'(done) : tail;  // Dropping cyc abandons what is outstanding.
      if (accepted && !done && tail + 8'd1 == head) $fatal(1, "%m: over 255 Wishbone requests have no response");
    end
  end

  replay_emit #(.WIDTH(3 + ADDRESS_BITS + DATA_BITS + STROBE_BITS)) transfers (
      .clk,
      .enable(done),
      .payload({answered.strobes, rty, err, answered.write ? answered.data : read_data, answered.address, answered.write})
  );
endmodule
