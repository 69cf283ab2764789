"""Each folder here has the files that record.py made with a release, and what that release said of them."""

import json
import shutil
from pathlib import Path

import pytest

from released.contents import RESUMED_TO, contents, options_for

FOLDER = Path(__file__).with_name("91f2837")
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
SETUP = ("--seed", 5, "--init", "random", "--inject", "sum[3]@70", "--inject", "mem[2][1]@350")


@pytest.fixture(autouse=True)
def copies(tmp_path):
    shutil.copytree(FOLDER, tmp_path, dirs_exist_ok=True)


@pytest.mark.parametrize("run_file", EXPECTED)
def test_a_run_opens_whole_and_unchanged(replay, run_file):
    assert contents(replay, run_file) == EXPECTED[run_file]["stored"]
    assert replay.json("verify", run_file, *options_for(run_file, "interp"))["ok"]
    assert (replay.folder / run_file).read_bytes() == (FOLDER / run_file).read_bytes()


@pytest.mark.parametrize("engine", ["interp", "cpu"])
@pytest.mark.parametrize("run_file", EXPECTED)
def test_a_run_resumes_to_the_same_digests(replay, run_file, engine):
    replay("resume", run_file, "--cycles", RESUMED_TO, *options_for(run_file, engine))
    assert contents(replay, run_file) == EXPECTED[run_file]["resumed"]


def test_a_design_file_gives_the_same_run(replay, backend):
    replay("run", "board.design", *SETUP, "--cycles", RESUMED_TO, "--backend", backend, "-o", "new.ckpt")
    assert contents(replay, "new.ckpt") == EXPECTED["sweep.ckpt"]["resumed"]


def test_shards_merge_into_the_sweep(replay):
    replay("merge", "shard-1.ckpt", "shard-0.ckpt", "-o", "merged.ckpt")
    assert contents(replay, "merged.ckpt") == EXPECTED["sweep.ckpt"]["stored"]


@pytest.mark.parametrize("run_file", ["sweep.ckpt", "live.ckpt"])
def test_a_run_bisects_clean_against_its_sources(replay, run_file):
    assert "no divergence" in replay("bisect", run_file, "board.toml", "--backend", "interp").stdout
