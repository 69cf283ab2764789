"""Values that two sides have in different sizes are compared by number, and what is not compared is no agreement."""

import pytest
import replay_sim
from harness.program import run

HDL = ("--top", "top", "--clock", "clk")
CYCLES = 300
COUNTER = """module top(input clk, output reg [{}] o = 0);
  always @(posedge clk) o <= o + 1;
endmodule
"""


def design(body, ports="output [7:0] out", wiring="assign out = c[7:0];"):
    counter = "reg [15:0] c = 0; always @(posedge clk) c <= c + 1;"
    return f"module top(input clk, {ports});\n  {counter}\n  {body}\n  {wiring}\nendmodule\n"


def memory(bits, addresses, value="c[6:0]"):
    first, last = sorted(map(int, addresses.split(":")))
    zeros = f"initial for (int i = {first}; i <= {last}; i++) m[i] = 0;"
    return design(f"reg {bits} m [{addresses}]; {zeros} always @(posedge clk) m[4 + c[1:0]] <= {value};")


def first(report):
    one = (report["signals"] or report["outputs"])[0]
    return report["cycle"], one["name"], int(one["a"], 16), int(one["b"], 16)


@pytest.fixture
def record(replay, tmp_path):
    def record_one(name, text):
        (tmp_path / f"{name}.sv").write_text(text)
        replay("run", f"{name}.sv", *HDL, "--cycles", CYCLES, "--every", 64, "--backend", "interp", "-o", name)
        return name

    return record_one


@pytest.fixture
def icarus(tmp_path):
    def dump(name, more=""):
        (tmp_path / "tb.sv").write_text(f"""module tb; reg clk = 0; always #5 clk = !clk; top dut(.clk(clk));
            initial begin $dumpfile("{name}.vcd"); $dumpvars; {more} #{CYCLES * 10 + 9} $finish; end endmodule""")
        run("iverilog", "-g2012", "-o", "tb.vvp", "tb.sv", f"{name}.sv", cwd=tmp_path)
        run("vvp", "tb.vvp", cwd=tmp_path)
        return f"{name}.vcd"

    return dump


def test_a_narrower_output_differs_when_it_wraps(replay, record, icarus):
    record("wide", COUNTER.format("15:0")), record("narrow", COUNTER.format("7:0"))
    for other in (("narrow",), ("narrow", "--backend", "cpu"), ("narrow.sv", *HDL), (icarus("narrow"),)):
        report = replay.json("bisect", "wide", *other, "--git", status=1)
        assert (first(report), report["observable_cycle"]) == ((256, "o", 256, 0), 256)
        assert (report["signals"][0]["bits"], report["matched"]["resized"]) == ("8", ["o"])
    for other in ("wide", icarus("wide")):
        assert first(replay.json("bisect", "narrow", other, status=1)) == (256, "o", 0, 256)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (("[15:0]", "c"), ("[40:0]", "c")),
        (("signed [9:0]", "-c"), ("signed [39:0]", "-40'(c)")),
        (("[11:2]", "c"), ("[11:0]", "c << 2")),
    ],
    ids=["unsigned", "signed", "low bits"],
)
def test_a_resized_register_agrees_until_its_number_differs(replay, record, icarus, a, b):
    text = "reg {} r = 0; always @(posedge clk) r <= {};"
    record("a", design(text.format(*a))), record("b", design(text.format(*b)))
    record("bad", design(text.format(b[0], f"c == 100 ? 0 : {b[1]}")))
    for ours, theirs in (("a", "b"), ("b", "a")):
        replay("bisect", ours, theirs, "--exhaustive"), replay("bisect", ours, icarus(theirs))
    for other in (("bad", "--exhaustive"), (icarus("bad"),)):
        cycle, name, _, value = first(replay.json("bisect", "a", *other, status=1))
        assert (cycle, name, value) == (101, "r", 0)


@pytest.mark.parametrize("addresses", [("4:7", "4:7"), ("2:7", "4:11"), ("0:299", "1:400")])
def test_resized_memories_are_compared_at_the_addresses_that_both_have(replay, record, addresses):
    record("a", memory("[7:0]", addresses[0])), record("b", memory("[8:0]", addresses[1]))
    record("bad", memory("[8:0]", addresses[1], "{c == 101, 1'b0, c[6:0]}"))
    replay("bisect", "a", "b", "--exhaustive")
    assert first(replay.json("bisect", "a", "bad", "--exhaustive", status=1)) == (102, "m[5]", 101, 357)
    replay("bisect", "a", "bad", "--exhaustive", "--ignore", "m[5]")


def test_a_dumped_memory_in_another_width(replay, record, icarus, tmp_path):
    entries = "".join(f"$dumpvars(0, dut.m[{address}]);" for address in range(4, 8))
    record("a", memory("signed [7:0]", "4:7", "-c[6:0]"))
    (tmp_path / "b.sv").write_text(memory("signed [39:0]", "4:7", "-c[6:0] - 40'(c == 101)"))
    report = replay.json("bisect", "a", icarus("b", entries), status=1)
    assert first(report) == (102, "m[5]", 2**40 - 101, 2**40 - 102)


def test_an_output_with_no_counterpart_is_no_agreement(replay, record, icarus, tmp_path):
    record("a", design("")), record("b", design("assign extra = c[0];", "output [7:0] out, output extra"))
    for sides in (("a", "b"), ("b", "a"), ("b", "a.sv", *HDL), ("b", icarus("a"))):
        result = replay("bisect", *sides, status=2)
        assert "no divergence" not in result.stdout and "the output extra could not be compared" in result.stdout
        assert "extra" in replay.json("bisect", *sides, "--git", status=125)["inconclusive"]
        assert replay.json("bisect", *sides, "--ignore", "extra")["inconclusive"] is None
    a, b = (replay_sim.open(tmp_path / name) for name in "ab")
    with pytest.raises(replay_sim.Error, match="the output extra could not be compared"):
        a.bisect(b)
    assert a.bisect(b, ignore="extra").cycle is None


def test_an_output_that_a_dump_has_only_as_x_or_in_part_is_no_agreement(replay, record, icarus, tmp_path):
    record("a", design("assign extra = 0;", "output [7:0] out, output extra"))
    (tmp_path / "b.sv").write_text(design("", "output [7:0] out, output extra"))
    assert "extra" in replay.json("bisect", "a", icarus("b"), status=2)["inconclusive"]
    record("c", design("", "output [7:0] out", "assign out = c << 4;"))
    (tmp_path / "d.sv").write_text(design("", "output [7:4] out", "assign out = c;"))
    assert "out" in replay.json("bisect", "c", icarus("d"), status=2)["inconclusive"]


def test_state_that_cannot_be_compared_is_no_agreement(replay, record):
    record("a", memory("[7:0]", "4:7")), record("b", design("reg [7:0] m = 0; always @(posedge clk) m <= c;"))
    assert "m could not be compared" in replay.json("bisect", "a", "b", status=2)["inconclusive"]
    # With no outputs, the state is the only result.
    for name in "cd":
        record(name, design(f"reg {name}1 = 0; always @(posedge clk) {name}1 <= c[0];", "input unused", ""))
    assert "c1, d1" in replay.json("bisect", "c", "d", status=2)["inconclusive"]
