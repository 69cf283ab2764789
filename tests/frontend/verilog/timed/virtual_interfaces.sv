interface counter_if;
  int count = 0;
endinterface

interface bus_if #(WIDTH = 8) (input logic clk);
  logic [WIDTH-1:0] data;
  logic valid = 0;
  int history[$];
  event done;
  counter_if counter();
  clocking cb @(posedge clk);
    input valid;
    output data;
  endclocking
  modport master(output data, input clk);

  function automatic int plus(int amount = WIDTH);
    return int'(data) + amount;
  endfunction
  task automatic pulse(output time ended);
    valid = 1;
    @(negedge clk) valid = 0;
    ended = $time;
  endtask
endinterface

package drivers;
  task automatic send(virtual bus_if.master port, logic [7:0] value);
    @(posedge port.clk) port.data <= value;
  endtask
endpackage

// Two instances of one module name different interfaces.
module agent (input logic clk);
  bus_if own(clk);
  virtual bus_if mine = own;
  initial #1 mine.data = 1;
endmodule

module top;
  logic clk = 0;
  always #5 clk = !clk;
  bus_if a(clk), b(clk), wired(clk), row[2](clk);
  bus_if #(4) narrow(clk);
  agent first(clk), second(clk);
  virtual bus_if current, all[$], pair[2], watched = wired;
  virtual bus_if #(4) small_one = narrow;
  virtual counter_if inner;
  time ended;

  function automatic virtual bus_if other(virtual bus_if given);
    if (given == a) return b;
    return a;
  endfunction

  // No virtual interface that is written through ever stands for this one.
  assign wired.data = 77;
  wire [7:0] followed = watched.data;

  initial begin
    $display("%0d %0d", current == null, current != null && current.valid);
    b.data = 0;
    current = a;
    current.data = 3;
    current.data[7] = 1;
    current = other(current);
    current.data += 5;
    current.data++;
    small_one.data = '1;
    $display("%0d %0d %0d %0d %0d", a.data, b.data, narrow.data, current.plus(1), current.plus());

    pair = row;
    all.push_back(a);
    all.push_back(pair[1]);
    foreach (all[i]) all[i].history.push_back(i + 20);
    $display("%0d %0d %0d", a.history[0], row[1].history[0], row[0].history.size());

    inner = current.counter;
    inner.count = 4;
    current.counter.count++;
    $display("%0d %0d", a.counter.count, b.counter.count);

    fork
      drivers::send(a, 11);
      drivers::send(row[0], 12);
    join
    #1 $display("%0d %0d %0d", a.data, row[0].data, $time);

    fork
      current.pulse(ended);
      @(negedge current.valid) -> current.done;
      @(b.done) $display("done at %0d", $time);
    join
    $display("%0d", ended);

    b.valid = 1;
    @(current.cb) current.cb.data <= 42;
    #1 $display("%0d %0d %0d", b.data, current.cb.valid, $time);
    $display("%0d %0d %0d", first.own.data, second.own.data, followed);
    $finish;
  end
endmodule
