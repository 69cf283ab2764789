"""versions/ has a file of each released format version, which must open and resume for ever. Each was recorded with:

    replay run top.sv --top top --clock clk --cycles 100 --every 32 --instances 2 --seed 5 \\
        --inject 'sum[20]@50' --inject 'mem[3][1]@250' -o N.ckpt
    replay resume N.ckpt --cycles 101      # and so on, one cycle at a time, up to 150

3-testbench.ckpt is shard 1 of 2 of five instances of examples/mac/mac.sv, recorded from Python with an interval of 8.
It had rst_n = valid = 1 and b = 3 from cycle 0. In each cycle before 20, `a` was set to the cycle times the instance's
number. In cycle 10, acc[31:24] of instance 3 was set to 0x80.
"""

import re
import shutil
from pathlib import Path

import pytest
from harness import run_file
from harness.design_file import frame_of
from harness.rtl import ROOT

FOLDER = Path(__file__).with_name("versions")
LATEST = int(re.findall(r"run_format_version = (\d+)", (ROOT / "state/file/records.hpp").read_text())[0])
FIRST_RELEASED = 3
WORD = 2**32


def mixed(digest, word, key, salt):
    """design/netlist/history.hpp."""
    a = (word + run_file.xxh3(key) + salt) * 0x85EBCA6B % WORD
    a = (a ^ a >> 15) * 0xC2B2AE35 % WORD
    a ^= a >> 13
    b = (a + word) * 0x27D4EB2F % WORD
    return [(digest[0] + a) % WORD, (digest[1] + (b ^ b >> 16)) % WORD]


def by_arithmetic(stop):
    """The cycle, the digests and the log of top.sv."""
    total, mem, outputs, ring, lines = 0, [0] * 2048, [0, 0], [0, 0], []
    for cycle in range(stop):
        outputs = mixed(outputs, total, b"sum ", cycle * 0x9E3779B1)
        if cycle % 16 == 0:
            ring = mixed(ring, total, b"sum %0d\n", cycle * 0x9E3779B1 + len(lines) * 0x2C1B3C6D)
            lines.append(f"sum {total}\n" * 2)
        mem[cycle * 37 % 2048] = total
        total = (total + cycle) ^ (cycle + 1 == 50) << 20
        mem[3] ^= (cycle + 1 == 250) << 1
    history, state = [*outputs, len(lines), 0, *ring], [0, stop, *mem, total]
    digests = run_file.digests([([stop, 0, 5, 0, instance, 0, 0, 0, *history], state) for instance in (0, 1)])
    return (stop, *digests), "".join(lines)


@pytest.fixture(params=range(FIRST_RELEASED, LATEST + 1))
def old(request, tmp_path):
    path = Path(shutil.copy(FOLDER / f"{request.param}.ckpt", tmp_path / "run.ckpt"))
    assert path.read_bytes()[8] == request.param
    return path


def test_it_opens_and_resumes(replay, old):
    before = old.read_bytes()
    assert replay.digests(old) == by_arithmetic(150)[0]
    assert replay.show(old, 77, "count", instance=1) == {"count": 77}
    assert old.read_bytes() == before

    replay("resume", old, "--cycles", 300, "--backend", "interp")
    assert (replay.digests(old), replay("log", old).stdout) == by_arithmetic(300)
    assert replay.json("verify", old, "--backend", "interp")["ok"]
    assert old.read_bytes()[8] == LATEST
    assert run_file.records(old, "ROOT")


def test_it_is_repaired_and_pruned(replay, old):
    frames = run_file.records(old, "DATA")
    run_file.flip(old, frames[0].offset + 9)
    run_file.erase(old, frames[5])
    replay("repair", old, "-o", "new.ckpt", "--backend", "interp")
    replay("prune", "new.ckpt", "--max-size", (old.parent / "new.ckpt").stat().st_size - 1000)
    replay("resume", "new.ckpt", "--cycles", 300, "--backend", "interp")
    assert (replay.digests("new.ckpt"), replay("log", "new.ckpt").stdout) == by_arithmetic(300)


def test_a_shard_that_a_testbench_drove_opens_and_resumes(replay, tmp_path):
    old = shutil.copy(FOLDER / "3-testbench.ckpt", tmp_path)
    assert replay.json("info", old)["shard"] == {"index": 1, "count": 2, "instances": 5}
    replay("resume", old, "--cycles", 30, "--backend", "interp")
    assert replay.json("verify", old, "--backend", "interp")["ok"]
    for instance in (2, 3, 4):
        for cycle in (10, 11, 20, 30):
            total = sum(3 * instance * min(earlier, 19) for earlier in range(cycle - 1))
            assert (
                replay.show(old, cycle, "acc", instance=instance)["acc"]
                == total + (instance == 3 and cycle > 10) * 2**31
            )


def test_a_newer_version_is_left_alone(replay, tmp_path):
    newer = b"\x89RUN\r\n\x1a\n" + (LATEST + 1).to_bytes(4, "little") + b"who knows what" * 10
    (tmp_path / "run.ckpt").write_bytes(newer)
    for command in (("info",), ("resume", "--cycles", 5), ("repair", "-o", "new.ckpt"), ("prune", "--max-size", 1)):
        errors = replay(*command, "run.ckpt", status=2).stderr
        assert f"format version {LATEST + 1}, and this program reads up to {LATEST}; it needs a newer replay" in errors
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [newer]


@pytest.mark.parametrize(("version", "commit_size"), [(1, 0), (2, 56), (3, 56)])
def test_a_file_from_before_the_first_release_is_refused_as_such(replay, tmp_path, version, commit_size):
    commit = bytes(commit_size)
    path = tmp_path / "run.ckpt"
    run_file.forge(path, [("CMIT", frame_of(commit, 0) if commit else b"", len(commit))])
    old = path.read_bytes()[:8] + bytes([version]) + path.read_bytes()[9:]
    path.write_bytes(old)
    for command in (("info",), ("resume", "--cycles", 5), ("repair", "-o", "new.ckpt"), ("prune", "--max-size", 1)):
        assert (
            "run.ckpt was written by a build from before release 0.1.0" in replay(*command, path.name, status=2).stderr
        )
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [old]
