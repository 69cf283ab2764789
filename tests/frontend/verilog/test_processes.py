"""Processes that share a variable, final blocks, checked choices, and what properties remember."""

import pytest


def test_of_two_clocked_writers_the_later_wins(simulate_body):
    body = """reg [7:0] r = 0;
        always @(posedge clk) r <= 1;
        always @(posedge clk) if (t != 2) r <= 2;
        always @(posedge clk) $write("%0d", r);"""
    result = simulate_body(body, cycles=5)
    assert result.stdout == "02212"
    assert "several processes assign 'r', at top.sv:4 and top.sv:5" in result.stderr


@pytest.mark.parametrize(("expected", "status"), [(2, 0), (0, 1)])
def test_a_final_block_sees_the_last_state(simulate_body, expected, status):
    body = f"""always @(posedge clk) if (t == 1) $finish;
        final begin automatic int twice = 2 * t; $display("%0d", twice); if (t != {expected}) $fatal(1, "left"); end"""
    assert simulate_body(body, status=status).stdout == "4\n" + "FATAL: left\n" * status


def test_a_block_that_follows_a_flop_runs_from_the_start(simulate_body):
    body = 'reg [7:0] next = 0; always @* next = t + 1; always @(posedge clk) $display("%0d", next);'
    assert simulate_body(body, cycles=2).stdout == "1\n2\n"


def test_a_list_counts_what_only_a_branch_that_is_ruled_out_reads(simulate_body):
    body = "localparam USE = 0; wire one = 1; int y; always @* if (USE) y = one; else y = 7;"
    assert simulate_body(body + 'always @(posedge clk) $display("%0d", y);', cycles=1).stdout == "7\n"


def test_a_block_that_nothing_wakes_never_runs(simulate_body):
    result = simulate_body('int y; always @* y = 7; always @(posedge clk) $display("%0d", y);', cycles=1)
    assert result.stdout == "0\n"
    assert "top.sv:3: this block never runs" in result.stderr


def test_a_netlist_of_primitives_stays_logic(replay, tmp_path):
    (tmp_path / "top.v").write_text("""
        primitive dff(output reg q = 0, input d, clk);
          table 0 r : ? : 0; 1 r : ? : 1; ? f : ? : -; * ? : ? : -; endtable
        endprimitive
        module top(input clk, output [2:0] count);
          dff (count[0], !count[0], clk), (count[1], !count[1], !count[0]), (count[2], count[2] ^ &count[1:0], clk);
        endmodule""")
    replay("run", "top.v", "--clock", "clk", "--cycles", 6, "--backend", "interp", "-o", "run.ckpt")
    assert replay.show("run.ckpt", 5, "count") == {"count": 5}
    assert "$machine" in replay("show", "run.ckpt", "--at", 5, "$machine[0]", status=2).stderr


def test_a_final_block_waits_for_finish(simulate_body):
    assert simulate_body('final $display("over");').stdout == ""


def test_a_final_block_can_do_what_only_the_machine_does(simulate_body):
    result = simulate_body('initial #22 $finish;\nfinal $display("%f", t / 4.0);')
    assert result.stdout == "0.500000\n"


@pytest.mark.parametrize(
    ("choice", "warning"),
    [
        ("unique case (t) 0, 1, 3: y <= 0; endcase", "cycle 2: no arm of this `unique case`"),
        ("priority case (t) 0, 2, 3: y <= 0; endcase", "cycle 1: no arm of this `priority case`"),
        ("unique0 casez (t[1:0]) 2'b1?: y <= 0; 2'b?1: y <= 1; endcase", "cycle 3: more than one arm"),
        ("unique if (t < 2) y <= 0; else if (t > 0) y <= 1;", "cycle 1: more than one arm of this `unique if`"),
        ("unique case (t[0]) 0: y <= 0; 1: y <= 1; endcase", None),
        ("unique0 case (t) 0: y <= 0; endcase", None),
    ],
)
def test_a_violated_choice_is_reported(simulate_body, choice, warning):
    printed = simulate_body(f"reg y; always @(posedge clk) {choice}", cycles=4).stderr
    assert printed.count("warning") == (warning is not None)
    assert warning is None or f"top.sv:3: {warning}" in printed


def test_disable_iff_is_not_sampled(simulate_body):
    """IEEE 1800, 16.12. Both conditions come from flops that change with the edge at which the property is false."""
    body = """logic late = 0, early = 1;
        always @(posedge clk) begin late <= t == 6; early <= t < 2; end
        assert property (@(posedge clk) disable iff (early) t != 2) else $display("fails");
        assert property (@(posedge clk) disable iff (late) t != 6);"""
    assert simulate_body(body, cycles=10).stdout == "fails\n"


