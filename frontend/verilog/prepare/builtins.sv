// The modules through which RTL reaches the simulator. design/process/link/builtins.cpp gives them their behaviour.

// On each rising edge with `enable` high, appends `payload` to the ring named RING.
// FIELDS names the payload's parts, the least significant first: "addr:32,data:32".
module replay_emit #(parameter int WIDTH = 1, parameter RING = "", parameter FIELDS = "") (
    input wire clk,
    input wire enable,
    input wire [WIDTH-1:0] payload
);
endmodule

// Shows the oldest unread entry of the input ring named RING. A rising edge with `valid` and `take` high moves on.
module replay_receive #(parameter int WIDTH = 1, parameter RING = "") (
    input wire clk,
    input wire take,
    output wire valid,
    output wire [WIDTH-1:0] payload
);
endmodule

module replay_identity (
    output wire [63:0] cycle,
    output wire [63:0] seed,
    output wire [63:0] instance_number
);
endmodule
