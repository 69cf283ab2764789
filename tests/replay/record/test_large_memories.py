"""Memories of gigabytes, under every command. The values come from arithmetic, or from the same memory held densely."""

import shutil
from dataclasses import replace

import pytest
from harness import run_file
from harness.program import Replay, run

SCATTER = """\
module top #(parameter BITS = 30)(input clk, output reg [63:0] q = 0);
  reg [63:0] mem [0:(1 << BITS) - 1];
  reg [31:0] n = 0;
  wire [31:0] at = n * 32'h9e3779b1, earlier = (n - 3) * 32'h9e3779b1;
  always @(posedge clk) begin n <= n + 1; mem[at[BITS-1:0]] <= {n, ~n}; q <= mem[earlier[BITS-1:0]]; end
endmodule
"""
HDL = ("--top", "top", "--clock", "clk")
INTERP = ("--backend", "interp")


def entry(n, bits=30):
    return f"mem[{n * 0x9E3779B1 % 2**bits}]"


def written(n):
    return n << 32 | n ^ 0xFFFFFFFF


@pytest.fixture(scope="module")
def scatter(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scatter")
    (folder / "top.sv").write_text(SCATTER)
    Replay(folder)("compile", "top.sv", *HDL, "-o", "top.design")
    return folder / "top.design"


def test_8_gib_run_and_resume(replay, scatter, backend):
    options = ("--instances", 2, "--init", "ones", "--every", 16)
    replay("run", scatter, *options, "--cycles", 21, "--backend", backend, "-o", "run.ckpt")
    replay("resume", "run.ckpt", "--cycles", 50, "--backend", backend)
    assert replay.show("run.ckpt", 40, "q", entry(39), entry(40), instance=1) == {
        "q": written(36),
        entry(39): written(39),
        entry(40): 2**64 - 1,
    }
    replay("run", scatter, *options, "--cycles", 50, *INTERP, "-o", "straight.ckpt")
    assert replay.digests("run.ckpt") == replay.digests("straight.ckpt")
    assert replay.json("verify", "straight.ckpt", "--backend", backend)["ok"]


def test_find_fork_bisect_and_repair(replay, scatter, tmp_path):
    options = ("--cycles", 100, "--every", 16, "--init", "random", *INTERP)
    replay("run", scatter, *options, "-o", "a.ckpt")
    assert (tmp_path / "a.ckpt").stat().st_size < 100 * 5000
    assert replay.json("find", "a.ckpt", f"{entry(70)} == 64'd{written(70)}", *INTERP)["cycle"] == 71

    replay("fork", "a.ckpt", "--at", 37, "-o", "fork.ckpt")
    replay("resume", "fork.ckpt", "--cycles", 100, *INTERP)
    assert replay.digests("fork.ckpt") == replay.digests("a.ckpt")

    replay("run", scatter, *options, "--inject", "mem[1000000000][7]@41", "-o", "b.ckpt")
    report = replay.json("bisect", "a.ckpt", "b.ckpt", *INTERP, status=1)
    assert (report["cycle"], [one["name"] for one in report["signals"]]) == (41, ["mem[1000000000]"])

    damaged = shutil.copy(tmp_path / "a.ckpt", tmp_path / "damaged.ckpt")
    run_file.erase(damaged, run_file.records(damaged, "DATA")[-1])
    replay("repair", damaged, "-o", "new.ckpt", *INTERP)
    assert replay.digests("new.ckpt") == replay.digests("a.ckpt")
    assert replay.json("verify", "new.ckpt", *INTERP)["ok"]


@pytest.mark.parametrize(("backend", "has_room"), [("cpu", True), ("interp", True), ("interp", False)])
def test_bisect_with_its_pages_in_a_temporary_file(replay, scatter, tmp_path, backend, has_room):
    """They go there from 4 MiB on. The flipped entry is read three cycles later, and overwritten never."""
    options = ("--cycles", 2000, "--every", 500, *INTERP)
    replay("run", scatter, *options, "-o", "a.ckpt")
    replay("run", scatter, *options, "--inject", f"{entry(1700)}[7]@1702", "-o", "b.ckpt")
    bisect = replace(replay, env={"TMPDIR": str(tmp_path) if has_room else "/proc"})
    for mode in ((), ("--exhaustive",)):
        report = bisect.json("bisect", "a.ckpt", "b.ckpt", "--backend", backend, *mode, status=1)
        assert (report["cycle"], report["observable_cycle"], report["agrees_again"]) == (1702, 1704, None)
        assert [(one["name"], int(one["a"], 0), int(one["b"], 0)) for one in report["signals"]] == [
            (entry(1700), written(1700), written(1700) ^ 128)
        ]


@pytest.mark.parametrize("init", ["zero", "ones", "random"])
def test_a_dense_recording_bisects_clean_against_a_sparse_one(replay, tmp_path, init):
    """A stored run of release 0.1.0 holds a memory of any size densely."""
    (tmp_path / "top.sv").write_text(SCATTER)
    command = ("run", "top.sv", *HDL, "-GBITS=18", "--cycles", 30, "--init", init, "--seed", 7, *INTERP, "-o")
    replace(replay, env={"REPLAY_DENSE_BYTES": "1e9"})(*command, "dense.ckpt")
    replay(*command, "sparse.ckpt")
    assert replay.digests("dense.ckpt")[1] != replay.digests("sparse.ckpt")[1]
    names = ("q", "mem[1]", "mem[262143]", entry(20, 18))
    assert replay.show("dense.ckpt", 30, *names) == replay.show("sparse.ckpt", 30, *names)
    assert not replay.json("bisect", "dense.ckpt", "sparse.ckpt", *INTERP)["diverged"]


@pytest.mark.parametrize("init", ["zero", "random"])
def test_wide_entries_on_their_fill_and_on_shared_pages(replay, tmp_path, init):
    """Half of the reads find a written entry. A resume starts with all pages shared."""
    wide = (
        SCATTER.replace("[63:0]", "[199:0]").replace("{n, ~n}", "{7{n}} ^ q").replace("(n - 3)", "(n[0] ? n - 3 : -n)")
    )
    (tmp_path / "top.sv").write_text(wide)
    options = ("top.sv", *HDL, "-GBITS=16", "--init", init)
    replay("run", *options, "--cycles", 300, "--backend", "cpu", "-o", "run.ckpt")
    replay("resume", "run.ckpt", "--cycles", 600, "--backend", "cpu")
    dense = replace(replay, env={"REPLAY_DENSE_BYTES": "1e9"})
    dense("run", *options, "--cycles", 600, *INTERP, "-o", "dense.ckpt")
    assert not replay.json("bisect", "dense.ckpt", "run.ckpt", *INTERP)["diverged"]
    assert replay.json("verify", "run.ckpt", *INTERP)["ok"]


def test_running_out_of_room_leaves_the_run_resumable(replay, scatter):
    tight = replace(replay, env={"REPLAY_LANE_MEMORY": "2e6"})
    failed = tight("run", scatter, "--cycles", 1000, "--every", 50, "--backend", "cpu", "-o", "run.ckpt", status=2)
    assert "out of room for the pages that the instance has written" in failed.stderr
    assert 50 <= replay.digests("run.ckpt")[0] < 1000
    replay("resume", "run.ckpt", "--cycles", 1000, "--backend", "cpu")
    assert replay.show("run.ckpt", 1000, entry(1), entry(999)) == {entry(1): written(1), entry(999): written(999)}


def test_an_idle_memory_leaves_the_interval_alone(replay, tmp_path):
    (tmp_path / "top.sv").write_text(SCATTER.replace("n * 32'h9e3779b1", "n % 8"))
    intervals = []
    for bits in (4, 30):
        replay("run", "top.sv", *HDL, f"-GBITS={bits}", "--cycles", 10, *INTERP, "-o", f"{bits}.ckpt")
        intervals.append(replay.json("info", f"{bits}.ckpt")["stretches"][0]["every"])
    assert intervals[0] == intervals[1]


@pytest.mark.parametrize(
    ("loop", "first", "last"),
    [
        ("for (i = 0; i < 1 << 30; i = i + 1) mem[i] = 0;", 0, 2**30),
        ("for (int j = 0; j <= $high(mem); j++) begin mem[j] = '0; end", 0, 5),
        ("foreach (mem[j]) mem[j] = 0;", 0, 5),
        ("mem = '{default: 0};", 0, 5),
        ("for (i = 1; i < 9; i++) mem[i] = 0;", 9, 9),
    ],
)
def test_a_loop_that_clears_it_takes_no_time(replay, tmp_path, loop, first, last):
    start = f"integer i = 5; initial begin mem[0] = 9; {loop} mem[2] = i; end\nendmodule"
    (tmp_path / "top.sv").write_text(SCATTER.replace("endmodule", start))
    replay("run", "top.sv", *HDL, "--cycles", 1, "--init", "ones", *INTERP, "-o", "run.ckpt")
    far = 2**64 - 1 if first else 0
    values = replay.show("run.ckpt", 0, "mem[0]", "mem[2]", "mem[900000000]")
    assert list(values.values()) == [first, last, far]


def test_a_declaration_clears_it(replay, tmp_path):
    (tmp_path / "top.sv").write_text(SCATTER.replace("- 1];", "- 1] = '{default: '0};", 1))
    replay("run", "top.sv", *HDL, "--cycles", 9, "--init", "ones", *INTERP, "-o", "run.ckpt")
    assert replay.show("run.ckpt", 9, entry(8), entry(9)) == {entry(8): written(8), entry(9): 0}


RESET = """\
module top(input clk, output reg [63:0] q = 0, output reg [63:0] old = 0);
  reg [63:0] mem [0:(1 << 30) - 1];
  reg [31:0] n = 0;
  reg reset = 0;
  wire [31:0] at = n * 32'h9e3779b1, earlier = (n - 3) * 32'h9e3779b1;
  always @(posedge clk) begin n <= n + 1; reset <= n == 19; q <= mem[earlier[29:0]]; end
  always @(EVENTS)
    if (reset) begin CLEAR mem[7] <= 7; old <= mem[5]; end
    else begin mem[5] <= 5; mem[at[29:0]] <= {n, ~n}; end
endmodule
"""


@pytest.mark.parametrize(
    ("events", "clear", "old"),
    [
        ("posedge clk", "mem <= '{default: 0};", 5),
        ("posedge clk", "foreach (mem[i]) mem[i] <= 0;", 5),
        ("posedge clk or posedge reset", "mem <= '{default: '0};", 0),
    ],
    ids=["pattern", "loop", "asynchronous"],
)
@pytest.mark.parametrize("backend", ["interp", "cpu"])
def test_a_reset_clears_it(replay, tmp_path, backend, events, clear, old):
    """The reset is high from the 20th edge to the 21st. An asynchronous one has acted before that."""
    (tmp_path / "top.sv").write_text(RESET.replace("EVENTS", events).replace("CLEAR", clear))
    replay("run", "top.sv", *HDL, "--cycles", 30, "--init", "ones", "--backend", backend, "-o", "run.ckpt")
    assert replay.show("run.ckpt", 19, "q", entry(25)) == {"q": written(15), entry(25): 2**64 - 1}
    assert replay.show("run.ckpt", 21, "q")["q"] == (written(17) if old else 0)
    expected = {"old": old, "mem[7]": 7, entry(10): 0, entry(20): 0, entry(21): written(21), entry(40): 0}
    assert replay.show("run.ckpt", 30, *expected) == expected
    assert replay.json("verify", "run.ckpt", *INTERP)["ok"]


def test_another_default_reaches_every_entry(replay, tmp_path):
    start = "reg [511:0] wide [20000:1][2]; initial wide = '{default: 3};\nendmodule"
    (tmp_path / "top.sv").write_text(
        SCATTER.replace("endmodule", start).replace("q <= mem", "q <= wide[n + 1][1] + mem")
    )
    replay("run", "top.sv", *HDL, "-GBITS=4", "--cycles", 1, *INTERP, "-o", "run.ckpt")
    expected = {"q": 3, "wide[1]": 3 << 512 | 3, "wide[20000]": 3 << 512 | 3}
    assert replay.show("run.ckpt", 1, *expected) == expected


@pytest.mark.caps_memory
def test_every_entry_of_it_is_refused_at_once(replay, scatter, tmp_path):
    replay("run", scatter, "--cycles", 1, *INTERP, "-o", "run.ckpt")
    errors = run("bash", "-c", "ulimit -v 900000 -t 5; exec replay show run.ckpt mem", cwd=tmp_path, status=2).stderr
    assert "1073741824 entries" in errors
