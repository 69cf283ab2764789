"""The commands that read or change a run, on the variables and threads of a Verilog testbench."""

import re

import pytest
import replay_sim
from designs.testbench import line, write
from harness.program import run

INTERP = ("--backend", "interp")


@pytest.fixture
def recorded(replay, tmp_path):
    write(tmp_path)
    replay("run", "tb.sv", "--every", 16, "-o", "run.ckpt", *INTERP)
    return "run.ckpt"


def test_show_prints_contents(replay, recorded):
    shown = replay.json("show", recorded, "--at", 21)
    assert shown["texts"] == {
        "counts": """'{"even":11, "odd":10}""",
        "item": """'{tag:"tag", weight:-20}""",
        "level": "5.25",
        "name": '"pass 20"',
        "recent": "'{324, 361, 400}",
        "tenth": "triggered at 103 ns",
    }
    assert not [name for name in shown["values"] if "$" in name]
    parts = replay("show", recorded, "--at", 21, "--csv", "recent[1]", "recent.size()", 'counts["odd"]', "recent[7]")
    assert parts.stdout.splitlines()[1] == "0,running,21,361,3,10,none"


@pytest.mark.parametrize(
    ("expression", "cycles"),
    [
        ('name == "pass 17"', "cycle 18"),
        ("level > 9.1 || level == 1", "cycle 4\ncycles 37 to 40"),
        ("recent.size() == 2 || recent[2] == 625 || name.len() == 5", "cycle 0\ncycle 2\ncycle 26"),
        ("$changed(tenth) || counts.num() == 1 || item.weight == -39", "cycle 1\ncycle 11\ncycle 40"),
    ],
)
@pytest.mark.parametrize("engine", ["interp", "cpu"])
def test_find_reads_them(replay, recorded, expression, cycles, engine):
    assert replay("find", recorded, expression, "--all", "--backend", engine).stdout == cycles + "\n"


@pytest.mark.parametrize("expression", ["recent == 0", "level + 1 > 2", "name", "counts[1] == 2", "level == a"])
def test_find_never_reads_handles_or_reals_as_bits(replay, recorded, expression):
    assert "of the expression" in replay("find", recorded, expression, status=2).stderr


def test_an_element_that_a_reference_holds_is_read_where_it_is(replay, tmp_path):
    (tmp_path / "tb.sv").write_text("""`timescale 1ns / 1ns
module tb;
  int q[$] = '{1, 2, 3};
  task automatic later(ref int element); #25 element = 9; #20; endtask
  initial later(q[1]);
endmodule
""")
    replay("run", "tb.sv", "-o", "run.ckpt", *INTERP)
    assert replay("show", "run.ckpt", "--at", 3, "q").stdout == "q = '{1, 9, 3}\n"
    assert replay("find", "run.ckpt", "q[1] == 9", *INTERP).stdout == "cycle 3\n"


def changes(path, name):
    text = path.read_text()
    code = re.search(rf"\$var \w+ \d+ (\S+) {re.escape(name)} ", text)[1]
    found, now = {}, 0
    for row in text.split("$enddefinitions")[1].splitlines():
        if row.startswith("#"):
            now = int(row[1:])
        elif match := re.fullmatch(rf"(?:([01])|([brs])(\S*) ){re.escape(code)}", row):
            found[now] = (
                float(match[3]) if match[2] == "r" else match[3] if match[2] == "s" else int(match[1] or match[3], 2)
            )
    return found


def test_the_command_that_dumpvars_names_gives_the_dump_of_icarus(replay, tmp_path):
    (tmp_path / "tb.v").write_text("""`timescale 1ns / 1ns
module tb;
  reg clk = 0;
  always #5 clk = ~clk;
  integer count = 0;
  real level = 0;
  event done;
  reg [7:0] held = 0;
  always @(posedge clk) held <= count;
  initial begin
    $dumpfile("out.vcd");
    $dumpvars(0, tb);
    repeat (9) #4 begin count = count + 3; level = level - 0.5; end
    #1 ->done;
    #2 $finish;
  end
endmodule
""")
    run("iverilog", "tb.v", cwd=tmp_path)
    run("vvp", "-n", "a.out", cwd=tmp_path)
    theirs = (tmp_path / "out.vcd").rename(tmp_path / "icarus.vcd")
    advice = replay("run", "tb.v", "-o", "run.ckpt", *INTERP).stderr
    replay(*re.search(r"`replay (wave [^`]*)`", advice)[1].split())
    for name in ("count", "level", "held"):
        assert changes(tmp_path / "out.vcd", name) == changes(theirs, name)
    assert changes(tmp_path / "out.vcd", "done") == {37: 1}


