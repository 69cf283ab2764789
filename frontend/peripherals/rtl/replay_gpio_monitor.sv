// Logs each cycle in which the pins differ from the cycle before. They count as 0 before the run.
module replay_gpio_monitor #(
    parameter int WIDTH = 1
) (
    input logic             clk,
    input logic [WIDTH-1:0] pins
);
  logic [WIDTH-1:0] last = 0;

  always_ff @(posedge clk) last <= pins;

  replay_emit #(.WIDTH(3 * WIDTH)) edges (
      .clk, .enable(pins != last), .payload({last & ~pins, pins & ~last, pins}));
endmodule
