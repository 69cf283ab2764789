module tb;
  integer seed = 7, first;
  initial begin
    repeat (3) $display("%0d", $random);
    repeat (3) begin
      $write("%0d ", $random(seed));
      $write("%0d ", $urandom(seed));
      $write("%0d ", $dist_uniform(seed, -5, 50));
      $write("%0d ", $dist_normal(seed, 100, 20));
      $write("%0d ", $dist_exponential(seed, 30));
      $write("%0d ", $dist_poisson(seed, 9));
      $write("%0d ", $dist_chi_square(seed, 5));
      $write("%0d ", $dist_t(seed, 4));
      $write("%0d ", $dist_erlang(seed, 3, 40));
      $display(seed);
    end
    first = seed == 0 ? $random : 1;
    $display("%0d", $random);
  end
endmodule
