"""Random properties against the formal semantics of IEEE 1800, Annex F, worked out by brute force on one trace."""

import random
from functools import cache

import pytest

STARTS = 24  # Attempts start in so many clocks. The rest of the trace is for them to end in.
CLOCKS = 90
BOOLEANS = {
    "a": 0b10101010,
    "b": 0b11001100,
    "c": 0b11110000,
    "!a": 0b01010101,
    "(a||b)": 0b11101110,
    "(b||!c)": 0b11001111,
}
IMPLICATIONS = ("|->", "|=>", "#-#", "#=#")
TEMPORAL = ("until", "until_with", "nexttime", "always", "eventually")


def span(rng, least=0, unbounded=True):
    low = rng.randint(least, 2)
    return low, rng.choice([max(low, 1), low + 1, low + 2, *([None] if unbounded else [])])


def sequence(rng, depth):
    if depth == 0:
        kind = rng.choice(["boolean"] * 4 + ["->", "="])
        return kind, rng.choice(list(BOOLEANS)), span(rng, 1, False)
    kind = rng.choice(["##", "##", "##", "*", "or", "and", "intersect", "within", "throughout", "first_match"])
    left, right = sequence(rng, depth - 1), sequence(rng, rng.randrange(depth))
    if kind == "throughout":
        left = "boolean", rng.choice(["(a||b)", "(b||!c)"]), None
    if kind == "intersect":
        # Lengths that could never be equal are a compile error.
        right = "##", right, ("boolean", "(a||b)", None), (0, None)
        left = "##", left, ("boolean", "(b||!c)", None), (0, None)
    if kind == "within":
        right = "##", right, ("boolean", "c", None), (1, None)
    if kind == "##" and rng.random() < 0.3:
        # One side may match nothing.
        empty = "*", left, None, (0, 2)
        return (kind, empty, right, span(rng, 1)) if rng.random() < 0.5 else (kind, right, empty, span(rng, 1))
    return kind, left, right, span(rng, 1 if kind == "*" else 0)


def property_(rng, depth):
    if depth == 0:
        return "sequence", sequence(rng, rng.randint(0, 2))
    kind = rng.choice([*IMPLICATIONS, "not", "and", "or", "iff", "implies", "if", *TEMPORAL])
    first = sequence(rng, rng.randint(0, 2)) if kind in IMPLICATIONS else property_(rng, rng.randrange(depth))
    return kind, first, property_(rng, depth - 1), span(rng, 0, False)


def bounds(low, high):
    return f"{low}:{'$' if high is None else high}"


def sequence_text(node):
    kind = node[0]
    if kind == "boolean":
        return node[1]
    if kind in ("->", "="):
        return f"({node[1]}[{kind}{bounds(*node[2])}])"
    left = sequence_text(node[1])
    if kind == "*":
        return f"(({left})[*{bounds(*node[3])}])"
    if kind == "first_match":
        return f"first_match({left})"
    return f"({left} {f'##[{bounds(*node[3])}]' if kind == '##' else kind} {sequence_text(node[2])})"


def property_text(node):
    kind = node[0]
    if kind == "sequence":
        return sequence_text(node[1])
    right = property_text(node[2])
    if kind == "not":
        return f"(not {right})"
    if kind == "nexttime":
        return f"(nexttime [{node[3][0]}] {right})"
    if kind in ("always", "eventually"):
        return f"({kind} [{bounds(*node[3])}] {right})"
    left = sequence_text(node[1]) if kind in IMPLICATIONS else property_text(node[1])
    return f"(if (a) {left} else {right})" if kind == "if" else f"({left} {kind} {right})"


