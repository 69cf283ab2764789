"""`bisect` of GPU programs, on the mock of each vendor's driver."""

import json
import os
import subprocess
from dataclasses import replace

import pytest
from harness.solver import FOLDER, field_after, relax_at

RELAX_LINE = next(i for i, line in enumerate((FOLDER / "solver.cpp").read_text().splitlines(), 1) if "// RELAX" in line)


def verdict(found):
    return found["cycle"], found["launch"]["name"], found["launch"]["kind"]


def write_trail(solver, recording, first, last):
    command = map(str, ("replay", "bisect", recording, "--trail", first, "--to", last, "--", *solver.command))
    with (solver.folder / f"{recording}.trail").open("wb") as trail:
        subprocess.run(command, cwd=solver.folder, env=os.environ | solver.env, stdout=trail, check=True)
    return f"{recording}.trail"


@pytest.mark.parametrize("probed", [0, 1000])
def test_padding_and_scratch_are_not_the_answer(solver, replay, probed):
    solver.set(PADDING=1).record("--probe", probed, "--every", 30)
    other = solver.set(PADDING=2)
    other.record("--probe", probed, "--every", 30, name="other.ckpt")
    for found in (other.bisect(status=0), replay.json("bisect", "run.ckpt", "other.ckpt")):
        assert not found["diverged"]
        assert "never reached the host" in found["notes"][0]
    assert verdict(other.bisect("--exhaustive"))[:2] == (21, "gather")


def test_an_edited_kernel(solver, kernels, replay):
    solver.record()
    edited = solver.with_kernels(kernels("-DEDIT_FROM=23"))
    edited.record(name="edited.ckpt")
    live = edited.bisect()
    for found in (live, replay.json("bisect", "run.ckpt", "edited.ckpt", status=1)):
        assert verdict(found) == (relax_at(23), "relax", "models")
        (region,) = found["launch"]["regions"]
        assert (region["name"], region["count"], region["first"][0]["index"]) == ("buffer2", 1, [300])
        before = field_after(23)
        right = before[300] + 0.25 * (before[301] - before[300])
        assert float(region["first"][0]["a_value"]) == pytest.approx(right, rel=1e-6)
        assert float(region["first"][0]["b_value"]) == pytest.approx(right * 1.0001, rel=1e-6)
        assert 800 < region["max_ulps"] < 1700  # A ten-thousandth of 2^23 to 2^24.
    assert "solver.cpp:" in live["launch"]["place"]
    assert f"solver.cpp:{RELAX_LINE}," in live["notes"][-1]


@pytest.mark.parametrize("probed", [0, 1000])
@pytest.mark.parametrize(
    ("change", "expected", "detail"),
    [
        ({"RATE_FROM": 26, "RATE": 0.5}, (relax_at(26), "relax", "inputs"), "argument 4 is 0.25 in a and 0.5 in b"),
        ({"DAMPING_AT": 26}, (relax_at(26) + 1, "damp", "inputs"), "at byte 8 of argument 1, a has 0.999"),
        ({"EXTRA_AT": 26, "NUDGE": 100}, (relax_at(26), "nudge", "models"), "only b launches nudge<<<1, 8>>>"),
        ({"OFFSET": 1}, (1, "an upload of 4096 bytes to buffer1", "inputs"), "has other bytes"),
        ({"POKE": 1}, (1, "an upload of 4 bytes to buffer1+36", "models"), "only b makes"),
    ],
    ids=["scalar", "member", "launch", "upload", "extra upload"],
)
def test_a_change_in_the_host(solver, probed, change, expected, detail):
    solver.record("--probe", probed, "--every", 30)
    found = solver.set(**change).bisect()
    assert verdict(found) == expected
    assert detail in found["launch"]["detail"]


@pytest.mark.parametrize("probed", [0, 1000])
def test_a_kernel_that_races(solver, probed):
    solver = solver.set(RACE_FROM=20, STEPS=120)
    solver.record("--probe", probed, "--every", 30)
    found = solver.bisect()
    assert verdict(found)[1:] == ("scatter", "itself")
    # Two runs may give the same sum by chance, and then a later launch of it is the first to differ.
    assert (found["cycle"] - relax_at(30)) % 23 == 0
    assert found["launch"]["regions"][0]["name"] == "buffer4"


def test_step_is_found_again_after_a_launch_that_changes_nothing(solver, replay):
    solver.record()
    solver.set(EXTRA_AT=5).record(name="extra.ckpt")
    assert "1 call had no partner" in replay.json("bisect", "run.ckpt", "extra.ckpt")["notes"][0]
    solver.set(EXTRA_AT=5, RATE_FROM=12, RATE=0.5).record(name="both.ckpt")
    assert verdict(replay.json("bisect", "run.ckpt", "both.ckpt", status=1)) == (relax_at(12), "relax", "inputs")


