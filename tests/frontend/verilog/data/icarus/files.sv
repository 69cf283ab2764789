module tb;
  integer fd, one, two, count, number, letter;
  reg [8*12-1:0] line;
  reg [8*80-1:0] reason;
  reg [71:0] wide;
  reg [15:0] half;
  reg [11:0] words [2:5], again [5:2];
  real fraction;
  string text;
  reg [8*24-1:0] format;
  initial begin
    fd = $fopen("notes.txt", "w");
    $fdisplay(fd, "12 -34 ff_00_11_22_33_44_55_66_77 2.5e1");
    $fwrite(fd, "a line that is long\nkey=%b;rest", 4'd5);
    $fclose(fd);
    fd = $fopen("notes.txt", "a");
    $fdisplayh(fd, 8'd200);
    $fclose(fd);

    fd = $fopen("notes.txt", "r");
    count = $fscanf(fd, "%*d %d %h %f\n", number, wide, fraction);
    $display("%0d: %0d %h %g at %0d", count, number, wide, fraction, $ftell(fd));
    repeat (2) begin
      count = $fgets(line, fd);
      $display("%0d [%0s]", count, line);
    end
    letter = $fgetc(fd);
    count = $ungetc(letter - 32, fd);
    count = $fscanf(fd, "%3s=%b;%c", text, number, line);
    $display("%c %0d %s %0d %0s %0d", letter, count, text, number, line, $feof(fd));
    count = $fscanf(fd, "%d", number);
    $display("%0d %0d", count, number);
    count = $fseek(fd, -3, 2);
    count = $fread(half, fd);
    $display("%0d %h", count, half);
    $display("%0d", $fscanf(fd, "%d", number) < 1);
    $display("%0d %0d", $feof(fd) != 0, $fgetc(fd));
    count = $rewind(fd);
    count = $fread(words, fd);
    $display("%0d %h %h", count, words[2], words[5]);
    $fclose(fd);

    fd = $fopen("missing.txt", "r");
    count = $ferror(fd, reason);
    $display("%0d %0d %0s", fd, count, reason);

    one = $fopen("one.txt");
    two = $fopen("two.txt");
    $fdisplay(one | two | 1, "to %0d and %0d", one, two);
    $fclose(one);
    $fdisplay(two, "only two");
    $fclose(two);

    fd = $fopen("two.txt", "r+");
    count = $fseek(fd, 3, 0);
    $fwrite(fd, "X");
    count = $rewind(fd);
    count = $fgets(line, fd);
    $write("%0s", line);
    $fclose(fd);

    text = "words";
    text = {text, ".hex"};
    $writememh(text, words);
    $readmemh(text, again, 5, 2);
    $display("%h %h", again[5], again[2]);

    format = "x=%h,%d";
    format = {format, "%s"};
    count = $sscanf("x=1f, 7tail", format, wide, number, text);
    $display("%0d %0h %0d %s", count, wide, number, text);
    $display("%0d %0d", $sscanf("_1", "%d", number), $sscanf("1_0", "%h", number));
    fd = $fopen(".", "w");
    $display("%0d", fd);
    format = {format, " %5.1f%% %m"};
    $sformat(text, format, 12'd10, -8'sd3, "abc", fraction);
    $display("%s", text);
  end
endmodule
