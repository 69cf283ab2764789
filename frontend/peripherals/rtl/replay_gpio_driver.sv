// Drives pins with the latest entry of its input ring. An entry shows from the start of its cycle.
module replay_gpio_driver #(
    parameter int WIDTH = 1
) (
    input  logic             clk,
    output logic [WIDTH-1:0] pins
);
  logic [WIDTH-1:0] held = 0;
  logic [WIDTH-1:0] value;
  logic due;

  replay_receive #(.WIDTH(WIDTH)) changes (.clk, .take(1'b1), .valid(due), .payload(value));

  assign pins = due ? value : held;
  always_ff @(posedge clk) held <= pins;
endmodule
