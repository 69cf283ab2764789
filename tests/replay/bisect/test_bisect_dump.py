"""`replay bisect RUN DUMP`. The dumps are Icarus's and Verilator's, and the faults in them lie at known cycles."""

import gzip
import re

import pytest
from designs.dumped import CYCLES, MOMENTS, SOURCE, data, icarus, line_of
from harness import sorter, verilator
from harness.program import Replay, run
from harness.rtl import ROOT, Sources

CONFIG = """\
[design]
top = "core"
sources = ["core.sv"]
[[clock]]
port = "clk"
[stimulus]
vcd = "plain.vcd"
"""
WORDS = "$dumpvars(0, tb);" + "".join(f"$dumpvars(0, dut.mem[{address}]);" for address in range(4, 12))


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A folder with core.design, run.ckpt, and plain.vcd, which the inputs came from."""
    folder = tmp_path_factory.mktemp("dump")
    (folder / "core.sv").write_text(SOURCE)
    (folder / "sim.toml").write_text(CONFIG)
    icarus(folder / "plain.vcd", dump=WORDS)
    Replay(folder)("compile", "sim.toml", "-o", "core.design")
    Replay(folder)("run", "core.design", "--cycles", CYCLES, "--every", 32, "-o", "run.ckpt", "--backend", "interp")
    return folder


@pytest.fixture
def bisect(replay, home, tmp_path):
    """`bisect(flags..., status=, testbench's options...)` gives the JSON, or with status 2 the error."""

    def compare(*flags, status, text=None, **options):
        if text is None:
            icarus(tmp_path / "ref.vcd", **options)
        else:
            (tmp_path / "ref.vcd").write_bytes(text if isinstance(text, bytes) else text.encode())
        command = ("bisect", home / "run.ckpt", "ref.vcd", *flags)
        if status != 2:
            return replay.json(*command, status=status)
        result = replay(*command, status=2)
        assert "no divergence" not in result.stdout + result.stderr
        return result.stderr

    return compare


def names(differences):
    return [difference["name"] for difference in differences]


def span(report):
    return report["compared"]["from"], report["compared"]["to"]


def total(cycle):
    return sum(data(n) for n in range(4, cycle))


@pytest.mark.parametrize("moment", MOMENTS)
def test_inputs_may_change_anywhere_in_a_period(bisect, moment):
    clock = {"moment": moment, "half": 7, "delay": 33, "timescale": "10ps/1ps"}
    report = bisect(status=0, **clock)
    assert report["compared"]["from"] <= 1 and report["compared"]["to"] == CYCLES
    report = bisect(status=1, BAD_STEP=100, **clock)
    assert (report["cycle"], names(report["signals"]), report["observable_cycle"]) == (101, ["sum"], 150)


def test_a_fault_in_logic_is_followed_back_to_its_line(bisect, replay, home):
    report = bisect(status=1, BAD_STEP=100)
    (signal,) = report["signals"]
    assert (int(signal["a"], 16), int(signal["b"], 16)) == (total(101), total(100) + (data(100) ^ 0x30))
    assert signal["source"] == f"core.sv:{line_of('reg [15:0] count, sum')}"
    cause = report["cause"]
    assert (cause["kind"], names(cause["chain"])) == ("logic", ["step", "sum"])
    assert cause["source"] == f"core.sv:{line_of('wire [15:0] step')}"
    assert names(report["outputs"]) == ["total"]
    text = replay("bisect", home / "run.ckpt", "ref.vcd", status=1).stdout
    assert "diverged at cycle 101" in text and "#1015" in text and "tb.dut as core" in text


@pytest.mark.parametrize(
    ("fault", "cycle", "signal", "bits", "observable"),
    [
        ("BAD_UP", 78, "up", "1,12", None),
        ("BAD_MEM", 78, f"mem[{4 + 77 % 8}]", "2", None),
        ("BAD_LOW", 77, "late", "0", None),
        ("BAD_OUT", 77, "total", "0", 77),
        ("BAD_IDLE", 77, "unused", "0", None),
    ],
)
def test_each_kind_of_signal(bisect, fault, cycle, signal, bits, observable):
    report = bisect(status=1, dump=WORDS, **{fault: 77})
    assert (report["cycle"], names(report["signals"]), report["observable_cycle"]) == (cycle, [signal], observable)
    assert report["signals"][0]["bits"] == bits


def test_the_last_state_of_the_run_is_compared(bisect):
    assert bisect(status=1, BAD_UP=CYCLES - 1)["cycle"] == CYCLES
    assert span(bisect(status=0, BAD_UP=CYCLES, cycles=CYCLES + 50)) == (0, CYCLES)


def test_every_backend_samples_alike(bisect, backend):
    report = bisect("--backend", backend, status=1, dump=WORDS, BAD_MEM=170)
    assert (report["cycle"], names(report["signals"])) == (171, [f"mem[{4 + 170 % 8}]"])


def test_a_differing_input_is_named_as_the_cause(bisect):
    report = bisect(status=1, extra="initial #602 data = 0;")
    assert (report["cycle"], names(report["signals"]), report["cause"]["kind"]) == (60, ["data"], "input")


def test_a_pulse_between_edges_is_named(bisect):
    report = bisect(status=1, extra="initial begin #601 rst_n = 0; #1 rst_n = 1; end")
    assert (report["cycle"], names(report["signals"])) == (60, ["count"])
    assert "rst_n has a pulse" in report["cause"]["detail"]


def test_a_longer_reset_differs_until_it_is_aligned(bisect):
    report = bisect(status=1, longer_reset=20)
    assert report["cause"]["kind"] == "input" and "--align" in report["cause"]["detail"]
    assert span(bisect("--align", "245ns=4", status=0, longer_reset=20)) == (4, CYCLES)
    assert bisect("--align", "241=4", status=1, longer_reset=20, BAD_UP=90)["cycle"] == 91
    assert "TIME=CYCLE" in bisect("--align", "soon", status=2)


def test_a_clock_that_starts_high(bisect):
    assert span(bisect(status=0, starts_high=True, delay=5)) == (0, CYCLES)
    # Here the design takes the start as its first edge, which the dump does not show as one.
    first_edge = {"starts_high": True, "delay": 5, "longer_reset": -1, "extra": "initial begin #1 rst_n = 0; end"}
    assert bisect("--ignore", "*piped", "--ignore", "*.out", status=1, BAD_UP=90, **first_edge)["cycle"] == 91


@pytest.mark.parametrize("delay", [0, 5, 400])
@pytest.mark.parametrize("moment", ["on_rise", "with_rise"])
def test_a_dump_that_starts_late(bisect, delay, moment):
    late = {"dump": f"#{delay + 702} $dumpvars(0, tb);", "delay": delay, "moment": moment}
    assert span(bisect(status=0, **late)) == (70 + (moment == "with_rise"), CYCLES)
    assert bisect(status=1, BAD_UP=120, **late)["cycle"] == 121


def test_a_difference_from_before_a_late_dump(bisect):
    report = bisect(status=1, dump="#702 $dumpvars(0, tb);", BAD_STEP=30)
    assert (report["cycle"], names(report["signals"]), report["cause"]["kind"]) == (70, ["sum"], "state")


def test_dumpoff(bisect):
    gaps = f"{WORDS} #302 $dumpoff; #500 $dumpon; #205 $dumpoff; #300 $dumpon;"
    report = bisect(status=0, dump=gaps, BAD_UP=50)
    assert span(report) == (0, CYCLES) and any("under $dumpoff" in note for note in report["notes"])
    assert bisect(status=1, dump=gaps, BAD_UP=170)["cycle"] == 171
    assert span(bisect(status=0, dump="$dumpvars(0, tb); $dumpoff; #702 $dumpon; #300 $dumpoff;")) == (70, 99)


def test_a_clock_that_loses_its_beat_under_dumpoff(bisect, tmp_path):
    text = icarus(tmp_path / "gap.vcd", dump="$dumpvars(0, tb); #302 $dumpoff; #500 $dumpon;").read_text()
    shifted = re.sub(r"(?m)^#(\d+)$", lambda time: f"#{int(time[1]) + (4 if int(time[1]) > 500 else 0)}", text)
    assert "off its beat" in bisect(status=2, text=shifted)
    assert span(bisect("--align", "809=80", status=0, text=shifted)) == (80, CYCLES)


def test_flips_and_forks_of_the_run(replay, home):
    plain = home / "plain.vcd"
    replay("run", home / "core.design", "--cycles", CYCLES, "-o", "flip.ckpt", "--inject", "mem[6][3]@93")
    report = replay.json("bisect", "flip.ckpt", plain, status=1)
    assert (report["cycle"], names(report["signals"])) == (93, ["mem[6]"])
    assert "--inject" in report["cause"]["detail"]
    replay("fork", home / "run.ckpt", "--at", 120, "-o", "fork.ckpt")
    replay("resume", "fork.ckpt", "--cycles", 180)
    assert span(replay.json("bisect", "fork.ckpt", plain)) == (120, 180)


def split_vectors(text):
    """Dumps `sum` in bits, and `up` in two ranges, as tools for netlists do."""
    codes = {name: re.search(rf"\$var reg \d+ (\S+) {name} .*", text) for name in ("sum", "up")}
    parts = {"sum": [(f"sum[{15 - i}]", i, 1) for i in range(16)], "up": [("up [1:4]", 0, 4), ("up[5:12]", 4, 8)]}
    for name, found in codes.items():
        width = sum(size for _, _, size in parts[name])
        declared = (f"$var wire {size} {name}_{at} {part} $end" for part, at, size in parts[name])
        text = text.replace(found[0], "\n".join(declared))

        def split(change, name=name, width=width):
            digits = change[1].rjust(width, "x" if change[1][0] == "x" else "0")
            return "\n".join(f"b{digits[at : at + size]} {name}_{at}" for _, at, size in parts[name])

        text = re.sub(rf"(?m)^b(\S+) {re.escape(found[1])}$", split, text)
    return text


def test_split_vectors(bisect, home, tmp_path):
    bisect(status=0, text=split_vectors((home / "plain.vcd").read_text()))
    text = split_vectors(icarus(tmp_path / "bad.vcd", BAD_STEP=100, BAD_UP=100).read_text())
    whole = bisect(status=1, BAD_STEP=100, BAD_UP=100)
    assert names(whole["signals"]) == ["sum", "up"]
    assert bisect(status=1, text=text)["signals"] == whole["signals"]


def test_escaped_names_and_generate_blocks_are_matched(bisect):
    report = bisect(status=1, extra=r"initial #602 dut.\odd.name[1]  = 0; initial #602 dut.lanes[0].unit.out = 0;")
    assert (report["cycle"], names(report["signals"])) == (60, ["lanes[0].unit.out", "odd.name[1]"])


def test_x_and_z_match_anything(bisect):
    assert bisect(status=0, extra="initial #602 dut.sum = 16'bz; initial #702 dut.wide[40] = 1'bx;")["notes"]
    report = bisect(status=1, extra="initial #602 dut.up = {4'bx, ~dut.up[5], dut.up[6:12]};")
    (signal,) = report["signals"]
    assert (signal["name"], signal["bits"], signal["b_unknown"]) == ("up", "5", "0xf00")


def test_what_x_makes_of_an_output_is_a_divergence_after_the_reset(bisect):
    report = bisect(status=1, extra="initial #602 dut.state = 2'bx;")
    first_idle = next(cycle for cycle in range(60, CYCLES) if total(cycle) % 4 == 0)
    assert report["observable_cycle"] == first_idle
    assert "state is x in the dump" in report["cause"]["detail"]


def test_scopes(bisect):
    twin = "core #(.BAD_UP(50)) twin(.clk(clk), .rst_n(rst_n), .data(data));"
    assert re.search(r"both tb\.\w+ and tb\.\w+ .* --scope", bisect(status=2, extra=twin))
    bisect("--scope", "tb.dut", status=0, extra=twin)
    assert bisect("--scope", "tb.twin", status=1, extra=twin)["cycle"] == 51
    assert "did you mean 'tb.dut'" in bisect("--scope", "tb.dot", status=2)
    alone = "stage alone(.clk(clk), .in(data + ($time > 900)));"
    report = bisect("--scope", "tb.alone=lanes[0].unit", status=1, extra=alone)
    assert (report["cycle"], report["cause"]["kind"]) == (91, "input")


def test_only_the_ports(bisect):
    ports = "$dumpvars(0, dut.clk, dut.rst_n, dut.data, dut.total, dut.busy, dut.piped);"
    bisect(status=0, dump=ports)
    report = bisect(status=1, dump=ports, BAD_STEP=100)
    assert (report["cycle"], names(report["signals"]), report["cause"]["kind"]) == (150, ["total"], "unseen")


def test_without_the_clock_the_run_gives_the_times(bisect):
    few = {"dump": "$dumpvars(0, dut.sum, dut.up);", "timescale": "1ns/1ps"}
    assert span(bisect("--only", "sum", "--only", "up", status=0, **few))[1] >= CYCLES - 1
    assert bisect(status=1, BAD_UP=77, **few)["cycle"] == 78


def test_filters(bisect):
    faults = {"BAD_UP": 50, "BAD_STEP": 100}
    assert bisect("--ignore", "u?", status=1, **faults)["cycle"] == 101
    assert bisect("--only", "total", status=1, **faults)["cycle"] == 150
    bisect("--only", "lanes*", status=0, **faults)
    assert "nothing was compared" in bisect("--only", "nothing*", status=2)


def test_too_little_is_never_agreement(bisect, home):
    assert "only inputs match" in bisect(status=2, dump="$dumpvars(1, tb);")
    assert "only x or z" in bisect(status=2, dump="$dumpvars(0, dut.clk, dut.data, dut.never_set);")
    assert "nothing was compared" in bisect(status=2, dump="#2502 $dumpvars(0, tb);", cycles=300)
    assert "add --to 120" in bisect(status=2, cycles=120)
    assert span(bisect("--to", 120, status=0, cycles=120)) == (0, 120)
    text = (home / "plain.vcd").read_text()
    assert "no scope of the dump" in bisect(status=2, text=re.sub(r"(\$var \S+ \S+ \S+ \\?)", r"\1other_", text))
    assert "never rises" in bisect(status=2, text=text[: text.index("#0")])
    assert "not the header" in bisect(status=2, text=b"\0\0\0\0\0\0\0\0\1I")


def test_a_truncated_dump_is_neither_agreement_nor_divergence(bisect, home):
    text = (home / "plain.vcd").read_bytes()
    start = text.index(b"#1005")
    for length in [0, 100, *range(start - 30, start + 260, 11)]:
        assert re.search("incomplete|ends before|no .end", bisect(status=2, text=text[:length]))
    assert "cut short" in bisect(status=2, text=gzip.compress(text)[:-900])


def test_a_divergence_before_the_damage_is_reported(bisect, tmp_path):
    text = icarus(tmp_path / "bad.vcd", BAD_STEP=100).read_text()
    report = bisect(status=1, text=text.replace("#1205", "#12o5"))
    assert (report["cycle"], report["observable_cycle"]) == (101, None)
    assert any("a time must be a whole number" in note for note in report["notes"])


def test_dumps_as_people_save_them(bisect, tmp_path):
    text = icarus(tmp_path / "bad.vcd", BAD_UP=190).read_bytes()
    for saved in (gzip.compress(text), b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n\r\n"), text.strip()):
        assert bisect(status=1, text=saved)["cycle"] == 191


def test_git_statuses(replay, home, tmp_path):
    replay("bisect", home / "run.ckpt", home / "plain.vcd", "--git")
    replay("bisect", home / "run.ckpt", icarus(tmp_path / "bad.vcd", BAD_UP=9), "--git", status=1)
    short = icarus(tmp_path / "short.vcd", cycles=50)
    assert replay("bisect", home / "run.ckpt", short, "--git", status=None).returncode >= 128


def test_verilator(replay, home, tmp_path):
    sources = Sources("core", [home / "core.sv"], parameters={"BAD_MEM": "170", "BAD_GRID": "180"})
    model = verilator.build(sources, tmp_path / "model", ROOT / "tests/replay/bisect/dump_main.cpp", ("--trace-vcd",))
    for with_rise in (0, 1):
        run(model, tmp_path / "ref.vcd", CYCLES, with_rise)
        report = replay.json("bisect", home / "run.ckpt", "ref.vcd", status=1)
        assert (report["cycle"], names(report["signals"])) == (171, [f"mem[{4 + 170 % 8}]"])
        report = replay.json("bisect", home / "run.ckpt", "ref.vcd", "--ignore", "mem", status=1)
        assert (report["cycle"], [(one["name"], one["bits"]) for one in report["signals"]]) == (
            181,
            [("grid[0]", "16")],
        )
        report = replay.json("bisect", home / "run.ckpt", "ref.vcd", "--ignore", "mem", "--ignore", "grid")
        assert span(report)[1] >= CYCLES - 1 and report["matched"]["only_a"] == []


def test_several_clocks(replay, tmp_path):
    (tmp_path / "two.sv").write_text("""module two(input a, input b, output reg [7:0] x = 0, y = 0);
  wire both = a ^ b;
  always @(posedge a) x <= x + y + 1;
  always @(posedge b) y <= y + x;
