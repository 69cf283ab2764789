// A reference follows its element of a queue, and outlasts its removal. IEEE 1800, 7.10.3 and 13.5.2.
module references;
  int q[$] = '{5, 3, 9};
  task automatic add(ref int element);
    #2 element += 100;
    $display("%0d", element);
  endtask
  task automatic show;
    foreach (q[i]) if (q[i] != 0) $write("%0d:%0d ", i, q[i]);
    $display("of %0d", q.size());
  endtask
  initial begin
    fork add(q[1]); #1 repeat (200) q.push_back(0); join
    show();
    q = '{5, 3, 9, 7};
    fork add(q[1]); #1 q.insert(1, 4); join
    show();
    fork add(q[0]); #1 q.sort(); join
    show();
    fork add(q[3]); #1 q.delete(2); join
    show();
    fork add(q[0]); #1 void'(q.pop_front()); join
    show();
    fork add(q[0]); #1 q.reverse(); join
    show();
    q[1] <= 1;
    q[2] <= #1 2;
    q.push_front(8);
    repeat (50) q.push_back(0);
    #2 show();
  end
endmodule
