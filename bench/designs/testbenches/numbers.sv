// Loops over arrays, with functions and wide values: a sieve, and a CRC of the primes.
module numbers;
  localparam SIZE = 20000;
  reg composite[0:SIZE-1];
  reg [31:0] crc;
  reg [127:0] mix;
  integer turns, i, j;

  function automatic [31:0] add_byte(input [31:0] so_far, input [7:0] data);
    add_byte = so_far ^ data;
    for (int k = 0; k < 8; k++) add_byte = add_byte >> 1 ^ (add_byte[0] ? 32'hedb88320 : 0);
  endfunction

  initial begin
    if (!$value$plusargs("turns=%d", turns)) $fatal(1, "how long?");
    crc = -1;
    mix = 1;
    repeat (turns) begin
      for (i = 0; i < SIZE; i++) composite[i] = 0;
      for (i = 2; i < SIZE; i++)
        if (!composite[i]) begin
          for (j = 2 * i; j < SIZE; j += i) composite[j] = 1;
          crc = add_byte(add_byte(crc, i[7:0]), i[15:8]);
          mix = {mix[126:0], mix[127]} + {4{crc}};
        end
      #1;
    end
    $display("%h %h", crc, mix);
  end
endmodule
