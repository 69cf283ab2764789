"""Times in the place of cycles. The sample's cycle takes 10 ns, and its `count` is the number of the cycle."""

import pytest
from designs.sample import SOURCE, ticks, total

INTERP = ("--backend", "interp")


@pytest.mark.parametrize(
    ("flag", "time", "cycle"),
    [
        ("--until", "0ns", 0),
        ("--until", "1fs", 1),
        ("--until", "250ns", 25),
        ("--until", "250001ps", 26),
        ("--until", "0.25 us", 25),
        ("--cycles", "2.5e-7s", 25),
    ],
)
def test_a_stop_covers_its_time(replay, sample, flag, time, cycle):
    assert replay("run", sample, flag, time, "-o", "run.ckpt", *INTERP).stdout == ticks(0, cycle)
    assert replay.digests("run.ckpt")[0] == cycle


def test_every_command_takes_a_time(replay, sample, tmp_path):
    replay("run", sample, "--until", "500ns", "--every", "0.2us", "-o", "run.ckpt", *INTERP)
    replay("resume", "run.ckpt", "--until", "1us", *INTERP)
    assert replay.json("info", "run.ckpt")["checkpoints"] == [0, 20, 40, 50, 60, 80, 100]

    exact = replay("show", "run.ckpt", "--at", "330ns", "sum")
    assert exact.stdout == f"sum = {total(33):#06x}\n"
    assert "rounded" not in exact.stderr
    within = replay("show", "run.ckpt", "--at", "339ns", "sum")
    assert within.stdout == exact.stdout
    assert "339ns is rounded down to cycle 33 (330ns)" in within.stderr

    window = ("--from", "125ns", "--to", "171ns")
    assert replay("find", "run.ckpt", "count > 0", "--all", *window).stdout == "cycles 12 to 18\n"
    assert "cycles 12 to 18" in replay("wave", "run.ckpt", *window, "-o", "a.vcd").stderr
    times = [int(line[1:]) for line in (tmp_path / "a.vcd").read_text().splitlines() if line.startswith("#")]
    assert (times[0], times[-1]) == (120, 180)
    against_dump = ("bisect", "run.ckpt", "a.vcd", *INTERP)
    by_time = replay(*against_dump, "--align", "125=125ns", "--to", "155ns").stdout
    assert by_time == replay(*against_dump, "--align", "125=12", "--to", 16).stdout

    replay("fork", "run.ckpt", "--at", "0.455us", "-o", "fork.ckpt")
    assert replay.digests("fork.ckpt")[0] == 45

    replay("run", sample, "--cycles", 100, "--inject", "sum[3]@300ns", "-o", "flipped.ckpt", *INTERP)
    assert replay.json("info", "flipped.ckpt")["injections"] == ["sum[3]@30"]
    assert replay.json("bisect", "run.ckpt", "flipped.ckpt", "--from", "705ns", status=1)["cycle"] == 70


def test_times_of_more_than_64_bits(replay, tmp_path):
    (tmp_path / "top.sv").write_text(SOURCE)
    replay("run", "top.sv", "--top", "top", "--clock", "clk:1000s", "--until", "86400s", "-o", "run.ckpt", *INTERP)
    assert replay.digests("run.ckpt")[0] == 87
    assert "cycle 36 (36000s)" in replay("show", "run.ckpt", "--at", "36001s", "count").stderr
