import os
import resource
import signal
import time
from pathlib import Path

import pytest
from designs.sample import HDL, ticks, total
from harness import run_file
from harness.program import Replay

INTERP = ("--backend", "interp")
ECHO = """\
module top(input clk, input rx, output tx);
  reg [7:0] count = 0;
  assign tx = rx;
  always @(posedge clk) begin
    count <= count + 1;
    cover (count[1:0] == 0);
  end
endmodule
"""
ECHO_CONFIG = """\
[design]
top = "top"
sources = ["top.sv"]
[[clock]]
port = "clk"
[[uart]]
name = "console"
rx = "rx"
tx = "tx"
cycles_per_bit = 4
live = true
"""


def described(replay, name):
    """All that `info` says, but for the checkpoints."""
    info = replay.json("info", name)
    return info.pop("checkpoints"), info


def limited_to(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def wait_for(process, condition):
    while not condition():
        assert process.poll() is None
        time.sleep(0.01)


@pytest.fixture
def run(replay, sample, tmp_path):
    """Commits at cycles 0, 20, 40 and 60."""
    replay("run", sample, "--cycles", 20, "--every", 8, "--inject", "blip[3]@30", *INTERP, "-o", "run.ckpt")
    for stop in (40, 60):
        replay("resume", "run.ckpt", "--cycles", stop, *INTERP)
    return tmp_path / "run.ckpt"


@pytest.fixture(scope="module")
def echo_bytes(tmp_path_factory):
    """A run with a cover point, which got "one" from cycle 0, "two" from 256 and nothing from 512 to 768."""
    folder = tmp_path_factory.mktemp("echo")
    (folder / "top.sv").write_text(ECHO)
    (folder / "sim.toml").write_text(ECHO_CONFIG)
    replay = Replay(folder)
    replay("run", "sim.toml", "--cycles", 256, "--every", 8, *INTERP, "-o", "run.ckpt", stdin=b"one")
    replay("resume", "run.ckpt", "--cycles", 512, *INTERP, stdin=b"two")
    replay("resume", "run.ckpt", "--cycles", 768, *INTERP)
    return (folder / "run.ckpt").read_bytes()


@pytest.fixture
def echo(echo_bytes, tmp_path):
    (tmp_path / "run.ckpt").write_bytes(echo_bytes)
    return tmp_path / "run.ckpt"


def assert_whole_echo(replay, name):
    assert replay("log", name, "console").stdout == "onetwo"
    assert replay.json("log", name, "cover")["count"] == 768 // 4
    assert replay.json("verify", name, *INTERP)["ok"]


def test_damage_is_named_and_rebuilt_in_a_new_file(replay, run, backend):
    before = described(replay, run)
    frame = run_file.records(run, "DATA")[3]
    run_file.flip(run, frame.end - 3)
    damaged = run.read_bytes()
    errors = replay("verify", run, status=2).stderr
    assert f"damaged: the body of the record at byte {frame.offset} is not valid" in errors
    assert "between cycles 20 and 48" in errors
    assert "replay repair" in replay("show", run, "--at", 33, status=2).stderr
    assert replay.show(run, 10, "sum") == {"sum": total(10)}

    errors = replay("repair", run, "-o", "new.ckpt", "--backend", backend).stderr
    assert "rebuilt: 3 checkpoints, by re-executing cycles 20 to 40" in errors
    assert run.read_bytes() == damaged
    assert described(replay, "new.ckpt") == before
    assert replay("log", "new.ckpt").stdout == ticks(0, 60)
    assert replay.show("new.ckpt", 33, "sum") == {"sum": total(33)}
    assert replay.json("verify", "new.ckpt", *INTERP)["ok"]


@pytest.fixture
def wide(replay, tmp_path):
    """A run whose first checkpoint has some frames of pages that never change."""
    (tmp_path / "top.sv").write_text(
        "module top(input clk); int count = 0; reg [31:0] mem [0:140000];\n"
        "always @(posedge clk) begin count <= count + 1; mem[count[3:0]] <= count; end endmodule\n"
    )
    replay("run", *HDL, "--init", "random", "--cycles", 0, "--every", 8, *INTERP, "-o", "run.ckpt")
    replay("resume", "run.ckpt", "--cycles", 40, *INTERP)
    return tmp_path / "run.ckpt"


def test_pages_that_all_checkpoints_share_are_rebuilt_once(replay, wide):
    before = described(replay, wide)
    run_file.erase(wide, run_file.records(wide, "DATA")[2])
    assert "damaged" in replay("show", wide, "count", status=2).stderr
    errors = replay("repair", wide, "-o", "new.ckpt", *INTERP).stderr
    assert "rebuilt: the checkpoint at cycle 0, from the design and the seed" in errors
    assert "re-executing" not in errors
    assert described(replay, "new.ckpt") == before


def test_a_fork_keeps_its_origin_and_cannot_rebuild_its_first_checkpoint(replay, run, tmp_path):
    replay("fork", run, "--at", 20, "-o", "fork.ckpt", *INTERP)
    replay("resume", "fork.ckpt", "--cycles", 200, "--every", 4, *INTERP)
    checkpoints, info = described(replay, "fork.ckpt")
    replay("prune", "fork.ckpt", "--max-size", (tmp_path / "fork.ckpt").stat().st_size - 2000, "-o", "thin.ckpt")
    assert described(replay, "thin.ckpt")[1] == info
    assert info["forks"]

    run_file.erase(tmp_path / "fork.ckpt", run_file.records(tmp_path / "fork.ckpt", "DATA")[1])
    errors = replay("repair", "fork.ckpt", "-o", "new.ckpt", *INTERP, status=2).stderr
    assert "cannot recover cycles 20 to 23 and their logs" in errors
    assert described(replay, "new.ckpt")[0] == checkpoints[1:]
    assert replay.json("verify", "new.ckpt", *INTERP)["ok"]


def test_a_torn_tail_is_no_damage(replay, run):
    last_commit = run_file.records(run, "CMIT")[-2]
    os.truncate(run, run.stat().st_size - 5)
    errors = replay("verify", run, status=2).stderr
    assert f"from byte {last_commit.end} on" in errors
    assert "torn tail" in errors
    assert "damaged" not in errors
    assert "torn tail" in replay("repair", run, "-o", "new.ckpt").stderr
    assert replay.digests("new.ckpt") == replay.digests(run)
    assert replay.digests(run)[0] == 60
    assert replay.json("verify", "new.ckpt", *INTERP)["ok"]


LOSSES = {
    "wiped": lambda path, commit: run_file.erase(path, commit),
    "body wiped": lambda path, commit: run_file.erase(path, run_file.Record("", commit.offset + 40, commit.end)),
    "cut off": lambda path, commit: os.truncate(path, commit.offset),
    "cut off with the copies": lambda path, _: os.truncate(path, run_file.records(path, "CTLG")[-1].end),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_whole_checkpoints_outlive_their_commit_record(replay, echo, loss):
    os.truncate(echo, run_file.records(echo, "CMIT")[-2].end)
    before = described(replay, echo)
    LOSSES[loss](echo, run_file.records(echo, "CMIT")[-1])
    assert described(replay, echo) == before
    for command in (("repair",), ("prune", "--max-size", "1M")):
        replay(*command, echo, "-o", "new.ckpt", "--force")
        assert described(replay, "new.ckpt") == before

    size = echo.stat().st_size
    assert "at cycle 512 already" in replay("resume", echo, "--cycles", 257, status=2).stderr
    assert echo.stat().st_size == size
    replay("resume", echo, "--cycles", 768, *INTERP)
    assert_whole_echo(replay, echo)


@pytest.mark.parametrize(("kind", "back"), [("DATA", 1), ("CTLG", 1), ("CMIT", 2)])
def test_checkpoints_beyond_a_hole_in_the_tail_are_left_to_repair(replay, echo, kind, back):
    before = described(replay, echo)
    run_file.erase(echo, run_file.records(echo, kind)[-back], run_file.records(echo, "CMIT")[-1])
    damaged = echo.read_bytes()
    for command in (("resume", "--cycles", 999), ("prune", "--max-size", len(damaged) - 1)):
        errors = replay(*command, echo, status=2).stderr
        assert "list checkpoints up to cycle 768" in errors
        assert "`replay repair`" in errors
    assert echo.read_bytes() == damaged
    replay("repair", echo, "-o", "new.ckpt", *INTERP)
    assert described(replay, "new.ckpt") == before
    assert_whole_echo(replay, "new.ckpt")


@pytest.mark.parametrize("back", [1, 70])
def test_a_damaged_last_commit_is_left_to_repair(replay, run, back):
    before = described(replay, run)
    run_file.flip(run, run.stat().st_size - back)
    damaged = run.read_bytes()
    for command in (("resume", "--cycles", 99), ("prune", "--max-size", len(damaged) - 1), ("verify",)):
        errors = replay(*command, run, status=2).stderr
        assert "damaged: the commit record at byte" in errors
        assert "`replay repair`" in errors
    assert run.read_bytes() == damaged
    assert "read only up to cycle 40; `replay repair`" in replay("info", run).stderr
    replay("repair", run, "-o", "new.ckpt", *INTERP)
    assert described(replay, "new.ckpt") == before


@pytest.mark.parametrize("command", [("repair",), ("prune", "--max-size", "1M")])
def test_a_copy_does_not_hang_on_its_last_record(replay, run, tmp_path, command):
    replay(*command, run, "-o", "new.ckpt")
    run_file.erase(tmp_path / "new.ckpt", run_file.records(tmp_path / "new.ckpt")[-1])
    assert described(replay, "new.ckpt") == described(replay, run)


def test_a_lost_first_block_is_repaired_from_far_copies(replay, sample, tmp_path):
    replay("run", sample, "--cycles", 3000, "--every", 2, "--inject", "blip[3]@30", *INTERP, "-o", "run.ckpt")
    replay("prune", "run.ckpt", "--max-size", "100K", "-o", "thin.ckpt")
    for name in ("run.ckpt", "thin.ckpt"):
        digests, info = replay.digests(name), described(replay, name)[1]
        run_file.erase(tmp_path / name, run_file.Record("", 0, 4096))
        replay("repair", name, "-o", "new.ckpt", "--force", *INTERP)
        assert (replay.digests("new.ckpt"), described(replay, "new.ckpt")[1]) == (digests, info)
        assert replay("log", "new.ckpt").stdout == ticks(0, 3000)


def test_repair_says_that_the_settings_of_a_resume_are_lost(replay, run):
    replay("resume", run, "--cycles", 64, "--max-size", "1M", *INTERP)
    run_file.erase(run, run_file.records(run, "CTLG")[-1], run_file.records(run, "COPY")[-1])
    errors = replay("repair", run, "-o", "new.ckpt", *INTERP, status=2).stderr
    assert (
        "cannot recover the interval, the size budget and the backend that `resume` set between cycles 60 and 64"
        in errors
    )
    assert replay.digests("new.ckpt")[0] == 64


@pytest.mark.parametrize("command", [("repair",), ("prune", "--max-size", "1M")])
def test_a_copy_replaces_nothing_unasked_and_never_the_run(replay, run, tmp_path, command):
    (tmp_path / "link.ckpt").symlink_to(run)
    (tmp_path / "other").write_text("precious")
    assert "is the run itself" in replay(*command, run, "-o", "link.ckpt", "--force", status=2).stderr
    assert "--force" in replay(*command, run, "-o", "other", status=2).stderr
    assert (tmp_path / "other").read_text() == "precious"
    (tmp_path / "other").write_bytes(run.read_bytes()[:100])
    replay(*command, run, "-o", "other", "--force")
    assert described(replay, "other") == described(replay, run)


def test_repair_rebuilds_logs_and_counts_with_the_live_input(replay, echo):
    before = described(replay, echo)
    run_file.erase(echo, *run_file.records(echo, "DATA")[1:], *run_file.records(echo, "CTLG")[1:])
    replay("repair", echo, "-o", "new.ckpt", *INTERP)
    assert described(replay, "new.ckpt") == before
    assert_whole_echo(replay, "new.ckpt")


def test_repair_says_that_lost_input_ends_the_run(replay, echo):
    run_file.erase(echo, run_file.records(echo, "CTLG")[-2], run_file.records(echo, "COPY")[-2])
    errors = replay("repair", echo, "-o", "new.ckpt", *INTERP, status=2).stderr
    assert "cannot recover cycles 257 to 768: the live input of that time is lost" in errors
    assert replay.digests("new.ckpt")[0] == 256
    assert replay("log", "new.ckpt", "console").stdout == "one"
    assert replay.json("verify", "new.ckpt", *INTERP)["ok"]


def test_pruning_keeps_logs_counts_and_live_input(replay, echo):
    checkpoints, info = described(replay, echo)
    echo.chmod(0o640)
    size = echo.stat().st_size - 5000
    replay("prune", echo, "--max-size", size)
    assert echo.stat().st_size <= size
    assert echo.stat().st_mode & 0o777 == 0o640
    assert described(replay, echo)[1] == info
    assert set(described(replay, echo)[0]) < set(checkpoints)
    assert_whole_echo(replay, echo)


def test_old_checkpoints_thin_out_to_a_coarser_grid(replay, sample, tmp_path):
    replay("run", sample, "--cycles", 3001, "--every", 3, *INTERP, "-o", "run.ckpt")
    kept = []
    for size in ("40k", "15KB"):
        assert "of 1002 checkpoints" in replay("prune", "run.ckpt", "--max-size", size, "-o", size).stderr
        kept.append(described(replay, size)[0])
        assert replay.digests(size) == replay.digests("run.ckpt")
        assert replay("log", size).stdout == ticks(0, 3001)
        assert replay.show(size, 101, "sum", "count") == {"sum": total(101), "count": 101}
    assert 20_000 < (tmp_path / "40k").stat().st_size <= 40 * 1024
    assert (tmp_path / "15KB").stat().st_size <= 15_000
    assert set(kept[1]) < set(kept[0])
    gaps = [after - before for before, after in zip(kept[1], kept[1][1:], strict=False)]
    assert gaps == sorted(gaps, reverse=True)
    assert gaps[0] >= 8 * gaps[-2]
    assert gaps[0] <= 4 * 3000 / len(gaps)
    assert all(cycle % gap == 0 for cycle, gap in zip(kept[1][:-2], gaps, strict=False))
    assert not replay.json("bisect", "40k", "15KB")["diverged"]


def test_a_prune_that_cannot_be_done_changes_nothing(replay, run, start, tmp_path):
    before = run.read_bytes()
    assert "stays as it is" in replay("prune", run, "--max-size", "1.5GiB").stderr
    assert "cannot be kept within 1 KiB" in replay("prune", run, "--max-size", "1K", status=2).stderr
    for size in ("big", "-1", "1X", "nanG", "1e30G"):
        assert "takes a size" in replay("prune", run, f"--max-size={size}", status=2).stderr
    process = start("prune", run, "--max-size", len(before) - 1, preexec_fn=limited_to(1000))
    assert b"File too large" in process.communicate()[1]
    assert process.returncode == 2
    assert run.read_bytes() == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["run.ckpt", "top.design"]


def test_a_budget_holds_across_resumes(replay, sample, start, tmp_path):
    # The limit shows that the file is within its budget at every moment, and not only at the end.
    run = ("run", sample, "--cycles", 1000, "--every", 2, "--max-size", "20K", "-o", "run.ckpt")
    for command in (run, ("resume", "run.ckpt", "--cycles", 2000)):
        process = start(*command, *INTERP, preexec_fn=limited_to(20 * 1024))
        assert process.wait() == 0, process.stderr.read()
    assert "max size     20 KiB" in replay("info", "run.ckpt").stdout
    replay("run", sample, "--cycles", 2000, *INTERP, "-o", "straight.ckpt")
    assert replay.digests("run.ckpt") == replay.digests("straight.ckpt")
    assert replay("log", "run.ckpt").stdout == ticks(0, 2000)
    assert replay.json("verify", "run.ckpt", *INTERP)["ok"]

    replay("resume", "run.ckpt", "--cycles", 2600, "--max-size", 0, *INTERP)
    assert (tmp_path / "run.ckpt").stat().st_size > 20 * 1024


def test_a_resume_that_simulates_nothing_keeps_its_new_settings(replay, run):
    before = run.read_bytes()
    replay("resume", run, "--cycles", 60, "--every", 8)
    assert run.read_bytes() == before
    replay("resume", run, "--cycles", 60, "--every", 25)
    replay("resume", run, "--cycles", 60, "--max-size", len(before) - 200)
    assert run.stat().st_size <= len(before) - 200
    assert "max size" in replay("info", run).stdout
    replay("resume", run, "--cycles", 60, "--max-size", 0)
    assert "max size" not in replay("info", run).stdout
    replay("resume", run, "--cycles", 110, *INTERP)
    assert described(replay, run)[0][-4:] == [60, 75, 100, 110]
    assert replay.json("verify", run, *INTERP)["ok"]


def test_a_run_that_is_moved_goes_on_and_spares_the_file_that_took_its_name(replay, sample, start, tmp_path):
    endless = ("--cycles", 10**15, "--every", 8, "--max-size", "12K", *INTERP)
    process = start("run", sample, *endless, "-o", "run.ckpt")
    process.stdout.readline()
    process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED)
    (tmp_path / "run.ckpt").rename(tmp_path / "kept.ckpt")
    (tmp_path / "run.ckpt").write_text("precious")
    process.send_signal(signal.SIGCONT)
    wait_for(process, lambda: (tmp_path / "kept.ckpt").stat().st_size > 20_000)
    process.terminate()
    assert process.communicate()[1].count(b"warning: run.ckpt was moved, removed or replaced") == 1
    assert (tmp_path / "run.ckpt").read_text() == "precious"
    assert replay.json("verify", "kept.ckpt", *INTERP)["ok"]


def test_a_resume_lets_go_of_the_file_that_it_thinned(run, start):
    original = run.stat()
    with run.open("rb"):  # So no other file gets its inode.
        process = start("resume", run, "--cycles", 10**15, "--max-size", "12K", *INTERP)
        wait_for(process, lambda: not os.path.samestat(run.stat(), original))
        with run.open("rb") as second:
            wait_for(process, lambda: not os.path.samestat(run.stat(), os.fstat(second.fileno())))
        process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, process.pid, os.WSTOPPED)
        held = [path.stat() for path in Path(f"/proc/{process.pid}/fd").iterdir()]
        assert any(os.path.samestat(one, run.stat()) for one in held)
        assert not any(os.path.samestat(one, original) for one in held)


