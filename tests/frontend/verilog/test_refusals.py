"""What cannot be simulated faithfully gets one message, with the file, the line and a way forward."""

import pytest

TIMING = (
    "delays and waits cannot be simulated; drive clocks and resets from sim.toml, and count cycles in a clocked block"
)
REAL = "real numbers can be used only in constants; use fixed-point integers"
DYNAMIC = "strings, queues and dynamic arrays cannot be simulated; use a vector or a fixed array"

# The cause is on the second line of each.
REFUSALS = {
    "delay": ("reg a;\ninitial #10 a = 1;", TIMING),
    "clock generator": ("reg a;\nalways #5 a = !a;", TIMING),
    "event in an initial block": ("reg a;\ninitial @(posedge clk) a = 1;", TIMING),
    "delay in a task": ("always @(posedge clk) pause;\ntask pause; #1; endtask", TIMING),
    "static variable": (
        "int a; always @(posedge clk) a <= next();\nfunction int next(); static int n = 0; n++; return n; endfunction",
        "a function cannot keep a value from one call to the next; declare the variable `automatic`, or keep the "
        "value in the module",
    ),
    "wait": ("\ninitial wait (t == 3) $finish;", TIMING),
    "fork": ("\ninitial fork $display; join", "fork cannot be simulated; use one clocked block for each thread"),
    "class": (
        "class packet; int x; endclass packet p;\ninitial p = new;",
        "classes cannot be simulated; write the testbench as a clocked module, or replay its VCD",
    ),
    "DPI": (
        'import "DPI-C" function int next(); int a;\nalways @(posedge clk) a <= next();',
        "DPI cannot be simulated; write the function in SystemVerilog",
    ),
    "real": ("real r;\nalways @(posedge clk) r <= r + 0.5;", REAL),
    "real factor": ("\nwire [7:0] a = t * 1.5;", REAL),
    "queue": ("int q[$];\nalways @(posedge clk) q.push_back(1);", DYNAMIC),
    "string": ('string s;\nalways @(posedge clk) s <= "a";', DYNAMIC),
    "force": (
        "wire a = t[0];\nalways @(posedge clk) force a = 1;",
        "force, release and procedural assign cannot be simulated; use a multiplexer, or --inject to flip a bit",
    ),
    "random": (
        "int a;\nalways @(posedge clk) a <= $urandom;",
        '$urandom cannot be replayed; add an input and set it to "random" in sim.toml',
    ),
    "file": (
        'int f;\nalways @(posedge clk) $fdisplay(f, "a");',
        "files cannot be written; print with $display, and read the text with `replay log`",
    ),
    "two clocks": (
        "reg a;\nalways @(posedge clk or posedge t[3]) a <= !a;",
        "this process has two clocks; give it one, and test each asynchronous control with `if`",
    ),
    "two edges": (
        "reg a;\nalways @(posedge clk or negedge clk) a <= !a;",
        "this process runs on both edges of a signal; give each edge a process and variables of its own",
    ),
    "variable with two clocks": (
        "reg a; always @(posedge clk) a <= 1;\nalways @(negedge clk) a <= 0;",
        "processes with different events assign 'a'; assign it in one",
    ),
    "variable with two drivers": (
        "\nreg a; always @* a = t[0]; always @* a = t[1]; wire b = a;",
        "several processes drive 'a'; assign it in one",
    ),
    "unbounded loop": (
        "int n, a; always @(posedge clk) begin n <= n + 1;\nfor (int i = 0; i < n; i++) a <= i; end",
        "this loop has no constant bound; loop to a constant and test the condition inside",
    ),
    "net in an initial block": (
        "wire a = t[0]; reg b;\ninitial b = a;",
        "an initial block cannot read a net; do this in a clocked block, in the first cycle",
    ),
    "unbounded property": (
        "\nassert property (@(posedge clk) t[0] |-> ##[1:$] t[1]);",
        "this property cannot be simulated; use booleans, |->, |=>, ##N and [*N] on one clock, "
        "or check it in an always block",
    ),
    "missing memory file": (
        'reg [7:0] m[4];\ninitial $readmemh("absent.hex", m);',
        "there is no memory file 'absent.hex' in the current folder or beside the source",
    ),
    "checker": (
        "checker c(logic a); assert final (a); endchecker\nc u(clk);",
        "a checker cannot be simulated; make it a module",
    ),
    "syntax error": ("\nwire a = ;", "expected expression"),
    "unknown module": ("\nabsent u();", "unknown module 'absent'"),
}


@pytest.mark.parametrize(("body", "message"), REFUSALS.values(), ids=REFUSALS)
def test_refusal(simulate_body, body, message):
    assert simulate_body(body, status=2).stderr == f"error: top.sv:4: {message}\n"


def test_pulled_up_inputs_are_refused(simulate):
    source = "`unconnected_drive pull1\nmodule sub(input a); endmodule module top(input clk); sub s(); endmodule"
    assert "top.sv:2: `unconnected_drive pull1 cannot be simulated" in simulate(source, status=2).stderr


def test_code_that_cannot_run_is_not_refused(simulate_body):
    body = """parameter FILE = ""; reg [7:0] m[4];
        task unused; #10; endtask
        initial if (FILE != "") $readmemh("absent.hex", m);
        initial case (FILE) "random": m[0] = $urandom; default: m[0] = 0; endcase
        if (0) begin always #5 $display; end
        initial $display("ran");"""
    assert simulate_body(body).stdout == "ran\n"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("wire #2 a = t[0];", "this delay is ignored"),
        ("initial $dumpvars;", "waveform tasks are ignored; use `replay wave`"),
        (
            "function [7:0] f(input x); reg [7:0] s; if (x) s = 0; s++; f = s; endfunction wire [7:0] a = f(t[0]);",
            "this variable may be read before it is written, and starts afresh at each call",
        ),
        ("final $display;", "a final block never runs; print before $finish instead"),
        ("wire a = t[0]; logic b = a;", "an initial value that reads a net is ignored"),
        ("wire a; assign a = t[0]; assign a = t[1];", "'a' has several drivers"),
    ],
)
def test_nothing_is_dropped_without_a_warning(simulate_body, body, message):
    assert f"warning: top.sv:3: {message}" in simulate_body(body).stderr
