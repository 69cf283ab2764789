"""A wrong file of 3 GB is refused after a look at its start, as a run, a design, a trail or a report."""

import os
import subprocess
from pathlib import Path

import pytest

COMMANDS = [
    *(f"{command} FILE" for command in ("info", "show", "log", "verify", "bisect", "bisect run.ckpt")),
    *(f"{command} FILE -o new.ckpt" for command in ("repair", "fork", "merge", "prune --max-size 1M")),
    "resume FILE --cycles 1",
    "find FILE 1",
    "wave FILE -o new.vcd",
    "run FILE --cycles 1",
    "compile FILE -o new.design",
    "fork run.ckpt --design FILE -o new.ckpt",
    "bisect run.ckpt run.ckpt --report FILE --force",
    "fork run.ckpt -o FILE --force",
]
FILES = {"zeros.ckpt": b"", "zeros.design": b"", "log.html": b'{"time": 0}\n', "padded.design": b"RPLYDSGN\1\0\0\0"}


def bytes_read():
    """By this process and the children that it has waited for."""
    return int(Path("/proc/self/io").read_text().split()[1])


@pytest.mark.caps_memory
@pytest.mark.parametrize("name", FILES)
def test_a_huge_wrong_file_is_refused_unread(replay, sample, tmp_path, name):
    replay("run", sample, "--cycles", 1, "--backend", "interp", "-o", "run.ckpt")
    (tmp_path / name).write_bytes(FILES[name])
    os.truncate(tmp_path / name, 3 * 10**9)
    for command in COMMANDS:
        before = bytes_read()
        capped = f"ulimit -v 1000000; exec replay {command.replace('FILE', name)}"
        result = subprocess.run(["bash", "-c", capped], cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 2, command
        assert name in result.stderr or "HDL files need" in result.stderr, command
        assert "memory" not in result.stderr, command
        assert bytes_read() - before < 50e6, command
