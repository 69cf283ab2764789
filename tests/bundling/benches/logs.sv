// Many short writes to files, which the machine joins. They overflow its entries and fill the ring, and each instance
// does so at other places.
module tb;
  logic [31:0] registers[32];
  int trace, other, i;

  initial begin
    trace = $fopen("trace.txt");
    other = $fopen("other.txt", "w");
    foreach (registers[k]) registers[k] = $urandom;
    repeat (40) begin
      #7 registers[$urandom_range(31)] = $urandom;
      repeat ($urandom_range(12))
        for (i = 0; i < 32; i++) begin
          $fwrite(trace, "r%2d:%8h %0d|", i, registers[i], $signed({registers[i], registers[31-i]}) >>> 2 * i);
          if (i % 4 == 3) $fwrite(trace, "\n");
          if (registers[i] % 64 == 0) $fdisplay(other, "%0t: %b %o at %0d", $time, registers[i], i, $ftell(trace));
        end
      $display("%0d and %0d bytes", $ftell(trace), $ftell(other));
    end
    $fwrite(trace, "never closed");
    $finish(0);
  end
endmodule
