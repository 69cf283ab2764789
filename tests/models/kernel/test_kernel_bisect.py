"""Bisect on models with their own kernels, against NumPy. What takes a GPU is in tests/bundling/kernels.py."""

import os

import numpy as np
import pytest
from harness.program import Replay
from harness.report_page import show
from small_model import COUNTER_MODEL, CPU, MODEL, copy_example, edit, region, ulps, write

CYCLES = 60


def record(replay, model, run_file, *options):
    replay("run", model, "--cycles", CYCLES, "--every", 16, *CPU, "-o", run_file, *options)


@pytest.fixture(scope="module")
def heat(tmp_path_factory):
    """The heat example, strict and with contraction. Its rate is no power of two, so a fused product shows."""
    optimised = {"REPLAY_CXXFLAGS": os.getenv("REPLAY_CXXFLAGS", "").replace("-O0", "-O2")}  # -O0 fuses nothing.
    replay = Replay(tmp_path_factory.mktemp("heat"), optimised)
    if "x86-64-v" not in replay.backends()["cpu"]["detail"]:
        pytest.skip("this processor cannot fuse a product and a sum")
    copy_example(replay, "heat")
    edit(replay.folder / "model.toml", '"strict"', '"contract"', to="fused.toml")
    record(replay, "model.toml", "strict")
    record(replay, "fused.toml", "fused")
    return replay


def both_at(heat, cycle):
    return [region(heat, run, "u", "--at", cycle, *MODEL) for run in ("strict", "fused")]


def test_contraction_is_narrowed_to_the_launch_and_the_elements(heat):
    report = heat.json("bisect", "strict", "fused", *MODEL, status=1)
    a, b = both_at(heat, 1)
    distances = ulps(a, b)
    assert (report["cycle"], report["last_equal_cycle"], report["reproducible"]) == (1, 0, True)
    assert report["setup"] == ["float is strict in a and contract in b"]
    launch = report["launch"]
    assert (launch["name"], launch["kind"], launch["source"]) == ("diffuse", "models", "heat.cu:26")
    for name, found in (("u", report["regions"][-1]), ("next", *launch["regions"])):
        assert (found["name"], found["count"], found["max_ulps"]) == (name, (a != b).sum(), distances.max())
        assert found["max_error"] == np.abs(a - b).max()
        assert [entry["index"] for entry in found["first"]] == np.argwhere(a != b)[:8].tolist()
        for entry in (*found["first"], found["furthest"]):
            at = tuple(entry["index"])
            assert (np.float32(entry["a_value"]), int(entry["b"], 16)) == (a[at], b.view(np.uint32)[at])
            assert entry["ulps"] == distances[at]
    assert "u[{},{}]".format(*np.argwhere(a != b)[0]) in [signal["name"] for signal in report["signals"]]

    text = heat("bisect", "strict", "fused.toml", status=1).stdout
    assert text.startswith("diverged at cycle 1, in the launch diffuse at heat.cu:26\n")
    assert f"u f32[96,128]: {(a != b).sum()} of 12288 differ, by at most {distances.max()} ulp" in text
    assert "cause: these models differ" in text


@pytest.fixture(scope="module")
def history(heat):
    return [both_at(heat, cycle) for cycle in range(CYCLES + 1)]


MEASURES = {
    "1e-5": lambda a, b: np.abs(a - b) > 1e-5,
    "3ulp": lambda a, b: ulps(a, b) > 3,
    "0.00003%": lambda a, b: np.abs(a.astype(float) - b) > 3e-7 * np.maximum(a, b),
}


@pytest.mark.parametrize("bound", MEASURES)
def test_a_tolerance_finds_where_the_error_first_passes_it(heat, history, bound):
    beyond = [MEASURES[bound](a, b).sum() for a, b in history]
    first = next(cycle for cycle, count in enumerate(beyond) if count)
    assert first > 1
    options = ("--only", "u", "--tolerance", bound, "--exhaustive")
    report = heat.json("bisect", "strict", "fused", *MODEL, *options, status=1)
    assert (report["cycle"], report["signal_count"], report["regions"][0]["count"]) == (first, *[beyond[first]] * 2)
    assert (report["launch"]["name"], report["launch"]["kind"]) == ("diffuse", "inputs")


DRIFTS = """\
__global__ void count(float* x, int cycle) { x[0] = 1000 + STEP * cycle, x[1] = STEP * cycle / 1024; }
"""


