"""$finish, severity tasks, assertions and cover. In each design `t` is the cycle."""

import pytest


def failing_cycle(replay, simulate_body, body):
    result = simulate_body(body, "-o", "run.ckpt", cycles=40, status=1)
    assert "top.sv:3" in result.stderr
    return replay.json("info", "run.ckpt")["cycle"] - 1


@pytest.mark.parametrize(
    ("statement", "text", "reason"),
    [
        ("$stop;", "", "$stop"),
        ("$fatal;", "", "$fatal"),
        ('$fatal(1, "t is %0d", t);', "FATAL: t is 3\n", "$fatal"),
        ('$error("t is %0d", t);', "ERROR: t is 3\n", "$error"),
        ("assert (t[2]);", "", "assertion"),
        ('big: assert (t[2]) else $error("%m");', "ERROR: top.big\n", "assertion big"),
    ],
)
def test_failure_says_what_and_where(simulate_body, statement, text, reason):
    result = simulate_body(f"always @(posedge clk) if (t == 3) {statement}", status=1)
    assert result.stdout == text
    assert reason in result.stderr
    assert "top.sv:3" in result.stderr


@pytest.mark.parametrize(
    ("body", "cycles"),
    [
        ("always_comb assert (t != 5);", 5),  # It comes true in the last cycle.
        ("reg [7:0] late = 0; always @(negedge clk) late <= t; always_comb assert (t != 5 || late == 5);", 9),
    ],
)
def test_combinational_assertion_sees_every_settled_state(simulate_body, body, cycles):
    assert "failed at cycle 4" in simulate_body(body, cycles=cycles, status=1).stderr


def test_combinational_display_prints_each_change_at_its_time(simulate_body):
    body = 'always @* $display("%0d at %0d", t[7:1], $time); always @* if (t == 5) $finish;'
    assert simulate_body(body).stdout == "0 at 0\n1 at 15\n2 at 35\n"


def test_initial_block_ends_the_run_before_any_edge(simulate_body):
    body = 'initial begin $display("first"); $finish; end always @(posedge clk) $display("never");'
    assert simulate_body(body).stdout == "first\n"


def test_milder_tasks_do_not_fail(simulate_body):
    body = """always @(posedge clk) begin
        if (t == 1) $info("one");
        assert (t != 2) else $warning("two");
        if (t == 3) assert (t[0]) $display("three");
        if (t == 4) $finish;
        if (t == 5) $fatal;
    end"""
    assert simulate_body(body).stdout == "INFO: one\nWARNING: two\nthree\n"


@pytest.mark.parametrize(
    ("condition", "cycle"),
    [
        ("t != 5", 5),
        ("disable iff (t < 7) t != 5 && t != 9", 9),
        ("t[2] |-> t[3:0] != 13", 13),
        ("t[2:0] == 7 |=> t[3]", 16),
        ("disable iff (t == 16) t[2:0] == 7 |=> t[3]", 32),  # The edge of cycle 15 makes it 16.
        ("disable iff (t == 15) t[2:0] == 7 |=> t[3]", 16),
        ("t[1:0] == 1 ##1 t[2] |-> ##2 t[3]", 16),
        ("t[2] [*3] |-> !t[3]", 14),
        ("t[1:0] == 0 |-> ##[1:3] (t[1] && t < 9)", 11),
        ("not (t == 4 ##2 t == 6)", 6),
        ("$rose(t[2]) |-> !t[3]", 12),
        ("$fell(t[2]) |-> t[3]", 16),
        ("t > 4 |-> $stable(t[7:3])", 8),
        ("t > 2 |-> $past(t, 2) != 8", 10),
    ],
)
def test_property_fails_in_the_right_cycle(replay, simulate_body, condition, cycle):
    assert failing_cycle(replay, simulate_body, f"assert property (@(posedge clk) {condition});") == cycle


@pytest.mark.parametrize(
    "body",
    [
        "always_comb assert (t != 7);",  # The edge of cycle 6 makes it 7.
        "assert final (t != 7);",
        "always @(posedge clk) if (t > 4) assume property (t[1:0] != 2);",
        "assert property (p); property p; @(posedge clk) t == 5 |=> t[0]; endproperty",
        "assert property (t[1:0] != 2); default clocking @(posedge clk); endclocking default disable iff (t < 4);",
        "assert property (p(t, 5)); property p(value, n); @(posedge clk) value == n |=> value[0]; endproperty",
    ],
)
def test_assertion_forms(replay, simulate_body, body):
    assert failing_cycle(replay, simulate_body, body) == 6


def test_cover_counts_its_hits(replay, simulate_body):
    body = "odd: cover property (@(posedge clk) t[0]); always @(posedge clk) late: cover (t > 16);"
    simulate_body(body, "-o", "run.ckpt", cycles=20)
    assert sorted(replay("log", "run.ckpt", "cover").stdout.splitlines()[1:]) == ["late,top.sv:3,3", "odd,top.sv:3,10"]


def test_combinational_print_follows_changes(simulate_body):
    assert simulate_body('wire [5:0] a = t[7:2]; always @* $display("%0d", a);', cycles=10).stdout == "0\n1\n2\n"
