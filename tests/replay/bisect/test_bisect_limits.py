"""Where bisect could wrongly agree, wrongly differ, or mislead. Each design counts the cycles in `c`."""

import pytest
from harness.program import run

HDL = ("--top", "top", "--clock", "clk")
RANDOM = '[inputs]\ns = "random"\n'


def design(body="", ports="output [7:0] out", out="c"):
    return (
        f"module top(input clk, {ports});\n  reg [7:0] c = 0;\n  always @(posedge clk) c <= c + 1;\n"
        f"  {body}\n  assign out = {out};\nendmodule\n"
    )


def at(cycle, statements):
    return f"always @(posedge clk) if (c == {cycle}) begin {statements} end "


def headline(result):
    return result.stdout.partition("\n")[0]


def chain(cause):
    return [link["name"] for link in cause["chain"]]


@pytest.fixture
def record(replay, tmp_path):
    def record_one(name, text, *flags, source=None, status=0):
        (tmp_path / f"{name}.sv").write_text(text)
        source = source or (f"{name}.sv", *HDL)
        replay("run", *source, "--cycles", 60, "--every", 16, "--backend", "interp", "-o", name, *flags, status=status)
        return name

    return record_one


@pytest.fixture
def configure(tmp_path):
    def configure_one(name, tables):
        start = f'[design]\ntop = "top"\nsources = ["{name}.sv"]\n[[clock]]\nport = "clk"\n'
        (tmp_path / f"{name}.toml").write_text(start + tables)
        return (f"{name}.toml",)

    return configure_one


@pytest.fixture
def icarus(tmp_path):
    def dump(name, bench):
        ending = 'initial begin $dumpfile("ref.vcd"); $dumpvars; #640 $finish; end'
        (tmp_path / "tb.sv").write_text(f"`timescale 1ns/1ns\nmodule tb;\n{bench}\n{ending}\nendmodule\n")
        run("iverilog", "-g2012", "-o", "tb.vvp", "tb.sv", f"{name}.sv", cwd=tmp_path)
        run("vvp", "tb.vvp", cwd=tmp_path)
        return "ref.vcd"

    return dump


def test_a_design_that_never_prints_has_an_empty_ring(replay, record):
    record("a", design()), record("b", design(at(20, '$display("bad");')))
    entry = {"cycle": 20, "text": "bad\n"}
    assert replay.json("bisect", "a", "b", status=1)["entries"] == [{"ring": "display", "a": None, "b": entry}]
    report = replay.json("bisect", "b", "a", "--ring-content", status=1)
    assert report["entries"] == [{"ring": "display", "a": entry, "b": None}]
    replay("bisect", "a", "b.sv", *HDL, "--git", status=1)
    assert headline(replay("bisect", "a", "b", "--ignore", "display")) == "no divergence"


def test_the_headline_names_a_ring_that_only_one_side_fills(replay, record, configure):
    record("a", design()), record("b", design(), source=configure("b", '[[gpio]]\nname = "leds"\nwatch = "out"\n'))
    assert "leaves out the entries of ring leds" in headline(replay("bisect", "a", "b", status=2))


@pytest.mark.parametrize(
    ("form", "a", "b", "texts"),
    [("%0d", "c + 8'd200", "$signed(c + 8'd200)", ["220\n", "-36\n"]), ("%h", "c", "{4'b0, c}", ["14\n", "014\n"])],
    ids=["sign", "width"],
)
def test_equal_bits_that_print_otherwise(replay, record, form, a, b, texts):
    record("a", design(at(20, f'$display("{form}", {a});')))
    record("b", design(at(20, f'$display("{form}", {b});')), "--instances", 2)
    report = replay.json("bisect", "a", "b", status=1)
    assert (report["observable_cycle"], [report["entries"][0][side]["text"] for side in "ab"]) == (20, texts)
    assert report["cause"]["source"] == "b.sv:4"


def test_the_same_text_from_other_statements(replay, record):
    later = at(40, '$display("{}");')
    split = at(20, '$write("%h", c); $display;')
    record("a", design(at(20, '$display("%h", c);') + later.format("same")))
    record("b", design(split + later.format("same"))), record("c", design(split + later.format("other")))
    for flags in ((), ("--ring-content",)):
        replay("bisect", "a", "b", *flags)
        assert replay.json("bisect", "a", "c", *flags, status=1)["observable_cycle"] == 40