endmodule
""")
    replay(
        "run", "two.sv", "--top", "two", "--clock", "a:10ns", "--clock", "b:6ns:2ns", "--cycles", 90, "-o", "two.ckpt"
    )
    for half, status in ((3, 0), (4, 1)):
        (tmp_path / "tb.sv").write_text(f"""module tb; reg a = 0, b = 0; two dut(a, b, , );
  always #50 a = !a;
  initial begin #20; forever #{half}0 b = !b; end
  initial begin $dumpfile("ref.vcd"); $dumpvars; #9100 $finish; end
endmodule""")
        run("iverilog", "-g2012", "tb.sv", "two.sv", cwd=tmp_path)
        run("vvp", "a.out", cwd=tmp_path)
        report = replay.json("bisect", "two.ckpt", "ref.vcd", status=status)
    assert (report["cause"]["kind"], names(report["cause"]["chain"])) == ("input", ["b"])


def test_picorv32_agrees_with_icarus(replay, tmp_path):
    (tmp_path / "tb.sv").write_text(f"""`timescale 1ns/1ps
module tb; reg clk = 0, resetn = 0; sorter dut(.clk(clk), .resetn(resetn), .seed(32'd1));
  always #4 clk = !clk;
  initial begin repeat (8) @(posedge clk); resetn <= 1; repeat (3000) @(posedge clk); $finish; end
  initial begin $dumpfile("{tmp_path}/ref.vcd"); $dumpvars; end
endmodule""")
    run("iverilog", "-g2012", "-s", "tb", "tb.sv", *sorter.SOURCES.arguments(), cwd=tmp_path)
    run("vvp", tmp_path / "a.out", cwd=sorter.FOLDER)
    flags = ("--backend", "interp")
    replay("run", sorter.FOLDER / "sim.toml", "--cycles", 3000, "--instances", 2, "-o", "run.ckpt", *flags)
    assert span(replay.json("bisect", "run.ckpt", "ref.vcd", "--instance", 1, *flags)) == (0, 3000)
    assert names(replay.json("bisect", "run.ckpt", "ref.vcd", *flags, status=1)["signals"]) == ["seed"]
