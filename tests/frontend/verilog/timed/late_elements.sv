// A `<=` that waits for an event follows its element, as one that waits for a delay does.
module top;
  int queue[$] = {10, 11, 12}, array[] = new[2];
  event go;
  task automatic after(int triggers);
    queue[2] <= repeat (triggers) @(go) 6;
  endtask
  initial begin
    queue[1] <= @(go) 5;
    after(2);
    array[1] <= @(go) 7;
    queue.push_front(9);
    repeat (2) begin
      #1 -> go;
      #1 $display("%0d %0d %0d %0d %0d", queue[0], queue[1], queue[2], queue[3], array[1]);
    end
  end
endmodule
