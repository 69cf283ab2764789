"""Design files of other versions and from other people. versions/N.design was compiled from top.sv by version N.

2.design had REPLAY_DENSE_BYTES=0, so its memory is sparse. 3-sparse.ckpt is the run of it that the first test makes.
"""

import re
import struct

import pytest
from harness.design_file import BLOCK, frame_of, sealed
from harness.program import run
from harness.rtl import ROOT

from released.test_versions import FOLDER, by_arithmetic

LATEST = int(re.findall(r"format_version = (\d+)", (ROOT / "design/file/design_file.cpp").read_text())[0])


@pytest.mark.parametrize("version", range(1, LATEST + 1))
def test_each_version_runs(replay, version):
    design = FOLDER / f"{version}.design"
    assert design.read_bytes()[8] == version
    setup = ("--instances", 2, "--seed", 5, "--inject", "sum[20]@50", "--backend", "interp")
    printed = replay("run", design, "--cycles", 150, *setup, "-o", "run.ckpt").stdout
    (cycle, digest, history), lines = by_arithmetic(150)
    assert (replay.digests("run.ckpt")[::2], printed) == ((cycle, history), lines)
    assert replay.digests("run.ckpt")[1] == (digest if version == 1 else replay.digests(FOLDER / "3-sparse.ckpt")[1])
    assert not replay.json("bisect", "run.ckpt", FOLDER / "3.ckpt", "--backend", "interp")["diverged"]


def test_a_newer_version_says_so(replay, tmp_path):
    (tmp_path / "new.design").write_bytes(sealed(b"who knows what", LATEST + 1))
    errors = replay("run", "new.design", "--cycles", 1, status=2).stderr
    assert f"format version {LATEST + 1}, and this program reads up to {LATEST}; it needs a newer replay" in errors


def cells_of_one_byte(blocks):
    """A message whose list of cells is one of bytes, which Cap'n Proto would take for a list of structs."""
    count = blocks * BLOCK
    root = struct.pack("<IHH", 0, 0, 4) + bytes(24) + struct.pack("<II", 1, count << 3 | 2)
    return frame_of(struct.pack("<II", 0, (len(root) + count) // 8) + root, blocks)


HOSTILE = {
    "8 GiB of zeros": (frame_of(b"", 1 << 16), "more than the limit of 2 GiB"),
    "1 GiB of zeros": (frame_of(b"", 1 << 13), "unpacks to more than this process has memory for"),
    "a false claim of 1 GiB": (frame_of(b"", 1, claimed=1 << 30), "damaged: it does not decompress"),
    "33 million cells of one byte": (cells_of_one_byte(256), "damaged: its message is malformed"),
}


@pytest.mark.caps_memory
@pytest.mark.parametrize("case", HOSTILE)
def test_a_small_file_that_asks_for_much_is_refused_under_a_cap(tmp_path, case):
    frame, cause = HOSTILE[case]
    (tmp_path / "big.design").write_bytes(sealed(frame))
    capped = "ulimit -v 400000 -t 5; exec replay run big.design --cycles 1 -o run.ckpt"
    assert cause in run("bash", "-c", capped, cwd=tmp_path, status=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["big.design"]


def test_the_compiler_names_what_is_beyond_a_limit(replay, tmp_path):
    (tmp_path / "top.sv").write_text("""module top(input clk, output reg [65536:0] x);
        always @(posedge clk) x <= x * x;
    endmodule""")
    errors = replay("compile", "top.sv", "--top", "top", "--clock", "clk", "-o", "top.design", status=2).stderr
    assert "top.sv:2: a product or quotient has 65537 bits, and the limit is 65536" in errors