def test_an_entry_may_be_within_either_of_two_bounds(replay, tmp_path):
    """The large entry is 1% out only once it passes 1010.1, and the small one is then 0.011 from zero."""
    model = COUNTER_MODEL.replace('"x", 6', '"x", "cycle"').replace("[model]", "[model]\ndefines.STEP = 0.0")
    write(replay, DRIFTS, model)
    edit(tmp_path / "model.toml", "STEP = 0.0", "STEP = 1.0", to="other.toml")
    record(replay, "model.toml", "a")

    def first(*bounds):
        flags = [word for bound in bounds for word in ("--tolerance", bound)]
        return replay.json("bisect", "a", "other.toml", *MODEL, *CPU, *flags, status=1)["cycle"]

    assert [first("0.5"), first("1%"), first("0.5,1%"), first("1%", "0.5"), first("0.005, 1%")] == [2, 2, 12, 12, 7]
    assert "two bounds of one kind" in replay("bisect", "a", *MODEL, "--tolerance", "1,2", status=2).stderr
    assert "not '1,'" in replay("bisect", "a", *MODEL, "--tolerance", "1,", status=2).stderr


def test_within_a_tolerance_there_is_no_divergence(heat):
    text = heat("bisect", "strict", "fused", *MODEL, "--ignore", "total", "--tolerance", "0.01").stdout
    assert text.startswith("no divergence beyond 0.01\n")
    assert "as in 4ulp; not '3 bits'" in heat("bisect", "strict", *MODEL, "--tolerance", "3 bits", status=2).stderr
    heat("bisect", "strict", *MODEL, *CPU, "--tolerance", 0)
    heat("bisect", "strict", *MODEL, *CPU, "--exhaustive")


def test_the_report_plots_the_growth_and_maps_the_differences(browser, heat, history):
    heat("bisect", "strict", "fused", *MODEL, "--report", "out.html", status=1)
    show(browser, heat.folder / "out.html")
    assert browser.texts("#launch h2") == ["Just after the launch diffuse"]
    assert "diffuse(const Real* __restrict__ u" in browser.texts("#launch pre")[0]
    points = [title for title in browser.texts("#growth circle title") if ": u " in title]
    assert len(points) > 20
    for title in points:
        a, b = history[int(title.split()[1].rstrip(":"))]
        assert f": {(a != b).sum()} of 12288 differ, by at most {ulps(a, b).max()} ulp" in title
    for section, (a, b) in (("signals", history[1]), ("growth", history[CYCLES])):
        pixels = f"document.querySelector('#{section} canvas').getContext('2d').getImageData(0, 0, 128, 96).data"
        assert browser.evaluate(f"[...{pixels}].filter((_, i) => i % 4 == 3).map(Boolean)") == (a != b).ravel().tolist()
    heat("resume", "out.b.ckpt", "--model", "fused.toml", "--cycles", CYCLES)
    assert heat.digests("out.b.ckpt") == heat.digests("fused")


def test_a_flip_and_a_seed(replay):
    copy_example(replay, "nbody")
    record(replay, "model.toml", "plain")
    record(replay, "model.toml", "flipped", "--inject", "velocity[7,1][3]@21")
    report = replay.json("bisect", "plain", "flipped", *MODEL, status=1)
    assert (report["cycle"], report["cause"]["kind"], report["launch"]) == (21, "injection", None)
    assert [(one["name"], one["count"], one["max_ulps"]) for one in report["regions"]] == [("velocity", 1, 8)]
    record(replay, "model.toml", "seeded", "--seed", 1)
    report = replay.json("bisect", "plain", "seeded", *MODEL, status=1)
    assert (report["cycle"], report["launch"]["name"], report["launch"]["kind"]) == (0, "scatter", "inputs")


HEALS = """\
__global__ void count(float* x, int cycle) { x[0] = cycle == 19 ? VALUE : 0; }
"""


def test_a_difference_that_heals_takes_exhaustive(replay, tmp_path):
    model = COUNTER_MODEL.replace('"x", 6', '"x", "cycle"').replace("[model]", "[model]\ndefines.VALUE = 1")
    write(replay, HEALS, model)
    edit(tmp_path / "model.toml", "VALUE = 1", 'VALUE = "NAN"', to="other.toml")
    record(replay, "model.toml", "a")
    record(replay, "other.toml", "b")
    assert "they differ in model.toml" in replay("bisect", "a", "b", *MODEL, status=2).stderr
    replay("bisect", "a", "b", *MODEL, "--model", "other.toml")
    report = replay.json("bisect", "a", "b", *MODEL, "--model", "other.toml", "--exhaustive", status=1)
    assert (report["cycle"], report["agrees_again"], report["regions"][0]["max_ulps"]) == (20, 21, None)


