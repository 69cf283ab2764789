"""--shard and merge."""

import itertools
import shutil

import pytest
from harness import run_file
from harness.program import Replay, run

# Instance i ends at cycle 40 * (i + 1), and prints and covers on the way.
SOURCE = """\
module top(input clk, input [7:0] id, input [7:0] noise, output reg [15:0] count = 0, output reg [15:0] sum = 0);
  always @(posedge clk) begin
    count <= count + 1;
    sum <= sum + noise;
    if (count % 16 == id % 4) $display("%0d at %0d", id, count);
    if (count == 40 * (id + 1) - 1) $finish;
    odd: cover (count[0]);
  end
endmodule
"""
CONFIG = """\
[design]
top = "top"
sources = ["top.sv"]
[[clock]]
port = "clk"
[inputs]
id = "instance"
noise = "random"
"""


@pytest.fixture(scope="module")
def design(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shards")
    (folder / "top.sv").write_text(SOURCE)
    (folder / "sim.toml").write_text(CONFIG)
    Replay(folder)("compile", "sim.toml", "-o", "top.design")
    return folder / "top.design"


def record(replay, design, name, *options, cycles=200, instances=7):
    fixed = ("--cycles", cycles, "--instances", instances, "--backend", "interp", "--force")
    replay("run", design, *fixed, "-o", name, *options)


@pytest.mark.parametrize("cycles", [0, 200, 1000])
def test_shards_merge_into_the_unsplit_run_in_any_order(replay, design, cycles):
    common = ("--seed", 5, "--inject", "sum[3]@70")
    record(replay, design, "whole", "--every", 32, *common, cycles=cycles)
    for shard, every in enumerate((8, 32, 16)):
        record(replay, design, shard, "--shard", f"{shard}/3", "--every", every, *common, cycles=cycles)
    infos = [replay.json("info", shard) for shard in range(3)]
    assert [(info["first_instance"], info["instances"]) for info in infos] == [(0, 2), (2, 2), (4, 3)]
    assert infos[1]["shard"] == {"index": 1, "count": 3, "instances": 7}

    for order in itertools.permutations(range(3)):
        replay("merge", *order, "-o", "merged", "--force")
        assert replay.digests("merged") == replay.digests("whole")
    merged, whole = replay.json("info", "merged"), replay.json("info", "whole")
    assert set(merged["checkpoints"]) >= set(whole["checkpoints"])
    assert (merged["shard"], merged["running"], merged["injections"]) == (None, whole["running"], whole["injections"])
    for ring in ((), ("cover",)):
        assert replay("log", "merged", *ring).stdout == replay("log", "whole", *ring).stdout
    replay("verify", "merged")
    for name in ("merged", "whole"):
        replay("resume", name, "--cycles", 1000)
    assert replay.digests("merged") == replay.digests("whole")
    assert replay.digests("merged")[0] == 280


def test_long_logs_are_merged_in_order(replay, tmp_path):
    (tmp_path / "top.sv").write_text('module top(input clk); always @(posedge clk) $display("%0t", $time); endmodule')
    options = ("top.sv", "--top", "top", "--clock", "clk", "--cycles", 12_000, "--instances", 3, "--every", 8192)
    for shard in range(2):
        replay("run", *options, "--shard", f"{shard}/2", "-o", shard)
    replay("run", *options, "-o", "whole")
    replay("merge", 1, 0, "-o", "merged")
    assert replay("log", "merged", "--json").stdout == replay("log", "whole", "--json").stdout


def test_missing_repeated_and_foreign_shards_are_refused(replay, design, tmp_path):
    for shard in range(3):
        record(replay, design, shard, "--shard", f"{shard}/3")
    shutil.copy(tmp_path / "1", tmp_path / "copy")
    record(replay, design, "whole")
    record(replay, design, "seed", "--shard", "2/3", "--seed", 1)
    record(replay, design, "init", "--shard", "2/3", "--init", "ones")
    record(replay, design, "flip", "--shard", "2/3", "--inject", "sum[0]@5")
    record(replay, design, "half", "--shard", "1/2")
    record(replay, design, "more", "--shard", "2/3", instances=8)
    record(replay, design, "short", "--shard", "2/3", cycles=100)
    replay("fork", 2, "--at", 0, "-o", "fork")
    (tmp_path / "top.sv").write_text(SOURCE.replace("sum + noise", "sum - noise"))
    (tmp_path / "sim.toml").write_text(CONFIG)
    record(replay, "sim.toml", "edit", "--shard", "2/3")
    for last, message in {
        "copy": "shard 1/3 is given twice: as 1 and as copy",
        "whole": "whole is not a shard",
        "fork": "fork is not a shard",
        "seed": "0 and seed are not shards of one sweep: their seeds differ",
        "init": "their --init differs",
        "flip": "their injections differ",
        "half": "different numbers of shards",
        "more": "their --instances differ",
        "edit": "their designs differ",
        "short": "short stops at cycle 100, and 1 goes on to 160; resume it",
    }.items():
        assert message in replay("merge", 0, 1, last, "-o", "merged", status=2).stderr
    assert "of 3 shards, these are missing: 0, 2" in replay("merge", 1, "-o", "merged", status=2).stderr
    assert "is one of the shards" in replay("merge", 0, 1, 2, "-o", 2, "--force", status=2).stderr
    assert "exists" in replay("merge", 0, 1, 2, "-o", "whole", status=2).stderr
    run_file.erase(tmp_path / "2", run_file.records(tmp_path / "2", "DATA")[-1])
    assert "`replay repair`" in replay("merge", 0, 1, 2, "-o", "merged", status=2).stderr
    assert not list(tmp_path.glob("merged")) + list(tmp_path.glob(".replay-*"))

    replay("resume", "short", "--cycles", 200)
    replay("merge", 0, 1, "short", "-o", "merged")
    assert replay.digests("merged") == replay.digests("whole")


@pytest.mark.parametrize("shard", ["3/3", "0/0", "1", "-1/2", "a/b", "1/2/3"])
def test_a_bad_shard_is_refused(replay, design, shard):
    assert "--shard takes K/N" in replay("run", design, "--cycles", 1, f"--shard={shard}", status=2).stderr


def test_no_shard_is_empty(replay, design):
    errors = replay("run", design, "--cycles", 1, "--instances", 2, "--shard", "0/3", status=2).stderr
    assert "3 shards need at least as many instances, and there are 2" in errors


@pytest.mark.parametrize("count", [1, 3, 9])
def test_the_shards_of_verify_and_find_cover_each_cycle_once(replay, design, count):
    record(replay, design, "run", "--every", 32)
    spans, matches = [], []
    for shard in (f"{index}/{count}" for index in range(count)):
        spans.append(replay.json("verify", "run", "--shard", shard))
        found = replay.json("find", "run", "count % 32 != 7", "--all", "--instance", 6, "--shard", shard, status=None)
        matches += [cycle for match in found["matches"] for cycle in range(match["from"], match["to"] + 1)]
    assert sum(span["intervals"] for span in spans) == 7
    assert [0, *(span["to"] for span in spans)] == [*(span["from"] for span in spans), 200]
    assert matches == [cycle for cycle in range(201) if cycle % 32 != 7]


def test_more_shards_than_the_limit_on_open_files_are_merged(replay, design):
    shards = range(40)
    for shard in shards:
        record(replay, design, shard, "--shard", f"{shard}/40", cycles=5, instances=40)
    record(replay, design, "whole", cycles=5, instances=40)
    run("prlimit", "--nofile=24:", "replay", "merge", *shards, "-o", "merged", cwd=replay.folder)
    assert replay.digests("merged") == replay.digests("whole")
