module top;
  integer turns = 0;
  task automatic pair(input integer base, output integer sum);
    integer first, second;
    fork
      #(base) first = base;
      #(2 * base) second = 10 * base;
    join
    sum = first + second;
  endtask
  task shared(input integer pause);
    #pause $display("%0t shared %0d", $time, pause);
  endtask
  task sleeper;
    begin
      #100 $display("%0t overslept", $time);
    end
  endtask
  task stop_outer;
    disable outer;
  endtask
  integer x, y;
  initial begin
    fork
      pair(3, x);
      pair(4, y);
    join
    $display("%0t %0d %0d", $time, x, y);
    fork
      shared(5);
      #1 shared(9);
    join
    fork : race
      #7 begin $display("%0t winner", $time); disable race; end
      forever #2 turns = turns + 1;
    join
    #10 $display("%0t turns %0d", $time, turns);
    fork
      sleeper;
      #1 sleeper;
      #5 disable sleeper;
    join
    $display("%0t awake", $time);
    begin : outer
      #1 stop_outer;
      $display("not reached");
    end
    fork
      #3 $display("%0t quick", $time);
      #8 $display("%0t slow", $time);
    join_any
    $display("%0t any", $time);
    wait fork;
    fork
      #3 $display("not reached");
    join_none
    #1 disable fork;
    fork : orphans
      fork #2 $display("not reached"); join_none
    join_none
    #1 disable orphans;
    #4 disable ticker;
    #9 $finish(0);
  end
  initial begin
    begin : ticker
      #40 forever #4 $display("%0t tick", $time);
    end
    $display("%0t ticker has stopped", $time);
  end
endmodule
