"""Recording where there is no flock, no sync of a folder, no renameat2 and no hard link."""

import errno
import os
import signal
import time

import pytest
from designs.sample import ticks, total
from harness.program import run
from harness.rtl import ROOT

INTERP = ("--backend", "interp")
ENDLESS = ("--cycles", 10**15, "--every", 1000, *INTERP, "-o", "run.ckpt")


@pytest.fixture(scope="module")
def shim(tmp_path_factory):
    library = tmp_path_factory.mktemp("shim") / "shim.so"
    run("c++", "-shared", "-fPIC", ROOT / "tests/harness/plain_file_system.cpp", "-o", library)
    return library


@pytest.fixture(autouse=True)
def _plain(shim, sample, monkeypatch):
    if "REPLAY_SANITIZER" in os.environ:
        pytest.skip("a sanitizer must be the first library")
    monkeypatch.setenv("LD_PRELOAD", str(shim))


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize("number", [errno.ENOSYS, errno.EOPNOTSUPP, errno.EINVAL, 524])
def test_every_writer_works(replay, sample, tmp_path, monkeypatch, number):
    monkeypatch.setenv("UNSUPPORTED", str(number))
    for _ in range(2):
        replay("run", sample, "--cycles", 200, "--every", 2, *INTERP, "-o", "run.ckpt", "--force")
    replay("resume", "run.ckpt", "--cycles", 400, "--max-size", "15K", *INTERP)
    replay("prune", "run.ckpt", "--max-size", "10K")
    replay("repair", "run.ckpt", "-o", "new.ckpt")
    assert replay.show("new.ckpt", 400, "sum") == {"sum": total(400)}
    assert names(tmp_path) == ["new.ckpt", "run.ckpt", "top.design"]


def test_the_compile_cache_works(replay, sample, tmp_path, monkeypatch):
    monkeypatch.setenv("REPLAY_CACHE", str(tmp_path / "cache"))
    assert replay("run", sample, "--cycles", 20, "--backend", "cpu").stdout == ticks(0, 20)
    assert len(names(tmp_path / "cache")) == 1


def begun(start, sample, folder):
    process = start("run", sample, *ENDLESS)
    while not (folder / "run.ckpt").exists():
        assert process.poll() is None
        time.sleep(0.01)
    return process


def test_there_is_one_writer_and_a_killed_one_does_not_count(replay, sample, start, tmp_path):
    process = begun(start, sample, tmp_path)
    assert "is in use" in replay("resume", "run.ckpt", "--cycles", 10**15, status=2).stderr
    assert "is in use" in replay("run", sample, *ENDLESS, "--force", status=2).stderr
    process.kill()
    process.wait()
    stop = replay.digests("run.ckpt")[0] + 5
    replay("resume", "run.ckpt", "--cycles", stop, *INTERP)
    assert replay.show("run.ckpt", stop, "sum") == {"sum": total(stop)}
    assert names(tmp_path) == ["run.ckpt", "top.design"]


def test_a_writer_on_another_machine_loses_its_claim_after_a_minute_and_then_stops(replay, sample, start, tmp_path):
    process = begun(start, sample, tmp_path)
    process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED)
    stopped = time.time()
    (claim,) = tmp_path.glob(".replay-lock-*")
    claim.write_text("elsewhere 1 1")
    assert "is in use" in replay("resume", "run.ckpt", "--cycles", 10**15, status=2).stderr

    os.utime(claim, (stopped - 61, stopped - 61))
    replay("resume", "run.ckpt", "--cycles", replay.digests("run.ckpt")[0] + 5, *INTERP)
    resumed = (tmp_path / "run.ckpt").read_bytes()
    time.sleep(max(stopped + 1.1 - time.time(), 0))  # A claim is looked at once a second.
    process.send_signal(signal.SIGCONT)
    assert b"another process took it over" in process.communicate()[1]
    assert (tmp_path / "run.ckpt").read_bytes() == resumed
