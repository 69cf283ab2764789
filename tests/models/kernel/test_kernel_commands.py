"""Each command on a run of a model with its own kernels."""

import json

import numpy as np
import pytest
from harness import run_file
from harness.design_file import frame_of
from small_model import COUNTER, COUNTER_MODEL, CPU, MODEL, copy_example, edit, refusal, region, write

STEP = np.arange(6).reshape(2, 3)


@pytest.fixture
def counter(replay):
    write(replay)
    replay("run", "model.toml", "--cycles", 40, "--every", 10, *CPU, "-o", "r")
    return replay


def test_reading_needs_no_source_and_running_does(counter, tmp_path):
    assert b"threadIdx" not in (tmp_path / "r").read_bytes()
    (tmp_path / "k.cu").unlink()
    info = counter.json("info", "r")
    assert (info["float"], info["regions"]) == ("strict", [{"name": "x", "type": "f32", "shape": [2, 3]}])
    assert "-ffp-contract=off" in info["stretches"][0]["build"]
    assert (region(counter, "r", "x", "--at", 20) == 20 * STEP).all()
    assert counter("show", "r", "x[1,2]", "x[4][31]").stdout == "x[1,2]     = 0x43480000  200\nx[1,1][31] = 0x0\n"
    assert counter("show", "r", "x[0,1]", "--csv").stdout == 'instance,status,cycle,"x[0,1]"\n0,running,40,0x42200000\n'
    counter("fork", "r", "--at", 20, "-o", "fork")
    counter("prune", "r", "--max-size", "1M", "-o", "pruned")
    counter("repair", "r", "-o", "repaired")
    for command in (
        ("resume", "--cycles", 50),
        ("verify",),
        ("bisect",),
        ("show", "--at", 25),
        ("fork", "--at", 25, "-o", "f"),
    ):
        assert "add --model" in counter(command[0], "r", *command[1:], status=2).stderr


def test_it_has_no_time_and_no_end(counter):
    assert "has no simulated time" in counter("show", "r", "--at", "100ns", status=2).stderr
    assert "never ends" in counter("resume", "r", *MODEL, status=2).stderr


def test_another_source_is_refused(counter, tmp_path):
    before = (tmp_path / "r").read_bytes()
    resume = ("resume", "r", *MODEL, "--cycles", 50)
    write(counter, COUNTER + "// Edited\n")
    assert "they differ in k.cu" in counter(*resume, status=2).stderr
    write(counter, model=COUNTER_MODEL.replace('"x", 6', '"x", 5'))
    assert "they differ in model.toml" in counter("verify", "r", *MODEL, status=2).stderr
    write(counter, model=COUNTER_MODEL.replace("[model]", '[model]\nfloat = "fast"'))
    assert 'r was recorded with float = "strict"' in counter(*resume, status=2).stderr
    assert "the run keeps its own" in counter("verify", "r", *MODEL).stderr
    assert (tmp_path / "r").read_bytes() == before


def test_a_header_is_part_of_the_source(replay, tmp_path):
    (tmp_path / "a.h").write_text("#define A 1\n")
    write(replay, '#include "a.h"\n' + COUNTER)
    assert "a source" in replay("run", "model.toml", "--cycles", 1, *CPU, "-o", "a.h", "--force", status=2).stderr
    replay("run", "model.toml", "--cycles", 1, *CPU, "-o", "r")
    edit(tmp_path / "a.h", "1", "2")
    assert "they differ in a.h" in replay("resume", "r", *MODEL, "--cycles", 2, status=2).stderr


def test_what_needs_a_design_says_so(counter, tmp_path):
    (tmp_path / "d.vcd").write_text("$enddefinitions $end\n")
    counter("compile", "model.toml", "-o", "x.design")
    for command, reason in {
        ("wave", "r", "-o", "w.vcd"): "has no waveforms",
        ("find", "r", "x[0] == 1"): "this model has its own kernels",
        ("bisect", "r", "d.vcd"): "has no signals to compare with a dump",
        ("bisect", "r", "--trail", 0): "a trail is for designs",
        ("run", "x.design", "--cycles", 1): "its kernels' source is never stored",
        ("run", "k.cu", "--cycles", 1): "needs a model.toml",
        ("show", "r", "y", "-o", "y.npy"): "r has x",
        ("show", "r", "x", "-o", "k.cu"): "would replace k.cu",
        ("show", "r", "x[2,0]"): "x[2,0] is outside f32[2,3]",
        ("verify", "r", "--model", "k.cu"): "--model takes a model.toml",
    }.items():
        assert reason in counter(*command, status=2).stderr


def test_fork_and_seek(counter, tmp_path):
    assert (region(counter, "r", "x", "--at", 27, *MODEL) == 27 * STEP).all()
    edit(tmp_path / "model.toml", '"x", 6', '"x", 3', to="half.toml")
    counter("fork", "r", "--at", 25, *MODEL, "--design", "half.toml", "-o", "f")
    counter("resume", "f", "--model", "half.toml", "--cycles", 30)
    assert (region(counter, "f", "x") == STEP * [[30], [25]]).all()
    edit(tmp_path / "model.toml", "[2, 3]", "[3, 2]", to="turned.toml")
    assert "x is f32[2,3] in the run" in counter("fork", "r", "--design", "turned.toml", "-o", "g", status=2).stderr