def test_the_headline_names_instances_that_only_one_side_has(replay, record):
    record("a", design()), record("b", design(), "--instances", 6)
    assert headline(replay("bisect", "a", "b")).endswith("leaves out 5 more instances of b")


def test_too_little_is_no_verdict(replay, record, tmp_path):
    record("a", design())
    assert "nothing to compare" in replay("bisect", "a", "a", "--only", "clk", status=2).stderr
    text = replay("bisect", "a", "a", "--only", "c", "--git").stdout
    assert "no outputs or rings were compared" in text
    (tmp_path / "b.sv").write_text(design().replace(" out", " other").replace("otherput", "output"))
    assert "leaves out the outputs out, other" in headline(replay("bisect", "a", "b.sv", *HDL, "--git", status=125))


def test_a_register_that_became_a_constant(replay, record):
    record("a", design("reg [7:0] q = 0;" + at(20, "q <= 5;"))), record("b", design("wire [7:0] q = 0;"))
    report = replay.json("bisect", "a", "b", status=1)
    assert (report["cycle"], report["signals"][0]["name"]) == (21, "q")


def test_a_faster_clock_is_named_as_a_limit(replay, record):
    text = design("reg f = 0; always @(posedge other) f <= !f;", ports="input other, output [7:0] out")
    for period, count in (("2ns", 1), ("20ns", 0)):
        name = record(period, text, source=(f"{period}.sv", *HDL[:3], "clk:10ns", "--clock", f"other:{period}"))
        assert replay("bisect", name, name, "--exhaustive").stdout.count("on the faster other, is not seen") == count


def test_a_revision_that_cannot_be_set_up_alike_is_skipped(replay, record, tmp_path):
    text = design("reg [7:0] q = 0; always @(posedge clk) q <= q + 1;", out="q")
    replay("fork", record("a", text), "--at", 20, "-o", "fork")
    replay("resume", "fork", "--cycles", 60, "--backend", "interp")
    record("flipped", text, "--inject", "q[1]@30")
    (tmp_path / "b.sv").write_text(text.replace("q", "renamed"))
    assert "dropped q: 8 bits" in replay("bisect", "fork", "b.sv", *HDL, "--git", status=125).stdout
    assert "injection q[1]@30" in replay("bisect", "flipped", "b.sv", *HDL, "--git", status=125).stdout
    (tmp_path / "b.sv").write_text(text.replace("q + 1", "q + 2").replace("q", "renamed"))
    replay("bisect", "flipped", "b.sv", *HDL, "--git", status=1)
    for clock in ("clk:abc", "clk:0ns", "clk:10ns:1ns", ":10ns"):
        replay("bisect", "a", "a.sv", *HDL[:3], clock, "--git", status=128)


def test_a_registered_output_is_explained_from_the_cycle_before(replay, record):
    text = design("reg [7:0] q = 0;\n  always @(posedge clk) q <= q + 1;", out="q")
    record("a", text), record("b", text.replace("q + 1", "q + 1 + 8'(c == 10)").replace("q", "r"))
    cause = replay.json("bisect", "a", "b", status=1)["cause"]
    assert (cause["kind"], cause["source"]) == ("logic", "b.sv:5")
    assert cause["detail"] == "it is the register q in a and r in b"


def test_a_registered_output_is_followed_back_to_an_input(replay, record, configure):
    text = design("reg [7:0] q = 0; " + at(30, "q <= s;"), ports="input [7:0] s, output [7:0] out", out="q")
    runs = [record(name, text, "--seed", seed, source=configure(name, RANDOM)) for seed, name in enumerate("ab")]
    cause = replay.json("bisect", *runs, status=1)["observable_cause"]
    assert (cause["kind"], chain(cause)) == ("input", ["s", "out"])


