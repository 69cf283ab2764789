// A line of a trace file for each nanosecond.
module logging;
  integer turns, file;
  reg [31:0] value = 1;

  initial begin
    if (!$value$plusargs("turns=%d", turns)) $fatal(1, "how long?");
    file = $fopen("trace.txt", "w");
    for (int line = 0; line < turns * 1000; line++) begin
      #1 value = value * 69069 + 1;
      $fdisplay(file, "%0d: value %h at %0d", line, value, $time);
    end
    $display("%0d %0d", value, $ftell(file));
    $fclose(file);
  end
endmodule
