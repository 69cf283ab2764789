"""Unmodified GPU programs on a real GPU. It needs nvcc, PyTorch, CuPy and JAX on the node."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Any

from harness.program import Replay, run
from harness.rtl import ROOT
from harness.solver import FOLDER, Solver, relax_at, require_right_sums

REAL = ROOT / "tests/hosts/real"
# XLA picks its kernels by timing them, so two plain runs would differ.
SETTLED_JAX = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "XLA_FLAGS": "--xla_gpu_autotune_level=0"}
Command = Sequence[object]


def require(holds: bool, told: object) -> None:
    if not holds:
        raise AssertionError(str(told)[:3000])


def with_env(replay: Replay, **settings: object) -> Replay:
    return replace(replay, env={**replay.env, **{name: str(value) for name, value in settings.items()}})


def compile_runtime(replay: Replay, *flags: str) -> Path:
    program = (replay.folder or Path()) / re.sub(r"\W", "", "runtime" + "".join(flags))
    run("nvcc", "-arch=native", "-O2", "-g", *flags, REAL / "runtime.cu", "-o", program)
    return program


def kill_after_a_checkpoint(command: Command, replay: Replay, launches: int) -> None:
    def has_checkpoint() -> bool:
        info = replay("info", "killed.ckpt", "--json", status=None).stdout
        return bool(info) and any(one >= launches for one in json.loads(info)["checkpoints"])

    words = [*map(str, ("replay", "record", "-o", "killed.ckpt", "--every", launches, "--", *command))]
    with subprocess.Popen(
        words,
        cwd=replay.folder,
        env={**os.environ, **replay.env, "LINGER": "60"},
        stdout=subprocess.DEVNULL,
        process_group=0,
    ) as one:
        while one.poll() is None and not has_checkpoint():
            time.sleep(0.1)
        os.killpg(one.pid, signal.SIGKILL)
    was_running = replay.json("info", "killed.ckpt")["running"]
    require(one.returncode == -signal.SIGKILL and was_running, "it ended before the kill")


def repeats(command: Command, replay: Replay, results: Callable[[str], str] = str) -> None:
    """`results` leaves the timings out of what the program prints."""
    name = Path(str(command[-1 if command[0] == sys.executable else 0])).name
    # A short program would end before its first commit, so the shell waits to be killed.
    command = ("sh", "-c", '"$@" && sleep "${LINGER:-0}"', "sh", *command)
    expected = results(run(*command, cwd=replay.folder, env=replay.env, timeout=replay.timeout).stdout)

    def prints_the_same(*words: str) -> str:
        result = replay(*words, "--", *command)
        lines = zip_longest(results(result.stdout).splitlines(), expected.splitlines())
        differing = [pair for pair in lines if pair[0] != pair[1]]
        require(not differing, f"`{' '.join(words)}` and the program alone print {differing}")
        return result.stderr

    prints_the_same("record", "-o", "run.ckpt")
    launches = replay.json("info", "run.ckpt")["cycle"]
    kill_after_a_checkpoint(command, replay, launches * 2 // 5)
    told = prints_the_same("resume", "killed.ckpt")
    prints_the_same("resume", "run.ckpt")
    compared = replay("bisect", "run.ckpt", "killed.ckpt", status=None)
    require(compared.returncode == 0, compared)
    print(f"{name}: {launches} launches;", told.strip().splitlines()[-1])


def bisected(replay: Replay, command: Command) -> Any:
    found = replay("bisect", "run.ckpt", "--json", "--", *command, status=1).stdout
    require(json.loads(found)["launch"] is not None, found)
    return json.loads(found)


def launches_of(replay: Replay, name: str) -> list[int]:
    lines = map(json.loads, replay("log", "run.ckpt", "--json").stdout.splitlines())
    return [line["cycle"] for line in lines if name in line["name"]]


def runtime_repeats(flags: tuple[str, ...], arguments: tuple[object, ...], replay: Replay) -> None:
    repeats((compile_runtime(replay, *flags), *arguments), replay)


def runtime_is_bisected(flag: str, rate: float, kernel: str, index: int, kind: str, replay: Replay) -> None:
    plain = compile_runtime(replay)
    replay("record", "-o", "run.ckpt", "--probe", 200, "--", plain, 50)
    found = bisected(replay, (compile_runtime(replay, flag) if flag else plain, 50, rate))
    launch = found["launch"]
    require(
        (found["cycle"], launch["name"], launch["kind"]) == (launches_of(replay, kernel)[index], kernel, kind), found
    )
    require("runtime.cu:" in launch["place"] and len(launch["regions"]) == 1, found)


def limits_are_named(replay: Replay) -> None:
    plain, managed = compile_runtime(replay), compile_runtime(replay, "-DMANAGED_VARIABLE")
    for program, limit in ((plain, "managed"), (plain, "mapped"), (managed, "managed")):
        command = (program, 50, 0.25, limit if program == plain else "")
        recorded = replay("record", "-o", "run.ckpt", "--force", "--", *command)
        require(f"{limit} " in recorded.stderr and recorded.stdout == run(*command).stdout, (command, recorded))
        replay("verify", "run.ckpt", "--", *command)


def members_are_told_from_padding(architecture: str, replay: Replay) -> None:
    program = (replay.folder or Path()) / "members"
    run("nvcc", f"-arch={architecture}", "-O2", REAL / "members.cu", "-o", program)
    repeats((program,), replay)
    for name, launch in {"PRIME": 1, "DAMP": 2, "NODE": 2, "PULSE": 3, "SCALE": 919}.items():
        refusal = with_env(replay, **{name: 3})("resume", "run.ckpt", "--", program, status=2).stderr
        require(f"at launch {launch}," in refusal, (name, refusal))


def host_memory_is_compared(ways: Sequence[str], replay: Replay) -> None:
    program = (replay.folder or Path()) / "in_place"
    run("nvcc", "-arch=native", "-O2", "-Xcompiler=-no-pie", REAL / "in_place.cu", "-o", program)
    for way in ways:
        there, command = replace(replay, folder=program.parent / way), (program, *way.split())
        (program.parent / way).mkdir()
        repeats(command, there)
        refusal = with_env(there, CHANGE_AT=300)("resume", "run.ckpt", "--", *command, status=2).stderr
        require("in place" in refusal or "with other bytes" in refusal, (way, refusal))
    print("the last run's memory was", run(*command).stdout.split()[-1])


def line_of(text: str) -> str:
    lines = (REAL / "train.py").read_text().splitlines()
    return f"train.py:{next(number for number, line in enumerate(lines, 1) if text in line)}"


def race_is_found(replay: Replay) -> None:
    replay, command = with_env(replay, STEPS=200, RACE_FROM=120), (sys.executable, REAL / "train.py")
    replay("record", "-o", "run.ckpt", "--", *command)
    found = bisected(replay, command)
    require((found["cycle"], found["launch"]["kind"]) == (launches_of(replay, "indexFunc")[0], "itself"), found)
    require(found["launch"]["place"].endswith(line_of("index_add_")), found)


def scalar_is_found(replay: Replay) -> None:
    replay, command = with_env(replay, STEPS=200), (sys.executable, REAL / "train.py")
    replay("record", "-o", "run.ckpt", "--", *command)
    found = bisected(with_env(replay, RATE_FROM=130), command)
    require((found["cycle"], found["launch"]["kind"]) == (launches_of(replay, "MulFunctor")[130], "inputs"), found)
    require(found["launch"]["place"].endswith(line_of("0.75")) and "0.75" in found["launch"]["detail"], found)


def factors_stop_a_resume(replay: Replay) -> None:
    command = (sys.executable, REAL / "gather.py")
    recorded = replay("record", "-o", "run.ckpt", "--", *command)
    require(replay("resume", "run.ckpt", "--", *command).stdout == recorded.stdout, "the resumed run differs")
    for name, kernel, step in (("GAIN", "MulFunctor", 0), ("LATE_GAIN", "MulFunctor", 400), ("RATE", "multi_", 300)):
        refusal = with_env(replay, **{name: 0.5})("resume", "run.ckpt", "--", *command, status=2).stderr
        require(f"at launch {launches_of(replay, kernel)[step]}," in refusal, (name, refusal))


def race_needs_no_rehearsal(replay: Replay) -> None:
    command = (sys.executable, REAL / "classify.py")
    recorded = replay("record", "-o", "run.ckpt", "--", *command)
    resumed = replay("resume", "run.ckpt", "--", *command)
    require(resumed.stdout == recorded.stdout and "done again" not in resumed.stderr, resumed)
    refusal = with_env(replay, GAIN=0.5)("resume", "run.ckpt", "--", *command, status=2).stderr
    launch = int(re.findall(r"error: at launch (\d+),", refusal)[0])
    require("MulFunctor" in refusal and round(launch / replay.json("info", "run.ckpt")["cycle"], 2) == 0.7, refusal)


def script_repeats(name: str, settings: dict[str, object], replay: Replay) -> None:
    repeats((sys.executable, REAL / name), with_env(replay, **settings))


def hip_is_forwarded(replay: Replay) -> None:
    folder = replay.folder or Path()
    for name, flags in (("plain", ()), ("edited", ("-DEDIT_FROM=23",))):
        run("nvcc", "-arch=native", "-cubin", *flags, FOLDER / "kernels.cu", "-o", folder / name)
    env = {"ROCM_PATH": str(ROOT / "forwarded"), "HIP_LIBRARY": str(ROOT / "forwarded/lib/libamdhip64.so.6")}
    solver = Solver(folder, (ROOT / "bin/solver", "hip", folder / "plain"), env)
    require_right_sums(solver.record().stdout)
    found = solver.with_kernels(folder / "edited").bisect()
    require((found["cycle"], found["launch"]["kind"]) == (relax_at(23), "models"), found)
    Solver(folder, (ROOT / "bin/solver", "cuda", folder / "plain")).record(name="cuda.ckpt")
    replay("bisect", "run.ckpt", "cuda.ckpt")
    solver.set(REST=1, CRASH_AT=35).record("--every", 30, name="crashed.ckpt", status=128 + signal.SIGABRT)
    require(
        solver.set(REST=1)("resume", "crashed.ckpt").stdout == solver.set(REST=1).alone(), "the resumed run differs"
    )


def program_checks(_backends: list[str]) -> dict[str, Callable[[Replay], None]]:
    return {
        "PyTorch": partial(script_repeats, "train.py", {"STEPS": 1500}),
        "JAX": partial(script_repeats, "descend.py", {"STEPS": 15000, **SETTLED_JAX}),
        "CuPy": partial(script_repeats, "waves.py", {"STEPS": 5000}),
        "a race in PyTorch": race_is_found,
        "a scalar in PyTorch": scalar_is_found,
        "factors in a resume of PyTorch": factors_stop_a_resume,
        "a resume of PyTorch with a race": race_needs_no_rehearsal,
        "members in machine code": partial(members_are_told_from_padding, "native"),
        "members in PTX": partial(members_are_told_from_padding, "compute_75"),
        "host memory in place": partial(
            host_memory_is_compared, ("pinned", "mapped", "registered", "struct", "stored")
        ),
        "host memory in copies": partial(host_memory_is_compared, ("function", "array")),
        "host memory that is not pinned": partial(
            host_memory_is_compared, ("pageable", "pageable static", "struct static", "stored static")
        ),
        "static cudart, two threads": partial(runtime_repeats, (), (4000, 0.25, "threads")),
        "shared cudart, per-thread streams": partial(
            runtime_repeats, ("-cudart=shared", "--default-stream=per-thread"), (4000,)
        ),
        "an edited kernel": partial(runtime_is_bisected, "-DEDITED", 0.25, "relax", 20, "models"),
        "fast maths": partial(runtime_is_bisected, "--use_fast_math", 0.25, "excite", 0, "models"),
        "a changed scalar": partial(runtime_is_bisected, "", 0.5, "relax", 20, "inputs"),
        "limits": limits_are_named,
        "forwarded HIP": hip_is_forwarded,
    }
