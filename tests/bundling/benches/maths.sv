// The bits of every real function, for arguments of all sizes that differ between instances.
module tb;
  real special[10] = '{0.0, -0.0, 1.0, -1.0, 0.5, 2.5, 709.9, -745.1, 1.7e308, 2.3e-308};
  integer seed;

  function automatic real any_real();
    case ($urandom_range(5))
      0: return $bitstoreal({$urandom, $urandom});
      1: return $bitstoreal({12'(0), 20'($urandom), $urandom});
      2: return special[$urandom_range(9)];
      3: return $signed($urandom) / 2147483648.0;
      default: return $bitstoreal({1'($urandom), 11'(1013 + $urandom_range(22)), 20'($urandom), $urandom});
    endcase
  endfunction

  function automatic void show(string name, real value);
    $write(" %s %h", name, $realtobits(value));
  endfunction

  initial begin
    seed = $urandom;
    repeat (200) begin
      real x, y;
      #10 x = any_real();
      y = any_real();
      show("x", x); show("y", y);
      show("+", x + y); show("-", x - y); show("*", x * y); show("/", x / y); show("*+", x * y + x); show("**", x ** y);
      show("ln", $ln(x)); show("log10", $log10(x)); show("exp", $exp(x)); show("sqrt", $sqrt(x));
      show("floor", $floor(x)); show("ceil", $ceil(x));
      show("sin", $sin(x)); show("cos", $cos(x)); show("tan", $tan(x));
      show("asin", $asin(x)); show("acos", $acos(x)); show("atan", $atan(x));
      show("sinh", $sinh(x)); show("cosh", $cosh(x)); show("tanh", $tanh(x));
      show("asinh", $asinh(x)); show("acosh", $acosh(x)); show("atanh", $atanh(x));
      show("pow", $pow(x, y)); show("atan2", $atan2(x, y)); show("hypot", $hypot(x, y));
      show("short", shortreal'(x)); show("wide", real'({$urandom, $urandom, $urandom}));
      $write(" %0d %0d %h %e %.17g %.3f", $rtoi(x), longint'(x), $shortrealtobits(x), x, x, y);
      $write(" %0d %0d", $dist_uniform(seed, -1000, 1000), $dist_normal(seed, 0, 1_000_000));
      $write(" %0d %0d", $dist_exponential(seed, 1_000_000), $dist_poisson(seed, 20));
      $display(" %0d %0d %0d", $dist_chi_square(seed, 9), $dist_t(seed, 3), $dist_erlang(seed, 3, 1_000_000));
    end
    $finish(0);
  end
endmodule
