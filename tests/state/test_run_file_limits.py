"""A small run file that asks for gigabytes is refused, and one that the writer made never is."""

import struct

import pytest
from harness import run_file
from harness.design_file import BLOCK, frame_of
from harness.player import write_config
from harness.program import Replay, run

GIB = 1 << 30
SOURCE = """\
module top(input clk, output reg [31:0] n = 0, output reg [3999:0] line = 0);
  always @(posedge clk) begin n <= n + 1; if (&n) line <= ~line; end
endmodule
"""
TRACE = '[[trace]]\nname = "t"\nsignals = ["n", "line"]\n'


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    Replay(folder)("compile", write_config(folder, SOURCE, TRACE), "-o", "top.design")
    Replay(folder)("run", "top.design", "--cycles", 0, "--backend", "interp", "-o", "run.ckpt")
    return folder


def part(kind, content, blocks=0):
    return kind, frame_of(content, blocks), len(content) + blocks * BLOCK


def hostile(honest, case):
    """The records of a run, with a GiB of zeros in its heap and a catalog that asks for too much."""
    frames = [run_file.content(honest, record) for record in run_file.records(honest, "DATA")]
    catalog = run_file.content(honest, run_file.records(honest, "CTLG")[0])
    more = []
    if case == "design":
        size = struct.pack("<Q", len(frames[0]))
        assert catalog.count(size) == 1
        catalog = catalog.replace(size, struct.pack("<Q", GIB))
    elif case == "tables":
        catalog = catalog[:-8] + struct.pack("<Q", GIB)  # The last field of the last checkpoint.
    elif case == "catalog":
        more = [part("CTLG", b"", GIB // BLOCK)]
    elif case == "frame":
        more = [part("DATA", b"", GIB // BLOCK)]
    zeros = [part("DATA", b"", 8)] * 1024
    return [*(part("DATA", frame) for frame in frames), *zeros, part("CTLG", catalog), *more, run_file.BARE_COMMIT]


@pytest.mark.caps_memory
@pytest.mark.parametrize(
    ("case", "cause"),
    [
        ("design", "its design is over the limit"),
        ("tables", "trace tables is over the limit"),
        ("catalog", f"claims {GIB} bytes, which is over the limit"),
        ("frame", f"claims {GIB} bytes, which is over the limit of 1048576"),
    ],
)
def test_a_small_file_that_asks_for_much_is_refused_under_a_cap(folder, tmp_path, case, cause):
    run_file.forge(tmp_path / "big.ckpt", hostile(folder / "run.ckpt", case))
    assert (tmp_path / "big.ckpt").stat().st_size < 200_000
    for command in ("log big.ckpt t", "prune big.ckpt --max-size 20K"):
        assert (
            cause in run("bash", "-c", f"ulimit -v 400000 -t 5; exec replay {command}", cwd=tmp_path, status=2).stderr
        )


def test_tables_that_compress_very_well_are_read_back(replay, folder, tmp_path):
    cycles = 100_000  # Of 512 bytes each.
    replay("run", folder / "top.design", "--cycles", cycles, "--every", 10**6, "--backend", "cpu", "-o", "run.ckpt")
    replay("prune", "run.ckpt", "--max-size", "1M", "-o", "thin.ckpt")
    assert "found no damage" in replay("repair", "thin.ckpt", "-o", "new.ckpt").stderr
    assert run_file.records(tmp_path / "new.ckpt", "FILL")
    assert (tmp_path / "new.ckpt").stat().st_size < cycles * 512 / 100
