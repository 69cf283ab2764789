"""`log`, `show` and `find` on a recording of a GPU program."""

import json

import numpy as np
from harness.solver import field_after, relax_at


def test_log_lists_the_launches_with_their_arguments(solver, replay):
    solver.record()
    lines = [line.split(maxsplit=1) for line in replay("log", "run.ckpt").stdout.splitlines()]
    assert [int(cycle) for cycle, _ in lines] == list(range(1, 89))
    assert lines[relax_at(17) - 1][1] == "relax<<<16, 64>>>(buffer2, buffer1, 1024, 0.25, 17)"
    assert replay("log", "run.ckpt", "--all").stdout.count("a download of 4 bytes from buffer4") == 4


def test_show_gives_a_buffer_after_any_launch(solver, replay, tmp_path):
    solver.record("--every", 30)
    assert relax_at(13) + 1 == 30
    replay("show", "run.ckpt", "buffer2", "--at", 30, "-o", "stored.npy")
    solver("show", "run.ckpt", "buffer2", "--at", relax_at(17) + 1, "-o", "computed.npy")
    for name, steps in (("stored", 14), ("computed", 18)):
        array = np.load(tmp_path / f"{name}.npy")
        assert (array.dtype, array.tolist()) == (np.float32, field_after(steps))
    assert replay.json("show", "run.ckpt", "visits", "--at", 60)["values"] == ["28"]
    assert "give its program" in replay("show", "run.ckpt", "buffer2", "--at", 31, status=2).stderr
    assert "has no buffer9" in replay("show", "run.ckpt", "buffer9", "--at", 30, status=2).stderr


def test_find_gives_the_first_infinity(solver, kernels):
    solver.record(name="clean.ckpt")
    solver("find", "clean.ckpt", "nan", status=1)
    broken = solver.with_kernels(kernels("-DNAN_AT=21"))
    broken.record("--probe", 0, "--every", 30)
    for start in (0, 35):
        found = json.loads(broken("find", "run.ckpt", "nan", "--from", start, "--json").stdout)
        told = [found[key] for key in ("cycle", "name", "buffer", "index", "value")]
        assert told == [relax_at(21), "relax", "buffer2", 77, "inf"]