def test_state_without_a_value_follows_init(replay):
    write(replay, model=COUNTER_MODEL + '[[region]]\nname = "y"\ntype = "u8"\nshape = 999\n')
    starts = []
    for init, seed in (("ones", 0), ("random", 0), ("random", 0), ("random", 1)):
        replay("run", "model.toml", "--cycles", 0, "--init", init, "--seed", seed, *CPU, "-o", "r", "--force")
        starts.append(region(replay, "r", "y"))
    assert (starts[0] == 255).all()
    assert (starts[1] == starts[2]).all()
    assert (starts[1] != starts[3]).mean() > 0.98
    assert 110 < starts[1].mean() < 145


def test_a_sweep_has_each_instance_as_it_is_alone(replay):
    copy_example(replay, "nbody")
    sweep = ("run", "model.toml", "--cycles", 12, "--instances", 5, *CPU)
    replay(*sweep, "--batch", 5, "--every", 7, "-o", "all")
    type(replay)(replay.folder, {"REPLAY_LANE_MEMORY": "20000"})(*sweep, "-o", "paged")
    assert replay.digests("paged") == replay.digests("all")
    replay(*sweep, "--instance", 3, "-o", "one")
    alone = region(replay, "one", "position")
    assert (region(replay, "all", "position", "--instance", 3) == alone).all()
    assert (region(replay, "all", "position", "--instance", 2) != alone).any()
    assert replay("log", "all", "energy", "--instance", 3).stdout == replay("log", "one", "energy").stdout
    replay("verify", "all", *MODEL)


def test_repair_runs_the_kernels_again(replay, tmp_path):
    copy_example(replay, "heat")
    replay("run", "model.toml", "--cycles", 20, "--every", 10, *CPU, "-o", "r")
    first_part = (tmp_path / "r").stat().st_size
    replay("resume", "r", *MODEL, "--cycles", 60)
    data = bytearray((tmp_path / "r").read_bytes())
    data[first_part + 10_000] ^= 1
    (tmp_path / "hurt").write_bytes(data)
    assert "add --model" in replay("repair", "hurt", "-o", "mended", status=2).stderr
    assert "by re-executing" in replay("repair", "hurt", *MODEL, "-o", "mended").stderr
    assert replay.digests("mended") == replay.digests("r")
    assert replay("log", "mended", "heat").stdout == replay("log", "r", "heat").stdout
    replay("verify", "mended", *MODEL)


EVENTS = """\
__global__ void count(short (*events)[3], int* used, int cycle, int seed) {
    if (threadIdx.x >= cycle % 3 + seed) return;
    const int row = atomicAdd(used, 1);
    if (row < 4) events[row][0] = threadIdx.x, events[row][1] = -cycle;
}
"""
EVENTS_MODEL = """\
region = [{ name = "events", type = "i16", shape = [4, 3], scratch = true }, { name = "used", type = "i32", shape = 1 }]
launch = [{ clear = "used" }, { kernel = "count", grid = 1, block = 8, args = ["events", "used", "cycle", "seed"] }]
ring = [{ name = "seen", region = "events", count = "used", fields = ["who", "when", "spare"], print = true }]
[model]
source = "k.cu"
"""


def test_a_ring_with_a_count(replay):
    write(replay, EVENTS, EVENTS_MODEL)
    rows = [f"{cycle},{who},{-cycle},0\n" for cycle in range(20) for who in range(cycle % 3)]
    printed = replay("run", "model.toml", "--cycles", 8, *CPU, "-o", "r").stdout
    printed += replay("resume", "r", *MODEL, "--cycles", 20, "--batch", 3).stdout
    assert printed == replay("log", "r").stdout == "".join(rows)
    assert replay("log", "r", "seen").stdout == "cycle,who,when,spare\n" + printed
    last = json.loads(replay("log", "r", "seen", "--json").stdout.splitlines()[-1])
    assert last == {"cycle": 19, "instance": 0, "ring": "seen", "fields": {"who": 0, "when": -19, "spare": 0}}
    assert "the ring seen cannot take 5 entries in cycle 0" in refusal(replay, "--seed", 5, *CPU)


def test_a_backend_that_stands_in_is_not_silent(counter, tmp_path, backends):
    if backends["hip"]["available"]:
        pytest.skip("hip must be missing")
    parts = []
    for record in run_file.records(tmp_path / "r"):
        if record.kind in ("DATA", "CTLG"):
            content = run_file.content(tmp_path / "r", record)
            content = content.replace(b"cpu", b"hip") if record.kind == "CTLG" else content
            parts.append((record.kind, frame_of(content, 0), len(content)))
        elif record.kind == "CMIT":
            parts.append(run_file.BARE_COMMIT)
    run_file.forge(tmp_path / "theirs", parts)
    warning = "hip recorded this and is not here"
    assert warning in counter("show", "theirs", "x[0]", "--at", 27, *MODEL).stderr
    assert warning not in counter("show", "theirs", "x[0]", "--at", 20, *MODEL).stderr
