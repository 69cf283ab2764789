"""The compile cache under whole programs. tests/runtime/compile_cache_test.cpp has its rules."""

import os
import shutil
import signal
import time

import pytest
from designs.sample import HDL, SOURCE, ticks

CPU = ("--cycles", 20, "--backend", "cpu")


@pytest.fixture
def places(tmp_path, monkeypatch):
    """The cache, and the folder for temporary files."""
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("REPLAY_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    return tmp_path / "cache", tmp_path / "tmp"


def test_runs_share_a_cache_that_keeps_nothing(sample, start, places, monkeypatch):
    monkeypatch.setenv("REPLAY_CACHE_SIZE", "0")
    for process in [start("run", sample, *CPU) for _ in range(2)]:
        assert (process.communicate()[0].decode(), process.returncode) == (ticks(0, 20), 0)
    assert [list(folder.iterdir()) for folder in places] == [[], []]


def test_the_next_compilation_clears_up_after_a_killed_one(replay, sample, start, places, tmp_path, monkeypatch):
    cache, temporary = places
    compiler = os.environ.get("REPLAY_CXX") or shutil.which("c++")
    script = tmp_path / "slow-c++"
    script.write_text(f"""#!/bin/sh
        case "$*" in *.cpp*) if [ -n "$STALL" ]; then touch "$STALL"; exec sleep 300; fi; esac
        exec "{compiler}" "$@"
    """)
    script.chmod(0o700)
    monkeypatch.setenv("REPLAY_CXX", str(script))
    (temporary / "replay-sample").mkdir()

    def stalled(name):
        process = start("run", sample, *CPU, env={**os.environ, "STALL": str(tmp_path / name)}, process_group=0)
        while not (tmp_path / name).exists():
            assert process.poll() is None
            time.sleep(0.01)
        return process

    def kill(process):
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    living = stalled("first")
    try:
        kept = set(temporary.iterdir())
        kill(stalled("second"))
        assert len(list(temporary.iterdir())) == 3
        assert replay("run", sample, *CPU).stdout == ticks(0, 20)
        assert set(temporary.iterdir()) == kept
    finally:
        kill(living)
    assert len(list(cache.iterdir())) == 1


@pytest.mark.parametrize("home", [None, "/proc/nobody", "/dev/null"])
def test_a_run_compiles_and_records_with_no_home_to_write_in(replay, tmp_path, monkeypatch, home):
    for name in ("REPLAY_CACHE", "XDG_CACHE_HOME", "HOME"):
        monkeypatch.delenv(name, raising=False)
    if home:
        monkeypatch.setenv("HOME", home)
    monkeypatch.setenv("TMPDIR", "")
    (tmp_path / "top.sv").write_text(SOURCE)
    assert replay("run", *HDL, *CPU, "-o", "run.ckpt").stdout == ticks(0, 20)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["run.ckpt", "top.sv"]