FORGETFUL = """\
__global__ void prepare(float* fresh) { fresh[threadIdx.x] = 1; }
__global__ void gather(const float* fresh, float* sum) { sum[threadIdx.x] += fresh[threadIdx.x]; }
__global__ void use(float* x, const float* sum) { x[threadIdx.x] += sum[threadIdx.x]; }
"""
FORGETFUL_MODEL = """\
region = [
  { name = "x", type = "f32", shape = 4 },
  { name = "fresh", type = "f32", shape = 8, scratch = true },
  { name = "sum", type = "f32", shape = 4, scratch = true },
]
launch = [
  { kernel = "prepare", grid = 1, block = 4, args = ["fresh"] },
  { kernel = "gather", grid = 1, block = 4, args = ["fresh", "sum"] },
  { kernel = "use", grid = 1, block = 4, args = ["x", "sum"] },
]
[model]
source = "k.cu"
"""


def test_poison_exposes_state_that_was_not_declared(replay, tmp_path):
    write(replay, FORGETFUL, FORGETFUL_MODEL)
    record(replay, "model.toml", "r")
    replay("verify", "r", *MODEL, status=1)
    assert "--poison finds where" in replay("bisect", "r", *MODEL, *CPU, status=1).stdout
    report = replay.json("bisect", "r", *MODEL, "--poison", status=1)
    assert report["cycle"] == 1
    assert [report["launch"][key] for key in ("name", "kind", "detail")] == ["gather", "scratch", "sum"]

    edit(tmp_path / "model.toml", "launch = [", 'launch = [{ clear = "sum" },')
    record(replay, "model.toml", "sound")
    record(replay, "model.toml", "poisoned", "--poison")
    assert replay.digests("poisoned") == replay.digests("sound")
    replay("verify", "sound", *MODEL, "--poison")
    replay("bisect", "sound", *MODEL, "--poison")


UNSTEADY = """\
__global__ void steady(float* x) { x[0] += 1; }
__global__ void count(float* x, int cycle) {
    if (cycle == 20) x[4] = __builtin_ia32_rdtsc() % 16000057;
}
"""


def test_a_backend_that_differs_from_itself(replay):
    """The processor's clock stands in for a GPU's race."""
    first = '[[launch]]\nkernel = "steady"\ngrid = 1\nblock = 1\nargs = ["x"]\n\n[[launch]]'
    write(replay, UNSTEADY, COUNTER_MODEL.replace('"x", 6', '"x", "cycle"').replace("[[launch]]", first))
    record(replay, "model.toml", "a")
    record(replay, "model.toml", "b")
    for others in (CPU, ("b",)):
        report = replay.json("bisect", "a", *others, *MODEL, status=1)
        launch = report["launch"]
        assert (report["cycle"], report["reproducible"], launch["name"], launch["kind"]) == (
            21,
            False,
            "count",
            "itself",
        )
        assert launch["regions"][0]["first"][0]["index"] == [1, 1]
    assert "cause: this backend differs from itself" in replay("bisect", "a", *MODEL, *CPU, status=1).stdout


NOW_AND_THEN = """\
__global__ void count(float* x, int cycle) {
    x[0] += 1;
    if (cycle == 20) x[1] = (__builtin_ia32_rdtsc() * 0x9e3779b97f4a7c15ull) >> 62 == 0;
}
"""


def test_a_race_that_shows_in_only_some_executions(replay):
    write(replay, NOW_AND_THEN, COUNTER_MODEL.replace('"x", 6', '"x", "cycle"').replace("block = 8", "block = 1"))
    run = ("run", "model.toml", "--cycles", 100, *CPU, "--force", "-o")
    replay(*run, "a")
    for _ in range(200):
        replay(*run, "b")
        if replay.digests("b") != replay.digests("a"):
            break
    for _ in range(8):
        report = replay.json("bisect", "a", "b", *MODEL, status=1)
        assert (report["cycle"], report["reproducible"], report["launch"]["kind"]) == (21, False, "itself")
        assert "may have parted in any cycle after 0" in report["notes"][-1]
