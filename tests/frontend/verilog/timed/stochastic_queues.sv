`timescale 1ns / 100ps
module top;
  integer status, job, inform, value, seed = 5, full;
  initial begin
    $q_initialize(1, 1, 4, status);
    $q_initialize(2, 2, 3, status);
    $q_initialize(2, 1, 3, status); $display(status);
    $q_initialize(3, 7, 3, status); $display(status);
    $q_initialize(3, 1, 0, status); $display(status);
    $q_add(3, 0, 0, status); $display(status);
    for (int turn = 0; turn < 60; turn++) begin
      #($dist_uniform(seed, 0, 40) / 10.0);
      if ($dist_uniform(seed, 0, 1)) begin
        $q_add(1 + turn % 2, turn, -turn, status);
      end else begin
        $q_remove(1 + turn % 2, job, inform, status);
        if (status == 0) $write("%0d %0d ", job, inform);
      end
      $write("%0d", status);
      full = $q_full(1 + turn % 2, status);
      for (int code = 1; code <= 6; code++) begin
        $q_exam(1 + turn % 2, code, value, status);
        $write(" %0d", status == 0 ? value : -status);
      end
      $display(" %0d", full);
    end
  end
endmodule
