module tb;
  typedef enum {RED, GREEN} colour_t;
  typedef struct {bit [2:0] small_; string name; real weight;} item_t;
  string s = "Hello", t, none, names [2] = '{"b", "a"};
  item_t one, two;
  colour_t colour = GREEN;
  bit [23:0] bits;
  int n = 3;
  function automatic string backwards(string text);
    return text == "" ? "" : {backwards(text.substr(1, text.len() - 1)), string'(text[0])};
  endfunction
  task automatic shout(ref string text);
    text = text.toupper();
  endtask
  initial begin
    t = {s, ", ", "World"};
    $display("%s %0d %s [%8s] [%-8s] [%s]", t, t.len(), t.tolower(), s, s, none);
    $display("[%s] [%s] [%s] %0d %0d", t.substr(7, 11), t.substr(3, 2), t.substr(7, 12), t.getc(1), t[40]);
    t[0] = "J";
    t.putc(4, "y");
    t.putc(99, "!");
    $display(t, " ", backwards(t), " ", {n{s}});
    $display("%b%b%b%b%b", s < t, s >= t, s == {t.substr(0, 0), "ello"}, t != "", s.icompare("hELLO") == 0);
    t = "-12_3abc";
    $display("%0d %0d", t.atoi(), t.substr(1, 7).atohex());
    t = "1.5e2x";
    $display("%g %0d", t.atoreal(), t.atobin());
    t.itoa(-n);
    s.hextoa(255);
    $display(t, s);
    shout(s);
    $sformat(bits, "%s", s);
    t = string'(bits);
    $display("%h %s %0d", bits, t, t.len());
    case (t)
      "ff": $display("lower");
      "FF": $display("upper");
    endcase
    $display("%b %b", t inside {"a", "FF"}, colour.name() inside {names});
    one.name = "anon";
    two = one;
    two.name = {"an", two.name.substr(2, 3)};
    $display("%s %b", one.name, one == two);
    two.weight = 0.5;
    $display("%b", one == two);
    foreach (t[i]) $write("%0d:%c ", i, t[i]);
    names.sort();
    $display(names[0], names[1]);
  end
endmodule
