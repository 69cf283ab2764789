"""Sweeps that do not fit in memory at once."""

from designs.sample import ticks, total
from harness.program import Replay

LITTLE = {"REPLAY_LANE_MEMORY": "1_000"}
SWEEP = ("--instances", 21, "--every", 16, "--inject", "blip[3]@20")


def test_a_sweep_in_cohorts_records_and_resumes_like_one_that_fits(replay, sample, tmp_path, backend):
    in_cohorts = Replay(tmp_path, env=LITTLE)
    printed = in_cohorts("run", sample, "--cycles", 40, "-o", "cohorts.ckpt", "--backend", backend, *SWEEP).stdout
    printed += in_cohorts("resume", "cohorts.ckpt", "--cycles", 70, "--backend", backend).stdout
    assert printed == "".join(line * 21 for line in ticks(0, 70).splitlines(keepends=True))
    assert replay.show("cohorts.ckpt", 70, "sum", instance=20) == {"sum": total(70)}

    replay("run", sample, "--cycles", 70, "-o", "whole.ckpt", "--backend", "interp", *SWEEP)
    assert replay.digests("cohorts.ckpt") == replay.digests("whole.ckpt")
    in_cohorts("verify", "whole.ckpt", "--backend", "interp")


def test_cohorts_take_turns_and_stop_together_on_a_signal(replay, sample, start, monkeypatch):
    monkeypatch.setenv("REPLAY_LANE_MEMORY", "1")
    flags = ("--instances", 3, "--every", "1e12", "--backend", "interp")
    process = start("run", sample, "--cycles", "1e12", "-o", "run.ckpt", *flags)
    # No text comes until every cohort has had a turn.
    assert process.stdout.readline() == b"tick 0\n"
    process.terminate()
    assert process.wait() == 2
    cycle = replay.json("info", "run.ckpt")["cycle"]
    assert cycle > 0
    assert replay.show("run.ckpt", cycle, "count", instance=2) == {"count": cycle}


def test_cohorts_need_a_temporary_folder(sample, tmp_path):
    in_cohorts = Replay(tmp_path, env={**LITTLE, "TMPDIR": "/proc"})
    error = in_cohorts("run", sample, "--cycles", 9, "--backend", "interp", *SWEEP, status=2).stderr
    assert "do not fit in memory in /proc" in error
    assert "set TMPDIR" in error


def test_a_limit_that_is_no_number_is_refused(sample, tmp_path):
    error = Replay(tmp_path, env={"REPLAY_LANE_MEMORY": "8 GB"})("run", sample, "--cycles", 9, status=2).stderr
    assert "REPLAY_LANE_MEMORY is '8 GB', which is not a number of bytes" in error
