"""What cannot be simulated faithfully gets one message, with the file, the line and a way forward."""

import re

import pytest
from harness.program import run

# The cause is on the second line of each.
REFUSALS = {
    "class": (
        "class packet; int x; endclass packet p;\ninitial p = new;",
        "classes cannot be simulated; use structs, queues and tasks",
    ),
    "event assignment": (
        "event a, b;\ninitial a = b;",
        "an event can stand for another only as a port, an input or by its declaration",
    ),
    "exit from a module": (
        "\ninitial $exit;",
        "$exit can be simulated only in a design's one program; use $finish, or let the program's initial blocks end",
    ),
    "exit from one of two programs": (
        "program a; initial #9; endprogram a one(); b two();\nprogram b; initial $exit; endprogram",
        "$exit can be simulated only in a design's one program; use $finish, or let the program's initial blocks end",
    ),
    "C++": ('\ninitial $c("exit(0);");', "C++ in $c cannot be simulated; leave it out with `ifdef"),
    "shared charge": (
        "trireg a; wire b = t[0];\ntranif1 (a, b, clk);",
        "a trireg net cannot share its charge through this switch; use a MOS switch",
    ),
    "weak value through a delayed switch": (
        "tri1 a; wire b = t[0] ? 0 : 'z;\nnmos #1 (b, a, clk);",
        "a switch with a delay cannot pass a weak value to a net with other drivers; delay its control",
    ),
    "strength of a computed bit": (
        'wire [3:0] w = t;\ninitial $display("%v", w[t]);',
        "%v can show only bits of a net that constants select",
    ),
    "inout with a value": (
        "\nmodule pad(inout p = 1); endmodule wire w; pad u(w);",
        "only an input or an output can have a value in its declaration",
    ),
    "delayed inout": (
        "module pad(inout p); endmodule wire #1 w;\npad u(w);",
        "a net with a delay cannot join an inout port",
    ),
    "property with no clock": (
        "\nassert property (t[0]);",
        "this has no clock; name one, or declare a default clocking block",
    ),
    "variable with two drivers": (
        "\nlogic a; assign a = t[0]; always @* a = t[1]; wire b = a;",
        "the variable 'a' has a continuous driver and another, at top.sv:4 and top.sv:4; make it a net, or assign it "
        "in one place",
    ),
    "process that never waits": (
        "int a;\nalways a++;",
        "this process never waits; give it an event control, such as @*",
    ),
    "missing memory file": (
        'reg [7:0] m[4];\ninitial $readmemh("absent.hex", m);',
        "there is no memory file 'absent.hex' in the current folder or beside the source",
    ),
    "checker": (
        "checker c(logic a); assert final (a); endchecker\nalways @(posedge clk) c u(t[0]);",
        "a checker cannot be simulated within a procedure; move it out",
    ),
    "syntax error": ("\nwire a = ;", "expected expression"),
    "unknown module": ("\nabsent u();", "unknown module 'absent'"),
}


@pytest.mark.parametrize(("body", "message"), REFUSALS.values(), ids=REFUSALS)
def test_refusal(simulate_body, body, message):
    assert simulate_body(body, status=2).stderr == f"error: top.sv:4: {message}\n     4 | {body.splitlines()[1]}\n"


def error_lines(result):
    return [int(line) for line in re.findall(r"^error: top\.sv:(\d+): ", result.stderr, re.MULTILINE)]


def test_all_refusals_come_at_once(simulate_body):
    body = """event a, b; wire [1:0] v, w;
        initial a = b;
        tranif1 (v, w, clk);
        always @(posedge clk) begin if (a == b) $finish;
          b = a; end"""
    assert error_lines(simulate_body(body, status=2)) == [4, 5, 6, 7]


def test_all_errors_come_at_once(simulate_body):
    assert error_lines(simulate_body("wire a = b + 1;\nabsent u();\nwire c = t.d;", status=2)) == [3, 4, 5]


def test_errors_and_refusals_come_together(simulate_body):
    body = """wire a = b + 1;
        always @(posedge clk) begin t <= t.d;
          $system("ls"); end
        unknown_t u; always @(posedge clk) t <= t + 1;
        event e, f; initial e = f;"""
    assert error_lines(simulate_body(body, status=2)) == [3, 4, 5, 6, 7]


def test_a_crash_of_the_front_end_names_a_line(replay, tmp_path):
    """With a small stack, a deep recursion overflows it."""
    (tmp_path / "top.sv").write_text("""module top(input clk);
        function automatic int f(int n); return n > 0 ? f(n - 1) + 1 : 0; endfunction
        int a; initial a = f(1900); endmodule""")
    command = ("replay", "compile", "top.sv", "--top", "top", "--clock", "clk", "-o", "top.design")
    printed = run("prlimit", f"--stack={400 << 10}", *command, cwd=tmp_path, status=2).stderr
    assert printed.startswith("error: top.sv:2: the compiler crashed here")


def test_a_missing_nested_include_is_named(simulate_body, tmp_path):
    (tmp_path / "macros.svh").write_text('`include "absent.svh"\n')
    assert "macros.svh:1: 'absent.svh'" in simulate_body('`include "macros.svh"\n`CHECK(clk)', status=2).stderr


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
        ("specify specparam d = 1; endspecify", "the delays and checks of a specify block are ignored"),
        ("initial $dumpvars;", "$dumpvars writes nothing; record with `-o run.ckpt`"),
        (
            "function [7:0] f(input x); reg [7:0] s; if (x) s = 0; s++; f = s; endfunction wire [7:0] a = f(t[0]);",
            "combinational logic may read this variable before it assigns it",
        ),
        ("reg a; always a = t[0];", "this process never waits, so it is taken for `always @*`"),
        ("logic b = clk;", "an initial value that depends on an input of the design is ignored"),
        ("always @(posedge clk) begin int a = t; end", "'a' is static, so it gets this value once"),
        ("wire a; wire b = a;", "'a' is never driven, so it reads as 0"),
        ("reg a; wire b = a;", "'a' is never assigned, so it reads as 0"),
        ("assign typo = t[0];", "'typo' is not declared, so it is a wire of one bit"),
        ("module sub(input a); endmodule sub u();", "the input 'a' of 'u' is not connected"),
        ("wire a = t === 'x;", "this test for x can never find one"),
        ("wire a = $isunknown(t);", "this test for x can never find one"),
        ("reg a; always @(posedge clk) a <= 0; always @(posedge clk) a <= 1;", "several processes assign 'a'"),
        ("wire a; assign a = t[0]; assign a = t[1];", "'a' has several drivers"),
    ],
)
def test_nothing_is_dropped_without_a_warning(simulate_body, body, message):
    assert f"warning: top.sv:3: {message}" in simulate_body(body).stderr
