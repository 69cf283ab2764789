// The stochastic queues of IEEE 1800, 20.16. calls.cpp turns each of their system tasks into a call of `perform`.
package replay_queues;
  typedef enum int {INITIALIZE, ADD, REMOVE, FULL, EXAM} task_t;
  // The last is Icarus's.
  typedef enum int {OK, IS_FULL, UNKNOWN_ID, IS_EMPTY, UNKNOWN_TYPE, BAD_LENGTH, TAKEN_ID, NO_STATISTIC = 10} status_t;
  typedef struct {int job; int inform; longint arrival;} entry_t;
  typedef struct {
    bit is_stack;
    int limit, longest, arrivals;
    longint first_arrival, last_arrival, shortest_wait, past_waits;
    entry_t entries[$];
  } queue_t;

  queue_t queues[int];

  function automatic status_t initialize(int id, int kind, int limit);
    if (kind != 1 && kind != 2) return UNKNOWN_TYPE;
    if (limit <= 0) return BAD_LENGTH;
    if (queues.exists(id)) return TAKEN_ID;
    queues[id].is_stack = kind == 2;
    queues[id].limit = limit;
    return OK;
  endfunction

  function automatic status_t add(ref queue_t queue, input entry_t entry);
    if (queue.entries.size() == queue.limit) return IS_FULL;
    queue.entries.push_back(entry);
    if (queue.arrivals++ == 0) queue.first_arrival = entry.arrival;
    queue.last_arrival = entry.arrival;
    if (queue.entries.size() > queue.longest) queue.longest = queue.entries.size();
    return OK;
  endfunction

  function automatic status_t remove(ref queue_t queue, input longint now, inout int job, inform);
    entry_t entry;
    bit is_first = queue.arrivals == queue.entries.size();
    if (queue.entries.size() == 0) return IS_EMPTY;
    entry = queue.is_stack ? queue.entries.pop_back() : queue.entries.pop_front();
    job = entry.job;
    inform = entry.inform;
    if (is_first || now - entry.arrival < queue.shortest_wait) queue.shortest_wait = now - entry.arrival;
    queue.past_waits += now - entry.arrival;
    return OK;
  endfunction

  function automatic status_t exam(ref queue_t queue, input longint now, unit, int code, inout int value);
    longint span = queue.past_waits;
    case (code)
      1, 3: value = code == 1 ? queue.entries.size() : queue.longest;
      2: if (queue.arrivals < 2) return NO_STATISTIC;
         else span = (queue.last_arrival - queue.first_arrival) / (queue.arrivals - 1);
      4: if (queue.arrivals == queue.entries.size()) return NO_STATISTIC;
         else span = queue.shortest_wait;
      5: if (queue.entries.size() == 0) return NO_STATISTIC;
         else span = now - queue.entries[0].arrival;
      6: begin
        if (queue.arrivals == 0) return NO_STATISTIC;
        foreach (queue.entries[i]) span += now - queue.entries[i].arrival;
        span /= queue.arrivals;
      end
      default: return NO_STATISTIC;
    endcase
    if (code != 1 && code != 3) value = int'((span + unit / 2) / unit);
    return OK;
  endfunction

  // `a` and `b` are the arguments between the id and the status. $q_full gives `a`. `unit` is the caller's.
  function automatic status_t perform(task_t which, longint now, unit, int id, inout int a, b);
    if (which == INITIALIZE) return initialize(id, a, b);
    if (!queues.exists(id)) return UNKNOWN_ID;
    case (which)
      ADD: return add(queues[id], '{a, b, now});
      REMOVE: return remove(queues[id], now, a, b);
      EXAM: return exam(queues[id], now, unit, a, b);
      default: a = int'(queues[id].entries.size() == queues[id].limit);
    endcase
    return OK;
  endfunction
endpackage