class Trace:
    def __init__(self, letters):
        self.letters = letters
        self.ends = cache(self._ends)
        self.holds = cache(self._holds)

    def test(self, boolean, at):
        return at < CLOCKS and BOOLEANS[boolean] >> self.letters[at] & 1

    def _ends(self, node, start):
        """The clocks just after the matches that begin at `start`."""
        kind = node[0]
        if kind == "boolean":
            return {start + 1} if self.test(node[1], start) else set()
        if kind in ("->", "="):
            low, high = node[2]
            counts = {
                end: sum(self.test(node[1], at) for at in range(start, end)) for end in range(start + 1, CLOCKS + 1)
            }
            return {
                end for end, n in counts.items() if low <= n <= high and (kind == "=" or self.test(node[1], end - 1))
            }
        _, first, second, (low, high) = node
        left = self.ends(first, start)
        if kind == "first_match":
            return {min(left)} if left else set()
        if kind == "*":
            found, reached = set(), {start}
            for turns in range(CLOCKS if high is None else high + 1):
                found |= reached if turns >= low else set()
                reached = {end for at in reached for end in self.ends(first, at)}
            return found
        if kind == "##":
            gaps = range(low, CLOCKS if high is None else high + 1)
            return {
                end
                for at in {middle + gap - 1 for middle in left for gap in gaps}
                if at <= CLOCKS
                for end in self.ends(second, at)
            }
        right = self.ends(second, start)
        if kind == "throughout":
            return {end for end in right if all(self.test(first[1], at) for at in range(start, end))}
        if kind == "within":
            return {
                end for end in right if any(inner <= end for at in range(start, end) for inner in self.ends(first, at))
            }
        return {"or": left | right, "intersect": left & right, "and": {max(x, y) for x in left for y in right}}[kind]

    def _holds(self, node, at):
        """Whether the trace has proved it (1) or refuted it (-1). Otherwise 0, which it may also give too readily."""
        kind = node[0]
        if at >= CLOCKS:
            return 0
        if kind == "sequence":
            return 1 if self.ends(node[1], at) else -1 if at + longest(node[1]) < CLOCKS else 0
        _, first, second, (low, high) = node
        if kind in IMPLICATIONS:
            sign = 1 if kind[0] == "|" else -1
            later = [sign * self.holds(second, end - (kind[1] == "-")) for end in self.ends(first, at)]
            return sign * min([*later, 1 if at + longest(first) < CLOCKS else 0])
        if kind in ("nexttime", "always", "eventually"):
            verdicts = [self.holds(second, at + n) for n in range(low, (low if kind == "nexttime" else high) + 1)]
            return max(verdicts) if kind == "eventually" else min(verdicts)
        p, q = self.holds(first, at), self.holds(second, at)
        if kind.startswith("until"):
            return max(min(p, q) if kind == "until_with" else q, min(p, self.holds(node, at + 1)))
        chosen = p if self.test("a", at) else q
        return {"not": -q, "and": min(p, q), "or": max(p, q), "iff": p * q, "implies": max(-p, q), "if": chosen}[kind]


def longest(node):
    kind = node[0]
    if kind in ("boolean", "->", "="):
        return 1 if kind == "boolean" else CLOCKS
    _, first, second, (_, high) = node
    if kind in ("##", "*"):
        return (
            CLOCKS
            if high is None
            else longest(first) * high
            if kind == "*"
            else longest(first) + high + longest(second)
        )
    return max(longest(first), longest(second))


@pytest.mark.parametrize("seed", range(2))
def test_attempts_fail_as_the_semantics_say(replay, tmp_path, seed):
    rng = random.Random(seed)
    trace = Trace([rng.randrange(8) for _ in range(CLOCKS)])
    properties = [property_(rng, rng.randint(0, 2)) for _ in range(40)]
    # The local variable keeps them out of logic, which reports attempts that fail together only once.
    checks = "\n".join(
        f"property p{index}; int unused; n < {STARTS} |-> {property_text(each)}; endproperty "
        f"assert property (p{index}) else $display({index});"
        for index, each in enumerate(properties)
    )
    letters = ", ".join(map(str, trace.letters))
    (tmp_path / "top.sv").write_text(f"""module top(input clk);
        int n = 0; always @(posedge clk) n <= n + 1;
        bit [2:0] letters[{CLOCKS}] = '{{{letters}}};
        wire a = letters[n][0], b = letters[n][1], c = letters[n][2];
        default clocking @(posedge clk); endclocking
        {checks}
        endmodule""")
    printed = replay("run", "top.sv", "--top", "top", "--clock", "clk", "--cycles", CLOCKS, "--backend", "interp")
    failures = list(map(int, printed.stdout.split()))
    decided = 0
    for index, each in enumerate(properties):
        verdicts = [trace.holds(each, at) for at in range(STARTS)]
        assert verdicts.count(-1) <= failures.count(index) <= STARTS - verdicts.count(1), property_text(each)
        decided += STARTS - verdicts.count(0)
    assert decided > 0.7 * STARTS * len(properties)


def test_attempts_in_the_same_state_are_kept_as_one(replay, tmp_path):
    (tmp_path / "top.sv").write_text("""module top(input clk);
        int n = 0, failures = 0; always @(posedge clk) n <= n + 1;
        assert property (@(posedge clk) 1 ##[1:$] n == 2000 |-> 0) else failures++;
        always @(negedge clk) if (n == 1500) $display(replay_properties::attempts[1].size());
        always @(negedge clk) if (n == 2001) $display(failures);
        endmodule""")
    printed = replay("run", "top.sv", "--top", "top", "--clock", "clk", "--cycles", 2005, "--backend", "interp")
    states, failures = map(int, printed.stdout.split())
    assert states <= 2
    assert failures == 2000
