module tb;
  real a = 1.5, b, list [0:2];
  shortreal single;
  reg [99:0] wide;
  reg signed [99:0] negative;
  integer i;
  function real running_sum(input real more);
    real sum;
    sum = sum + more;
    return sum;
  endfunction
  task halve(inout real x, output integer rounded);
    x = x / 2;
    rounded = x;
  endtask
  initial begin
    b = -a * 3;
    a++;
    a *= 1.1;
    $display("%f %e %g %0.2f|%8.3f|%-8.1f|%08.2f|", a, b, a / b, b, a, a, b);
    $display("%b%b%b%b%b%b %b", a < b, a <= a, a > b, b >= a, a == b, a != b, !a);
    for (i = -5; i <= 5; i = i + 2) begin
      b = i / 2.0;
      $write("%0d/%0d ", integer'(b), $rtoi(b));
    end
    $display;
    wide = 100'h4_0000_0000_0000_2000_0000_0001;
    a = wide;
    negative = -wide;
    b = negative;
    $display("%h %h", $realtobits(a), $realtobits(b));
    wide = a;
    negative = b / 3;
    $display("%h %0d", wide, negative);
    a = 2;
    $display("%.12f %.12f %.12f %.12f", $sqrt(a), $ln(a), $exp(a), a ** 0.5 ** a);
    $display("%.12f %.12f %.12f %.12f", $sin(a), $atan2(a, 3), $hypot(a, 1), $floor(-a / 3) + $ceil(a / 3));
    for (i = 0; i < 3; i++) list[i] = running_sum(0.25);
    $display("%g %g %g", list[0], list[1], list[2]);
    a = 7;
    halve(a, i);
    $display("%g %0d %f", a, i, i);
    b = 0;
    $display("%f %f %0d", a / b, -a / b, -b ? 1 : 0);
    case (a)
      3.5: $display("three and a half");
      default: $display("other");
    endcase
  end
endmodule