def test_from_looks_past_the_reset(replay, record):
    text = design(
        "reg [7:0] q, unset; always @(posedge clk) q <= c == 27 ? unset : 0;" + at(99, "unset <= 1;"), out="q"
    )
    record("a", text), record("b", text, "--init", "ones")
    report = replay.json("bisect", "a", "b", status=1)
    assert report["observable_cycle"] == 0
    assert any("--from N" in note for note in report["notes"])
    report = replay.json("bisect", "a", "b", "--from", 4, status=1)
    assert (report["cycle"], report["observable_cycle"], chain(report["observable_cause"])) == (4, 28, ["unset", "out"])
    assert [one["name"] for one in report["uninitialised"]] == ["unset"]
    assert "after both runs' last cycle" in replay("bisect", "a", "b", "--from", 61, status=2).stderr


def test_fork_names_an_initial_value_that_has_no_effect(replay, record, tmp_path):
    (tmp_path / "b.sv").write_text(design().replace("c = 0", "c = 4"))
    result = replay("fork", record("a", design()), "--at", 20, "-o", "fork", "--design", "b.sv", *HDL)
    assert "kept c as it was: its new initial value has no effect" in result.stderr


def test_how_and_whether_a_side_ends_is_observable(replay, record, icarus):
    record("a", design(at(50, "$finish;"))), record("b", design(at(50, "$fatal;")), status=1), record("c", design())
    assert replay.json("bisect", "a", "b", status=1)["observable_cycle"] == 50

    bench = "reg clk = 0; always #5 clk = !clk; wire [7:0] out; top dut(clk, out);"
    replay("bisect", "a", icarus("a", bench))
    dump = icarus("c", bench)
    for name, status in (("a", "finished"), ("b", "failed")):
        report = replay.json("bisect", name, dump, "--report", f"{name}.html", status=1)
        assert (report["cycle"], report["observable_cycle"], report["status"]) == (51, 50, [status, "running"])
    replay("bisect", "a", dump, "--to", 51)


PIPE = """\
module top(input clk, input rst, input [7:0] in, output reg [7:0] out);
  reg [7:0] pipe;
  always @(posedge clk) pipe <= in;
  always @(posedge clk) out <= rst ? 0 : out + pipe;
endmodule
"""
PIPE_BENCH = "reg clk, rst = 1; reg [7:0] in = 3; wire [7:0] out; top dut(clk, rst, in, out); initial #22 rst = 0;\n"
CLOCK = "always begin clk = 0; #5 clk = 1; #5; end\n"


@pytest.fixture
def pipe(replay, record, configure, icarus, tmp_path):
    """Compares Icarus's dump of PIPE with a run of `text` on the dump's inputs."""

    def compare(bench, text, *flags, status):
        (tmp_path / "good.sv").write_text(PIPE)
        dump = icarus("good", PIPE_BENCH + bench)
        record("a", text, "--force", source=configure("a", f'[stimulus]\nvcd = "{dump}"\n'))
        return replay.json("bisect", "a", dump, *flags, status=status)

    return compare


def test_a_testbench_that_races_is_named(pipe):
    cause = pipe(CLOCK + "initial begin #35; forever begin in = in + 1; #10; end end", PIPE, status=1)["cause"]
    assert (cause["kind"], "races with the clock" in cause["detail"]) == ("input", True)
    # Here the wrong value is just the one that a race would give, but the cycles before show that there is none.
    wrong = PIPE.replace("pipe <= in", "pipe <= in - 8'(in == 20)")
    assert pipe(CLOCK + "always @(posedge clk) in <= in + 1;", wrong, status=1)["cause"]["kind"] == "logic"


def test_a_clock_that_starts_high_hides_no_later_fault(pipe):
    bench = "always begin clk = 1; #5 clk = 0; #5; end always @(negedge clk) in <= in + 1;"
    assert any("starts high" in line for line in pipe(bench, PIPE, status=0)["setup"])
    report = pipe(bench, PIPE.replace("pipe <= in", "pipe <= in ^ 8'(in == 24)"), status=1)
    assert (report["cycle"], report["cause"]["kind"]) == (21, "logic")


def test_outputs_that_become_x_are_dated(pipe):
    report = pipe(CLOCK + "initial #100 in = 'x;", PIPE, "--git", status=125)
    assert any("out from cycle 12" in note for note in report["notes"])