def test_a_budget_that_cannot_be_met_stops_the_run_with_a_commit(replay, sample):
    errors = replay("run", sample, "--cycles", 99, "--every", 8, "--max-size", 999, "-o", "run.ckpt", status=2).stderr
    assert "run.ckpt cannot be kept within 999 bytes: its design, its logs and its first and last checkpoint" in errors
    assert replay.digests("run.ckpt")[0] == 8
    replay("resume", "run.ckpt", "--cycles", 99, "--max-size", "1M")
    assert replay("log", "run.ckpt").stdout == ticks(0, 99)


def test_readers_work_and_writers_wait_while_a_run_thins_itself(replay, sample, start, tmp_path):
    process = start("run", sample, "--cycles", 10**15, "--every", 8, "--max-size", "12K", *INTERP, "-o", "run.ckpt")
    process.stdout.readline()
    thinnings, last = 0, []
    while thinnings < 2:
        checkpoints = described(replay, "run.ckpt")[0]
        thinnings += not set(last) <= set(checkpoints)
        last = checkpoints
        assert replay.show("run.ckpt", last[-1], "count") == {"count": last[-1]}
        assert "in use" in replay("prune", "run.ckpt", "--max-size", "10K", status=2).stderr
        time.sleep(0.01)
    process.send_signal(signal.SIGTERM)
    assert process.wait() == 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["run.ckpt", "top.design"]
    assert replay.json("verify", "run.ckpt", *INTERP)["ok"]


@pytest.mark.parametrize("name", ["out.fst", "out.vcd"])
@pytest.mark.parametrize("room", [1, 100, 700])
def test_a_waveform_on_a_full_disk_is_an_error(run, start, tmp_path, name, room):
    process = start("wave", run, "-o", name, preexec_fn=limited_to(room))
    assert f"cannot write {name}: File too large".encode() in process.communicate()[1]
    assert process.returncode == 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["run.ckpt", "top.design"]
