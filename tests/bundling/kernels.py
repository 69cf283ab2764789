"""What only a real GPU shows of models with their own kernels. None of the divergences here is injected."""

import os
import shlex
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from harness.program import Replay
from harness.rtl import EXAMPLES, ROOT

FOLDERS = {
    "nbody": EXAMPLES / "nbody",
    "heat": EXAMPLES / "heat",
    **{name: ROOT / "tests/models/kernel" / name for name in ("features", "lockstep", "groups", "pointers")},
}
MODEL = ("--model", "model.toml")
# With this, `hip` runs on the NVIDIA GPU. See tests/vendors/forwarded.cpp.
FORWARDED = {"ROCM_PATH": str(ROOT / "forwarded")}

Edits = dict[str, str]
LARGE = {"width = 128": "width = 1001", "height = 96": "height = 700"}  # Its pages are hashed on the GPU.
HUGE = {"width = 128": "width = 4200", "height = 96": "height = 4200"}  # Its checkpoints are saved while it runs on.
RSQRT = {"USE_RSQRT = 0": "USE_RSQRT = 1"}
FLOAT_ATOMICS = {"FLOAT_ATOMICS = 0": "FLOAT_ATOMICS = 1", '"u64"': '"f32"'}


def edit(file: Path, edits: Edits) -> None:
    text = file.read_text()
    for old, new in edits.items():
        assert old in text, old
        text = text.replace(old, new)
    file.write_text(text)


def set_up(replay: Replay, name: str, edits: Edits) -> Path:
    folder = shutil.copytree(FOLDERS[name], replay.folder or Path(), dirs_exist_ok=True)
    edit(folder / "model.toml", edits)
    return folder


def record(replay: Replay, file: str, backend: str, *options: object, cycles: int = 40) -> None:
    replay("run", "model.toml", "--cycles", cycles, "--backend", backend, "-o", file, *options)


def bisect(replay: Replay, *files: object) -> tuple[Any, ...]:
    report = replay.json("bisect", *files, *MODEL, status=1)
    launch = report["launch"]
    assert launch, report
    assert launch["regions"][0]["count"] > 0, report
    return report["cycle"], launch["name"], launch["kind"], report["reproducible"]


def has_the_cpus_bits(name: str, edits: Edits, instances: int, gpu: str, replay: Replay) -> None:
    set_up(replay, name, edits)
    record(replay, "cpu.ckpt", "cpu", "--instances", instances)
    record(replay, "gpu.ckpt", gpu, "--instances", instances, "--every", 6, cycles=17)
    replay("resume", "gpu.ckpt", *MODEL, "--cycles", 40, "--batch", 5)
    if replay.digests("gpu.ckpt") != replay.digests("cpu.ckpt"):
        raise AssertionError(replay("bisect", "gpu.ckpt", "cpu.ckpt", *MODEL, status=1).stdout)
    assert {stretch["backend"] for stretch in replay.json("info", "gpu.ckpt")["stretches"]} == {gpu}
    replay("bisect", "gpu.ckpt", *MODEL, "--exhaustive")


def has_groups_without_headers(gpu: str, replay: Replay) -> None:
    """Only the toolkit's libraries are to be found."""
    home = (replay.folder or Path()) / "toolkit"
    home.mkdir()
    (home / "lib64").symlink_to(Path(os.getenv("CUDA_HOME", "/usr/local/cuda"), "lib64"))
    has_the_cpus_bits(
        "groups", {}, 1, gpu, Replay(replay.folder, {**replay.env, "CUDA_HOME": str(home)}, replay.timeout)
    )


def through_forwarded_hip(check: Callable[[str, Replay], None], replay: Replay) -> None:
    check("hip", Replay(replay.folder, {**replay.env, **FORWARDED}, replay.timeout))