def test_threads_may_take_their_turns_in_any_order(solver, replay):
    """Each thread starts late by its own number of milliseconds, counted from either end."""
    solver.set(THREADS=3, LAG=20).record()
    solver.set(THREADS=3, LAG=-20).record(name="other.ckpt")
    assert not replay.json("bisect", "run.ckpt", "other.ckpt")["diverged"]
    solver.set(THREADS=3, LAG=-20, RATE_FROM=12, RATE=0.5).record(name="changed.ckpt")
    assert verdict(replay.json("bisect", "run.ckpt", "changed.ckpt", status=1))[1:] == ("relax", "inputs")


def test_pointers_to_buffers_that_have_moved_are_not_the_answer(solver):
    solver.record()
    assert not solver.set(SHIFT=1).bisect(status=0)["diverged"]
    assert verdict(solver.set(SHIFT=1, RATE_FROM=0, RATE=0.5).bisect()) == (1, "relax", "inputs")
    assert verdict(solver.set(SHIFT=1, DAMPING_AT=0).bisect()) == (2, "damp", "inputs")


def test_the_only_rebuilt_launch_between_two_probes_is_named(solver, kernels):
    """A kernel's 4th and 6th launches are probed, and its 5th is not."""
    solver.with_kernels(kernels("-DEDIT_FROM=23")).record("--probe", 0)
    found = solver.with_kernels(kernels("-DEDIT_FROM=4")).bisect()
    assert verdict(found) == (relax_at(4), "relax", "models")
    assert "solver.cpp:" in found["launch"]["place"]


def test_a_graph_is_one_launch(solver, kernels):
    solver = solver.set(GRAPH=1)
    solver.record()
    cycle, name, kind = verdict(solver.with_kernels(kernels("-DEDIT_FROM=0")).bisect())
    assert (cycle, kind) == (1, "models")
    assert name.endswith("of relax, damp")


def test_a_program_that_ends_early(solver):
    solver.record()
    found = solver.set(CRASH_AT=13).bisect()
    assert found["cycle"] == relax_at(13)
    assert "Aborted" in found["launch"]["detail"]


def test_two_vendors_are_compared_from_their_recordings_and_trails_narrow_the_result(on, kernels, replay):
    nvidia, amd = on("cuda"), on("hip").with_kernels(kernels("-DEDIT_FROM=26"))
    nvidia.record("--probe", 0, "--every", 20, name="a")
    amd.record("--probe", 0, "--every", 20, name="b")
    on("hip").record(name="same")
    assert not replay.json("bisect", "a", "same")["diverged"]
    rough = replay.json("bisect", "a", "b", status=1)
    assert (rough["guarantee"], rough["launch"]) == ("interval", None)
    first, last = rough["last_equal_cycle"], rough["cycle"]
    assert 40 <= first < relax_at(26) <= last <= 60
    assert f"--trail {first} --to {last}" in rough["notes"][-1]
    trails = write_trail(nvidia, "a", first, last), write_trail(amd, "b", first, last)
    assert verdict(replay.json("bisect", "a", "b", *trails, status=1)) == (relax_at(26), "relax", "backends")
    assert json.loads(amd("bisect", "a", trails[0], "--json", status=1).stdout)["cycle"] == relax_at(26)
    assert "another recording" in replay("bisect", "same", "b", trails[0], status=2).stderr


def test_a_tolerance(solver, kernels):
    solver.set(PADDING=1).record()
    edited = solver.with_kernels(kernels("-DEDIT_FROM=23"))
    assert not edited.bisect("--tolerance", "1%", status=0)["diverged"]
    assert edited.bisect("--tolerance", "4ulp")["cycle"] == relax_at(23)
    # One edit makes an error of 0.01%, and so it takes a second.
    assert edited.bisect("--tolerance", "0.015%")["cycle"] == relax_at(24)


def test_the_statuses_for_git_and_the_report(on, kernels, tmp_path):
    solver = on("cuda")
    solver.record()
    solver("bisect", "run.ckpt", "--git")
    replace(solver, command=("./not-built",))("bisect", "run.ckpt", "--git", status=125)
    replace(solver, command=("false",))("bisect", "run.ckpt", "--git", status=125)
    edited = solver.with_kernels(kernels("-DEDIT_FROM=23"))
    text = edited("bisect", "run.ckpt", "--git", "--report", "out.html", status=1).stdout
    for told in (text, (tmp_path / "out.html").read_text()):
        assert "two builds differ on equal inputs" in told
        assert "buffer2" in told