def test_the_past_starts_from_the_initial_value(simulate_body):
    """IEEE 1800, 16.5.1."""
    body = """logic idle = 1; logic [3:0] n = 5; always @(posedge clk) n <= n + 1;
        always @(posedge clk) $display("%0d %b", $past(n), $rose(idle));
        assert property (@(posedge clk) $stable(idle));"""
    assert simulate_body(body, cycles=3).stdout == "5 0\n5 0\n6 0\n"


def test_the_past_of_a_memory_starts_from_its_initial_entry(simulate_body):
    body = """logic [7:0] mem[4] = '{1, 2, 3, 4}; logic [39:0] wide[2] = '{5, 40'h1200000034}; logic [1:0] at = 2;
        always @(posedge clk) begin
            $display("%0d %0d %h", $past(mem[1]), $past(mem[at]), $past(wide[at[1]]));
            mem[at] <= 9; wide[at[0]] <= 0; at <= at + 1;
        end"""
    assert simulate_body(body, cycles=2).stdout == "2 3 1200000034\n" * 2


def test_a_fork_keeps_each_past_with_its_expression(replay, simulate_body, tmp_path):
    body = "reg [7:0] b = 100, x = 0, y = 0; always @(posedge clk) begin b <= b + 1; ADDED y <= $past(b); end"
    simulate_body(body.replace("ADDED", ""), "-o", "first.ckpt", cycles=10)
    simulate_body(body.replace("ADDED", "x <= $past(t);"), cycles=1)
    replay("fork", "first.ckpt", "-o", "second.ckpt", "--design", "top.sv", "--top", "top", "--clock", "clk")
    replay("resume", "second.ckpt", "--cycles", 11, "--backend", "interp")
    assert replay.show("second.ckpt", 11, "x", "y") == {"x": 0, "y": 109}


def test_the_index_of_an_inout_argument_is_evaluated_once(simulate_body):
    body = """byte a[3] = '{5, 6, 7}; int i = 0; task automatic negate(inout int x); x = -x; endtask
        always @(posedge clk) begin negate(a[i++]); $display("%0d %0d %0d %0d", a[0], a[1], a[2], i); end"""
    assert simulate_body(body, cycles=2).stdout == "-5 6 7 1\n-5 -6 7 2\n"


@pytest.mark.parametrize(
    ("edge", "test", "printed"), [("posedge", "reset", "012"), ("negedge", "!reset", "777")], ids=["inactive", "active"]
)
def test_an_initial_block_may_test_an_asynchronous_reset(simulate, edge, test, printed):
    """Chisel writes this for each such register. The input stays at 0."""
    source = f"""module top(input clk, reset); reg [3:0] r;
      always @(posedge clk or {edge} reset) if ({test}) r <= 7; else r <= r + 1;
      initial if ({test}) r = 7;
      always @(posedge clk) $write("%0d", r);
    endmodule"""
    assert simulate(source, cycles=3).stdout == printed


@pytest.mark.parametrize(
    ("count", "printed"), [("int'(t[1:0])", "01230"), ("t[0] ? 5 : 2", "25252"), ("t & 1", "01010")]
)
def test_a_loop_is_bounded_by_the_range_of_its_count(simulate_body, count, printed):
    body = f"""int n, a, b; always @(posedge clk) begin
        n = {count}; a = 0; b = 0; repeat (n) a++; for (int i = 0; i < n; i++) b++;
        $write("%0d", a == b ? a : 9); end"""
    assert simulate_body(body, cycles=5).stdout == printed


@pytest.mark.parametrize("ending", ["always @(posedge clk) if (t == 2) $finish;", "initial #22 $finish;"])
def test_finish_in_a_final_block_ends_them_all(simulate_body, ending):
    body = 'final $display("a"); final begin $display("b"); $finish; $display("c"); end final $display("d");'
    assert simulate_body(ending + body).stdout == "a\nb\n"


def test_a_null_virtual_interface_fails_at_its_line(simulate_body):
    body = "interface bus; int x; endinterface bus b(); virtual bus v = b;\ninitial begin #1 v = null; v.x = 1; end"
    assert "a null virtual interface at top.sv:4" in simulate_body(body, status=1).stderr.replace(" in top", "")