def test_a_waveform_has_strings_and_sizes(replay, recorded, tmp_path):
    replay("wave", recorded, "--to", 2, "-o", "out.vcd")
    assert changes(tmp_path / "out.vcd", "name") == {0: "start", 3: r"pass\0400", 13: r"pass\0401"}
    assert changes(tmp_path / "out.vcd", "recent.size") == {0: 0, 3: 1, 13: 2}


@pytest.mark.parametrize("engine", ["interp", "cpu"])
def test_a_flip_wakes_the_threads_that_wait_for_it(replay, tmp_path, engine):
    write(tmp_path)
    total = sum(range(22)) % 256
    flips = ["go@7", *(f"dut.sum[{bit}]@22" for bit in range(8) if not total >> bit & 1)]
    replay("run", "tb.sv", *(f"--inject={flip}" for flip in flips), "-o", "run.ckpt", "--backend", engine)
    assert [replay.show("run.ckpt", cycle, "woken")["woken"] for cycle in (7, 8, 22, 23)] == [0, 1, 1, 3]
    replay("verify", "run.ckpt", *INTERP)


@pytest.mark.parametrize("target", ["$machine[40][0]", "recent", "name[3]"])
def test_the_machine_cannot_be_flipped(replay, tmp_path, target):
    error = replay("run", write(tmp_path), "--inject", f"{target}@3", *INTERP, status=2).stderr
    assert "a string or" in error or "any string or" in error


def test_a_fork_takes_other_logic_and_refuses_other_threads(replay, recorded, tmp_path):
    fixed = write(tmp_path / "logic", "sum + a;", "sum + 8'd2;")
    replay("fork", recorded, "--at", 20, "--design", fixed, "-o", "fork.ckpt")
    assert replay("resume", "fork.ckpt", *INTERP).stdout == "thirty\n"
    assert replay.show("fork.ckpt", 30, "sum") == {"sum": (sum(range(20)) + 2 * 10) % 256}

    edited = write(tmp_path / "threads", "#40;", "#60;")
    error = replay("fork", recorded, "--at", 20, "--design", edited, "-o", "no.ckpt", status=2).stderr
    assert re.search(rf"threads has changed, first at \S*{line('#40;')}", error)
    assert not (tmp_path / "no.ckpt").exists()


def test_a_run_is_described_pruned_and_merged(replay, recorded):
    described = replay.json("info", recorded)
    assert (described["testbench"], described["time"]) == (True, "400 ns")
    assert [ending["source"] for ending in described["endings"]] == [line("$finish")]
    for shard in (0, 1):
        replay("run", "tb.sv", "--instances", 2, "--shard", f"{shard}/2", "--every", 8, "-o", f"{shard}.ckpt", *INTERP)
    replay("merge", "0.ckpt", "1.ckpt", "-o", "all.ckpt")
    replay("prune", "all.ckpt", "--max-size", (replay.folder / "all.ckpt").stat().st_size - 1, "-o", "few.ckpt")
    replay("verify", "few.ckpt", *INTERP)
    assert replay("show", "few.ckpt", "--at", 27, "--instance", 1, "name").stdout == 'name = "pass 26"\n'


def test_python_reads_and_sets_them(tmp_path):
    with replay_sim.Simulator(replay_sim.load(write(tmp_path)), backend="interp") as sim:
        sim.step(3)
        assert (sim["name"], sim["recent"], sim["level"]) == ("pass 2", "'{0, 1, 4}", 0.75)
        sim["go"], sim["level"] = 1, -2.5
        sim.step()
        assert (sim["woken"], sim["level"]) == (1, -2.25)
        with pytest.raises(replay_sim.Error, match="cannot set name"):
            sim["name"] = "other"
