// Follows the attempts of those concurrent assertions that logic cannot. The machine runs it, as it does a testbench.
//
// A property is a graph of nodes, which properties.cpp builds. What an attempt has yet to see is a term, and each clock
// rewrites that into the next one (its derivative), until it is a verdict. Terms are interned, so attempts in the same
// state have the same number, and a check keeps only a count for each. For `a |-> ##[1:$] b`, every attempt that has
// seen `a` has the same term, and all of them together cost as much as one.
//
// A sequence under way is a set of threads. Each has its local variables, and a stack of what follows its match.
package replay_properties;
  typedef enum bit [7:0] {
    // Nodes of sequences. `a` and `b` are nodes, unless they are said to be callbacks.
    BOOLEAN,     // The callback a, or else true, at a tick of the clock that the callback b tests, or else of any.
    CONCAT,      // a ##1 b
    FUSE,        // a ##0 b
    EITHER,      // a or b
    REPEAT,      // a[*low:high]. A high of 0 is $.
    ACTION,      // a, and then the callback b.
    INTERSECT,   // Of a and b, or with `flag` their `and`. The callback `low` joins their local variables.
    FIRST_MATCH,
    INITIALIZE,  // The callback b, and then the sequence or property a.
    // Nodes of properties. `flag` makes one strong.
    SEQUENCE,
    EVERY_MATCH, // As `cover sequence`.
    IMPLY,       // a |-> b
    NOT,
    ALL,
    ANY,
    ABORT,       // a, unless the callback b is true. `flag` is the verdict then.
    // Only terms.
    VERDICT,
    START,       // The node begins at the next tick, with the stack a and the variables b.
    MATCHED,     // A thread that ends at this tick, with the variables b,
    ENDED,       // or that did so earlier.
    LIST,        // Of a, and then the list b, in descending order.
    VARIABLE     // Word number `node` of the local variables, and the rest of them in b.
  } kind_t;

  typedef struct packed {
    kind_t kind;
    bit flag, admits_empty;
    int a, b;
    int unsigned low, high;
  } node_t;

  // `a`, `b` and `c` are earlier terms.
  typedef struct packed {
    kind_t kind;
    bit [23:0] node;
    int unsigned number;
    int a, b, c;
  } term_t;

  // The first terms are the verdicts. The very first is also an empty list.
  localparam int FAILED = 0, PASSED = 1, VACUOUS = 2, VERDICTS = 4;

  node_t nodes[$];
  term_t terms[$];
  int numbers[term_t];
  int terms_kept;
  int checks;
  longint attempts[int][int]; // By check and term.
  int matches_seen;

  // Stands for the tests and match items of the module. It gives a truth, or the new local variables.
  function automatic int callback(int number, int variables, int others);
    return 0;
  endfunction

  function automatic int make(kind_t kind, int node, int unsigned number, int a, int b, int c);
    term_t term = {kind, node[23:0], number, a, b, c};
    if (numbers.exists(term)) return numbers[term];
    terms.push_back(term);
    numbers[term] = terms.size() - 1;
    return terms.size() - 1;
  endfunction

  function automatic void define(node_t node);
    nodes.push_back(node);
    while (terms.size() < VERDICTS) void'(make(VERDICT, 0, terms.size(), 0, 0, 0));
  endfunction

  function automatic int add(int list, int item);
    term_t head = terms[list];
    if (list == 0 || item > head.a) return make(LIST, 0, 0, item, list, 0);
    return item == head.a ? list : make(LIST, 0, 0, head.a, add(head.b, item), 0);
  endfunction

  function automatic int get_word(int variables, int index);
    while (variables != 0 && terms[variables].node != index) variables = terms[variables].b;
    return terms[variables].number;
  endfunction

  function automatic int set_word(int variables, int index, int word);
    term_t head = terms[variables];
    if (variables != 0 && head.node > index)
      return make(VARIABLE, head.node, head.number, 0, set_word(head.b, index, word), 0);
    return make(VARIABLE, index, word, 0, variables != 0 && head.node == index ? head.b : variables, 0);
  endfunction

  // Sequences. Each function adds to `threads` what comes of this tick, and gives the new set.

  function automatic int enter(int threads, int index, int stack, int variables);
    node_t node = nodes[index];
    case (node.kind)
      BOOLEAN: begin
        if (node.b != 0 && callback(node.b, 0, 0) == 0) return add(threads, make(START, index, 0, stack, variables, 0));
        if (node.a != 0 && callback(node.a, variables, 0) == 0) return threads;
        return leave(threads, stack, variables);
      end
      EITHER: return enter(enter(threads, node.a, stack, variables), node.b, stack, variables);
      INITIALIZE: return enter(threads, node.a, stack, callback(node.b, variables, 0));
      FIRST_MATCH: return first_matched(threads, index, stack, enter(0, node.a, 0, variables));
      INTERSECT: return pair(threads, index, stack, side(node.flag, node.a, variables), side(node.flag, node.b, variables));
      default: begin
        threads = enter(threads, node.a, make(node.kind, index, 1, stack, 0, 0), variables);
        return node.kind == CONCAT && nodes[node.a].admits_empty ? enter(threads, node.b, stack, variables) : threads;
      end
    endcase
  endfunction

  // What is on top of the stack has matched.
  function automatic int leave(int threads, int stack, int variables);
    term_t top = terms[stack];
    node_t node = nodes[top.node];
    if (stack == 0) return add(threads, make(MATCHED, 0, 0, 0, variables, 0));
    case (node.kind)
      FUSE: return enter(threads, node.b, top.a, variables);
      ACTION: return leave(threads, top.a, callback(node.b, variables, 0));
      CONCAT: begin
        threads = add(threads, make(START, node.b, 0, top.a, variables, 0));
        return nodes[node.b].admits_empty ? leave(threads, top.a, variables) : threads;
      end
      default: begin
        // With no limit, turns past the least are all alike.
        if (node.high == 0 ? top.number < node.low : top.number < node.high)
          stack = make(REPEAT, top.node, top.number + 1, top.a, 0, 0);
        if (top.number != node.high) threads = add(threads, make(START, node.a, 0, stack, variables, 0));
        return top.number >= node.low ? leave(threads, top.a, variables) : threads;
      end
    endcase
  endfunction

  function automatic int step(int list);
    int threads = 0;
    for (; list != 0; list = terms[list].b) begin
      term_t term = terms[terms[list].a];
      case (term.kind)
        START: threads = enter(threads, term.node, term.a, term.b);
        FIRST_MATCH: threads = first_matched(threads, term.node, term.a, step(term.b));
        INTERSECT: threads = pair(threads, term.node, term.a, step(term.b), step(term.c));
        default: threads = add(threads, terms[list].a);
      endcase
    end
    return threads;
  endfunction

  // The threads for the next tick.
  function automatic int remaining(int list, bit keeps_matches);
    term_t head = terms[list];
    int rest;
    if (list == 0) return 0;
    rest = remaining(head.b, keeps_matches);
    if (terms[head.a].kind != MATCHED) return rest == head.b ? list : add(rest, head.a);
    return keeps_matches ? add(rest, make(ENDED, 0, 0, 0, terms[head.a].b, 0)) : rest;
  endfunction

  function automatic int count(int list, kind_t kind);
    count = 0;
    for (; list != 0; list = terms[list].b) if (terms[terms[list].a].kind == kind) count++;
  endfunction

  function automatic int first_matched(int threads, int index, int stack, int inner);
    if (inner != 0 && count(inner, MATCHED) == 0) return add(threads, make(FIRST_MATCH, index, 0, stack, inner, 0));
    for (; inner != 0; inner = terms[inner].b) begin
      term_t term = terms[terms[inner].a];
      if (term.kind == MATCHED) threads = leave(threads, stack, term.b);
    end
    return threads;
  endfunction

  function automatic int side(bit is_and, int index, int variables);
    return enter(is_and && nodes[index].admits_empty ? add(0, make(ENDED, 0, 0, 0, variables, 0)) : 0, index, 0, variables);
  endfunction

  function automatic int pair(int threads, int index, int stack, int left, int right);
    node_t node = nodes[index];
    bit goes_on = 0;
    for (int i = left; i != 0; i = terms[i].b) begin
      for (int j = right; j != 0; j = terms[j].b) begin
        term_t l = terms[terms[i].a], r = terms[terms[j].a];
        if (!(l.kind inside {MATCHED, ENDED} && r.kind inside {MATCHED, ENDED}))
          goes_on = 1;
        else if (l.kind == MATCHED || r.kind == MATCHED)
          threads = leave(threads, stack, node.low == 0 ? l.b : callback(node.low, l.b, r.b));
      end
    end
    left = remaining(left, node.flag);
    right = remaining(right, node.flag);
    return goes_on && left != 0 && right != 0 ? add(threads, make(INTERSECT, index, 0, stack, left, right)) : threads;
  endfunction

  // Properties. Each function gives a verdict, or the term for the next tick.

  function automatic int negate(int term);
    if (term < VERDICTS) return term ^ PASSED;
    return terms[term].kind == NOT ? terms[term].a : make(NOT, 0, 0, term, 0, 0);
  endfunction

  // The verdict that does not decide it stays among the members, so that the outcome is not vacuous.
  function automatic int combine(kind_t kind, int x, int y);
    int neutral = kind == ALL ? PASSED : FAILED, members;
    if (x == (neutral ^ PASSED) || y == (neutral | VACUOUS) || x == y) return x;
    if (y == (neutral ^ PASSED) || x == (neutral | VACUOUS)) return y;
    if (x < VERDICTS && x != neutral) return y == neutral ? x ^ VACUOUS : x;
    if (y < VERDICTS && y != neutral) return x == neutral ? y ^ VACUOUS : y;
    members = terms[x].kind == kind ? terms[x].a : add(0, x);
    if (terms[y].kind != kind) return make(kind, 0, 0, add(members, y), 0, 0);
    for (int list = terms[y].a; list != 0; list = terms[list].b) members = add(members, terms[list].a);
    return make(kind, 0, 0, members, 0, 0);
  endfunction

  // For a node whose first operand is a sequence, which now has these threads.
  function automatic int judge(int index, int threads);
    node_t node = nodes[index];
    int rest, result;
    if (node.kind == SEQUENCE && count(threads, MATCHED) != 0) return PASSED;
    if (node.kind == EVERY_MATCH) matches_seen += count(threads, MATCHED);
    rest = remaining(threads, 0);
    result = rest != 0 ? make(node.kind, index, 0, rest, 0, 0) : node.kind == IMPLY ? PASSED | VACUOUS : FAILED;
    for (; node.kind == IMPLY && threads != 0; threads = terms[threads].b) begin
      term_t term = terms[terms[threads].a];
      if (term.kind == MATCHED) result = combine(ALL, result, start(node.b, term.b));
    end
    return result;
  endfunction

  function automatic int abortable(int index, int term);
    return term < VERDICTS ? term : make(ABORT, index, 0, term, 0, 0);
  endfunction

  function automatic int start(int index, int variables);
    node_t node = nodes[index];
    case (node.kind)
      INITIALIZE: return start(node.a, callback(node.b, variables, 0));
      NOT: return negate(start(node.a, variables));
      ALL, ANY: return combine(node.kind, start(node.a, variables), start(node.b, variables));
      ABORT: return callback(node.b, 0, 0) != 0 ? node.flag | VACUOUS : abortable(index, start(node.a, variables));
      default: return judge(index, enter(0, node.a, 0, variables));
    endcase
  endfunction

  function automatic int advance(int number);
    term_t term = terms[number];
    case (term.kind)
      VERDICT: return number;
      START: return start(term.node, term.b);
      NOT: return negate(advance(term.a));
      ABORT: begin
        if (callback(nodes[term.node].b, 0, 0) != 0) return nodes[term.node].flag | VACUOUS;
        return abortable(term.node, advance(term.a));
      end
      ALL, ANY: begin
        advance = term.kind == ALL ? PASSED | VACUOUS : FAILED | VACUOUS;
        for (int list = term.a; list != 0; list = terms[list].b)
          advance = combine(term.kind, advance, advance(terms[list].a));
      end
      default: return judge(term.node, step(term.a));
    endcase
  endfunction

  // Its verdict if no clock ever comes again.
  function automatic bit holds_at_end(int number);
    term_t term = terms[number];
    case (term.kind)
      VERDICT: return number[0];
      NOT: return !holds_at_end(term.a);
      ABORT: return holds_at_end(term.a);
      ALL, ANY: begin
        for (int list = term.a; list != 0; list = terms[list].b)
          if (holds_at_end(terms[list].a) == (term.kind == ANY)) return term.kind == ANY;
        return term.kind == ALL;
      end
      default: return term.kind == START || !nodes[term.node].flag;
    endcase
  endfunction

  // Keeps the terms that attempts need, in their order, so that lists stay sorted.
  function automatic void collect();
    term_t old_terms[$] = terms;
    longint old_attempts[int][int] = attempts;
    int moved[] = new[terms.size()];
    foreach (old_attempts[check, term]) moved[term] = 1;
    for (int i = old_terms.size() - 1; i >= VERDICTS; i--) begin
      if (moved[i] == 0) continue;
      moved[old_terms[i].a] = 1;
      moved[old_terms[i].b] = 1;
      moved[old_terms[i].c] = 1;
    end
    terms.delete();
    numbers.delete();
    attempts.delete();
    foreach (old_terms[i]) begin
      term_t term = old_terms[i];
      if (i < VERDICTS) moved[i] = make(VERDICT, 0, i, 0, 0, 0);
      else if (moved[i] != 0) moved[i] = make(term.kind, term.node, term.number, moved[term.a], moved[term.b], moved[term.c]);
    end
    foreach (old_attempts[check, term]) attempts[check][moved[term]] = old_attempts[check][term];
    terms_kept = terms.size();
  endfunction

  // A check is one instance of an assertion.

  function automatic int open_check();
    return ++checks;
  endfunction

  function automatic void drop_attempts(int check);
    attempts.delete(check);
  endfunction

  function automatic void add_attempts(int check, int term, longint more);
    if (attempts.exists(check) && attempts[check].exists(term)) more += attempts[check][term];
    attempts[check][term] = more;
  endfunction

  // Starts `fresh` attempts of the node `root`, and advances all. It gives whether any are left.
  function automatic bit tick(int check, int root, int variables, int fresh, output longint passed, failed,
                              vacuous);
    longint earlier[int];
    if (attempts.exists(check)) earlier = attempts[check];
    attempts.delete(check);
    if (fresh != 0) earlier[make(START, root, 0, 0, variables, 0)] = fresh;
    foreach (earlier[term]) begin
      int next;
      matches_seen = 0;
      next = advance(term);
      passed += earlier[term] * (matches_seen + (next == PASSED));
      if (next >= VERDICTS) add_attempts(check, next, earlier[term]);
      else if (!next[0]) failed += earlier[term];
      else if (next != PASSED) vacuous += earlier[term];
    end
    if (terms.size() > 2 * terms_kept + 256) collect();
    return attempts.exists(check);
  endfunction

  function automatic longint unmet_at_end(int check);
    longint left[int];
    if (attempts.exists(check)) left = attempts[check];
    unmet_at_end = 0;
    foreach (left[term]) if (!holds_at_end(term)) unmet_at_end += left[term];
  endfunction
endpackage
