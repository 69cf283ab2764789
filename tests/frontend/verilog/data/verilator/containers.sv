module tb;
  typedef struct {byte tag; int values [$];} bag_t;
  typedef int ints_t [$];
  int q [$] = {3, 1, 4, 1, 5}, other [$], d [], fixed [3], few [$:2];
  bag_t bags [$], bag;
  int rows [][$], table_ [string][int], counts [byte] = '{default: 7};
  bit [69:0] wide [bit [69:0]], key;
  string name;
  function ints_t doubled(ints_t given);
    foreach (given[i]) given[i] *= 2;
    return given;
  endfunction
  task automatic drain(ref int source [$], output int total);
    total = 0;
    while (source.size() > 0) total += source.pop_back();
  endtask
  initial begin
    other = q;
    other[0] = 9;
    other[other.size()] = 2;
    other.insert(2, 6);
    other.delete(1);
    other.push_front(other[$] + other[$-1]);
    $display("%p %p %p %p", q, other, other[1:3], other[5:$]);
    other = {q[3:$], 8, q[0:0]};
    $display("%p %p %p %0d", other, doubled(q), q, q[17]);
    d = new[2];
    d[1] = 4;
    d[2] = 5;
    d = new[3](d);
    fixed = '{7, 8, 9};
    $display("%p %0d %b %b", d, $size(d), 4 inside {q}, 6 inside {q, d});
    drain(other, d[0]);
    $display("%p %p", d, other);
    repeat (5) few.push_back(few.size());
    $display("%p", few);

    bag.tag = 1;
    bag.values = q;
    bags.push_back(bag);
    bag.values[0] = 0;
    bags.push_back(bag);
    bags[0].values.push_back(6);
    $display("%p %b %b", bags, bags[1] == bag, bags[0] == bag);

    rows = new[3];
    foreach (rows[i]) repeat (i + 1) rows[i].push_back(i);
    foreach (rows[i, j]) $write("%0d,%0d ", i, j);
    table_["b"][2] = 1;
    table_["b"][1] = 2;
    table_["a"][5] += 3;
    $display("%p %0d", table_, table_.exists("c"));
    if (table_.last(name)) table_.delete(name);
    $display("%s %p", name, table_);
    counts[3]++;
    $display("%0d %0d %0d", counts[3], counts[4], counts.num());
    for (int i = 0; i < 70; i += 23) wide[70'd1 << i] = ~(70'd1 << i);
    if (wide.last(key)) do $display("%h %h", key, wide[key]); while (wide.prev(key));

    $display("%0d %0d %0d %0d", q.sum(), q.product(), q.xor(), q.sum(x) with (x * x.index));
    other = q.find(x) with (x > 2);
    $display("%p", other);
    other = q.find_last_index with (item == 1);
    $display("%p", other);
    other = q.find_first with (item > 9);
    $display("%p", other);
    other = q.min();
    $display("%p", other);
    other = q.max() with (-item);
    $display("%p", other);
    other = q.unique();
    $display("%p", other);
    other = q.unique_index();
    $display("%p", other);
    q.sort();
    $display("%p", q);
    q.rsort() with (item % 4);
    q.reverse();
    fixed.rsort();
    other = fixed.find_index with (item < 9);
    $display("%0d %0d %p", q[4], fixed[0], other);
  end
endmodule