def bisects_with_pointers(gpu: str, replay: Replay) -> None:
    """The GPU and the CPU take turns at the regions' addresses, in one process."""
    folder = set_up(replay, "pointers", {})
    record(replay, "gpu.ckpt", gpu)
    shutil.copy(folder / "pointers.cu", folder / "other.cu")
    shutil.copy(folder / "model.toml", folder / "other.toml")
    edit(folder / "other.cu", {"+= 10;": "+= mesh->middle[0] < 70 ? 10 : 11;"})
    edit(folder / "other.toml", {"pointers.cu": "other.cu"})
    for backend in ("cpu", gpu):
        found = bisect(replay, "gpu.ckpt", "other.toml", "--backend", backend)
        assert found == (8, "step", "models", True), found


def finds_contraction(gpu: str, replay: Replay) -> None:
    folder = set_up(replay, "heat", {})
    record(replay, "strict.ckpt", gpu)
    edit(folder / "model.toml", {'"strict"': '"contract"'})
    record(replay, "fused.ckpt", gpu)
    assert (found := bisect(replay, "strict.ckpt", "fused.ckpt")) == (1, "diffuse", "models", True), found


def finds_a_maths_function(gpu: str, replay: Replay) -> None:
    set_up(replay, "nbody", RSQRT)
    record(replay, "gpu.ckpt", gpu, cycles=400)
    assert (found := bisect(replay, "gpu.ckpt")) == (1, "attract", "backends", True), found
    assert bisect(replay, "gpu.ckpt", "--tolerance", 1e-5, "--report", "out.html")[0] > 1


def finds_a_racing_sum(gpu: str, replay: Replay) -> None:
    set_up(replay, "heat", FLOAT_ATOMICS | LARGE)
    record(replay, "gpu.ckpt", gpu)
    record(replay, "cpu.ckpt", "cpu")
    for files in (("gpu.ckpt",), ("cpu.ckpt", "gpu.ckpt")):
        assert (found := bisect(replay, *files))[1:] == ("add_up", "itself", False), found


def finds_undeclared_state(gpu: str, replay: Replay) -> None:
    set_up(replay, "heat", {'clear = "total"': 'clear = "next"', "shape = [1]": "shape = [1]\nscratch = true"})
    record(replay, "gpu.ckpt", gpu)
    assert (found := bisect(replay, "gpu.ckpt", "--poison")) == (0, "add_up", "scratch", True), found


def survives_a_fault(edits: Edits, cycle: int, gpu: str, replay: Replay) -> None:
    folder = set_up(replay, "heat", {'"width * height"]': '"width * height", "cycle"]', **edits})
    stray = f"size_t cells, int cycle) {{\n    if (cycle == {cycle}) u += 1ll << 40;"
    edit(folder / "heat.cu", {"size_t cells) {": stray})
    run = ("run", "model.toml", "--cycles", 60, "--every", 16, "--backend", gpu, "-o", "gpu.ckpt")
    text = replay(*run, status=2).stderr
    assert "the launch add_up (model.toml:" in text and f"failed on {gpu} in cycle {cycle}" in text, text
    assert replay.json("info", "gpu.ckpt")["checkpoints"] == list(range(0, cycle + 1, 16))
    replay("resume", "gpu.ckpt", *MODEL, "--cycles", cycle)
    record(replay, "cpu.ckpt", "cpu", cycles=cycle)
    assert replay.digests("gpu.ckpt") == replay.digests("cpu.ckpt")


def adds_dynamic_to_static_shared_memory(gpu: str, replay: Replay) -> None:
    """Each part is under 48 KiB, and their sum is over it."""
    folder = set_up(replay, "nbody", {'"softening"]': '"softening"]\nshared = 49152'})
    edit(
        folder / "nbody.cu",
        {"    __shared__ float4 tile": "    extern __shared__ char more[];\n    __shared__ float4 tile"},
    )
    record(replay, "gpu.ckpt", gpu)


def warns_without_its_gpu(gpu: str, replay: Replay) -> None:
    set_up(replay, "heat", {})
    record(replay, "gpu.ckpt", gpu)
    elsewhere = Replay(replay.folder, {**replay.env, "CUDA_VISIBLE_DEVICES": "-1", "HIP_VISIBLE_DEVICES": "-1"})
    text = elsewhere("show", "gpu.ckpt", "total", "--at", 5, *MODEL).stderr
    assert f"{gpu} recorded this and is not here" in text, text


def print_transcripts(name: str, edits: Edits, commands: dict[str, int], replay: Replay) -> None:
    """What docs/guide/kernel-models.md quotes. `commands` has the status that each must end with."""
    set_up(replay, name, edits)
    text = f"--- examples/{name}, with {' and '.join(edits.values())}\n"
    for command, status in commands.items():
        result = replay(*shlex.split(command), status=status)
        text += f"$ replay {command}\n{result.stderr}{result.stdout}"
    print(text, end="")


HUNT = {"run model.toml --cycles 1000 -o gpu.ckpt": 0, "bisect gpu.ckpt --model model.toml": 1}
GROWTH = {"bisect gpu.ckpt --model model.toml --tolerance 1e-3 --report growth.html": 1}
TRANSCRIPTS: dict[str, Callable[[Replay], None]] = {
    "the transcript of a hunt": partial(print_transcripts, "nbody", RSQRT, HUNT | GROWTH),
    "the transcript of a race": partial(print_transcripts, "heat", FLOAT_ATOMICS, HUNT),
    "the transcript of a fault": partial(
        print_transcripts,
        "heat",
        {'"width * height"]': '"width * height + 1"]'},
        {"run model.toml --cycles 1000 --backend cpu -o cpu.ckpt": 2},
    ),
}


CHECKS: dict[str, Callable[[str, Replay], None]] = {
    "nbody": partial(has_the_cpus_bits, "nbody", {}, 1),
    "heat": partial(has_the_cpus_bits, "heat", {}, 1),
    "a large plate": partial(has_the_cpus_bits, "heat", LARGE, 2),
    "features": partial(has_the_cpus_bits, "features", {}, 3),
    "cooperative groups": partial(has_the_cpus_bits, "groups", {}, 1),
    "stored pointers": partial(has_the_cpus_bits, "pointers", {}, 3),
    "stored pointers on two sides": bisects_with_pointers,
    "contraction": finds_contraction,
    "a maths function": finds_a_maths_function,
    "a racing sum": finds_a_racing_sum,
    "undeclared state": finds_undeclared_state,
    "a fault": partial(survives_a_fault, {}, 40),
    "a fault in the first cycle of a huge plate": partial(survives_a_fault, HUGE, 0),
    "shared memory of both kinds": adds_dynamic_to_static_shared_memory,
    "a missing GPU": warns_without_its_gpu,
}


def kernel_checks(backends: list[str]) -> dict[str, Callable[[Replay], None]]:
    gpus = [backend for backend in backends if backend in ("cuda", "hip")]
    checks: dict[str, Callable[[Replay], None]] = {
        f"{name} on {gpu}": partial(check, gpu) for gpu in gpus for name, check in CHECKS.items()
    }
    if "cuda" in gpus:
        # Its lock among a warp's lanes would hang a wavefront.
        checks["warps in lockstep on cuda"] = partial(has_the_cpus_bits, "lockstep", {}, 1, "cuda")
        checks["cooperative groups with no toolkit on cuda"] = partial(has_groups_without_headers, "cuda")
    if gpus == ["cuda"]:
        for name in (
            "heat",
            "nbody",
            "cooperative groups",
            "stored pointers",
            "stored pointers on two sides",
            "a fault",
        ):
            checks[f"{name} on forwarded hip"] = partial(through_forwarded_hip, CHECKS[name])
    return checks | TRANSCRIPTS if gpus else checks
