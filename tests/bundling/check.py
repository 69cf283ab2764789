"""Runs from a bundle, on the node. Each stage is a set of checks that run side by side."""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import permutations
from pathlib import Path

from campaigns.real_designs import BANNER
from harness import broken_shift, sorter
from harness.program import Replay, run
from harness.rtl import ROOT

from bundling.kernels import FORWARDED, kernel_checks
from bundling.programs import program_checks
from bundling.testbenches import host_code_checks, testbench_checks

CASE_CYCLES = 64
EXAMPLE_CYCLES = 60_000
SANITIZER = ("compute-sanitizer", "--error-exitcode", "99")
CUDA_TESTS = "*on cuda,*over cuda,*CUDA*"
HIP_TESTS = "*on hip,*over hip,HIP gives*"
SHARDS = 12
WITH_THREADS = {"lagging_clock", "later_rounds", "primitive_clock", "procedures"}

Checks = dict[str, Callable[[Replay], None]]


def expect(got: object, expected: object) -> None:
    if got != expected:
        raise AssertionError(f"got {got!r:.600}, expected {expected!r:.600}")


def run_to_success(command: tuple[object, ...], replay: Replay) -> str:
    result = run(*command, cwd=replay.folder, env=replay.env, status=None, timeout=replay.timeout)
    if result.returncode != 0:
        raise AssertionError(f"exit status {result.returncode}\n{(result.stdout + result.stderr)[-3000:]}")
    return result.stdout


def run_tests(command: tuple[object, ...], replay: Replay) -> None:
    totals = re.findall(r"^(?:All tests passed|test cases:).*", run_to_success(command, replay), re.MULTILINE)
    print(f"{next(word.name for word in command if isinstance(word, Path))}:", *totals)


def prints_as_expected(design: Path, backend: str, replay: Replay, schedule: str = "batch") -> None:
    command = ("run", design, "--cycles", CASE_CYCLES, "--backend", backend, "--schedule", schedule)
    if design.stem in WITH_THREADS and (backend == "webgpu" or schedule == "intra"):
        expect("processes" in replay(*command, status=2).stderr, True)
    else:
        expect(replay(*command).stdout, design.with_suffix(".out").read_bytes().decode(errors="surrogateescape"))


def resumes(design: Path, first: str, second: str, replay: Replay) -> None:
    replay("run", design, "--cycles", EXAMPLE_CYCLES // 2 + 1, "--backend", first, "-o", "run.ckpt")
    replay("resume", "run.ckpt", "--cycles", EXAMPLE_CYCLES, "--backend", second)
    expect(list(replay.digests("run.ckpt")), json.loads(design.with_suffix(".json").read_text()))


def verifies(design: Path, backend: str, replay: Replay) -> None:
    """A recording from the machine that made the bundle."""
    replay("verify", design.with_suffix(".ckpt"), "--backend", backend)


def boots_zephyr(backend: str, replay: Replay) -> None:
    replay("run", ROOT / "examples/servant.design", "--cycles", 480_000, "--backend", backend, "-o", "run.ckpt")
    expect(replay("log", "run.ckpt", "console").stdout.encode(), BANNER)


def sorts(backend: str, replay: Replay) -> None:
    instances, cycles = 1025 if backend in ("cuda", "hip") else 33, 150_000
    design = ROOT / "examples/picorv32.design"
    replay("run", design, "--cycles", cycles, "--instances", instances, "--backend", backend, "-o", "run.ckpt")
    for seed in (0, 31, 32, instances - 1):
        outputs = replay.show("run.ckpt", cycles, "result", "rounds", instance=seed)
        expect(outputs["rounds"] >= 2, True)
        expect(outputs["result"], sorter.after_rounds(seed, outputs["rounds"]).result)


def sanitized_run(design: Path, cycles: int, backend: str, replay: Replay) -> None:
    options = ("--cycles", cycles, "--instances", 33, "--backend", backend, "-o", "run.ckpt")
    run_to_success((*SANITIZER, "replay", "run", design, *options), replay)


def spreads(design: Path, backend: str, replay: Replay) -> None:
    replay("run", design, "--cycles", EXAMPLE_CYCLES // 2 + 1, "--backend", "cpu", "-o", "run.ckpt")
    replay("resume", "run.ckpt", "--cycles", EXAMPLE_CYCLES, "--backend", backend, "--schedule", "intra")
    expect(list(replay.digests("run.ckpt")), json.loads(design.with_suffix(".json").read_text()))


def tests_itself(backend: str, replay: Replay) -> None:
    print(run_to_success(("replay", "backends", "--self-test", "--backend", backend), replay), end="")


def relays(design: Path, replay: Replay) -> None:
    backends = ["cpu", "cuda", "webgpu", "hip", "interp"]
    stops = [EXAMPLE_CYCLES * (i + 1) // len(backends) for i in range(len(backends))]
    replay("run", design, "--cycles", stops[0], "--backend", backends[0], "-o", "run.ckpt")
    for backend, stop in zip(backends[1:], stops[1:], strict=True):
        replay("resume", "run.ckpt", "--cycles", stop, "--backend", backend)
    expect(list(replay.digests("run.ckpt")), json.loads(design.with_suffix(".json").read_text()))
    stretches = replay.json("info", "run.ckpt")["stretches"]
    expect([stretch["backend"] for stretch in stretches], backends)
    print(f"{design.stem}:", ", ".join(f"{stretch['backend']} on {stretch['device']}" for stretch in stretches))


def designs(folder: str) -> list[Path]:
    return sorted(ROOT.glob(f"{folder}/*.design"))


def engine_tests(prefix: tuple[str, ...] = (), *filters: str) -> Checks:
    command = (*prefix, ROOT / "bin/runtime_tests", *filters, "--order", "decl", "--shard-count", SHARDS)
    return {f"engine tests, part {i}": partial(run_tests, (*command, "--shard-index", i)) for i in range(SHARDS)}


def test_checks(_backends: list[str]) -> Checks:
    others = sorted(set(ROOT.glob("bin/*_tests")) - {ROOT / "bin/runtime_tests"})
    # A bundle has no front end.
    return engine_tests((), "~[sources]") | {program.name: partial(run_tests, (program,)) for program in others}


def conformance_checks(backends: list[str]) -> Checks:
    return {f"{d.stem} on {b}": partial(prints_as_expected, d, b) for d in designs("conformance") for b in backends}


def example_checks(backends: list[str]) -> Checks:
    checks: Checks = {}
    for design in designs("examples"):
        for first, second in permutations(backends, 2):
            checks[f"{design.stem} from {first} to {second}"] = partial(resumes, design, first, second)
        checks |= {f"{design.stem} verified on {backend}": partial(verifies, design, backend) for backend in backends}
    for backend in set(backends) - {"interp"}:
        checks |= {
            f"Zephyr on {backend}": partial(boots_zephyr, backend),
            f"sweep on {backend}": partial(sorts, backend),
        }
    return checks


def sanitized_designs(backend: str) -> Checks:
    checks: Checks = {d.stem: partial(sanitized_run, d, 2000, backend) for d in designs("examples")}
    return checks | {d.stem: partial(sanitized_run, d, CASE_CYCLES, backend) for d in designs("conformance")}


def sanitizer_checks(_backends: list[str]) -> Checks:
    return engine_tests(SANITIZER, CUDA_TESTS) | sanitized_designs("cuda")


def hip_checks(_backends: list[str]) -> Checks:
    checks: Checks = {
        "self-test": partial(tests_itself, "hip"),
        **engine_tests((), HIP_TESTS),
        "sweep": partial(sorts, "hip"),
    }
    return checks | {d.stem: partial(verifies, d, "hip") for d in designs("examples")} | conformance_checks(["hip"])


def hip_sanitizer_checks(_backends: list[str]) -> Checks:
    return engine_tests(SANITIZER, HIP_TESTS) | sanitized_designs("hip")


def intra_checks(_backends: list[str]) -> Checks:
    checks: Checks = {d.stem: partial(prints_as_expected, d, "cuda", schedule="intra") for d in designs("conformance")}
    return checks | {f"{d.stem} on {b}": partial(spreads, d, b) for d in designs("examples") for b in ("cuda", "hip")}


def relay_checks(_backends: list[str]) -> Checks:
    """An example that ends early would never reach the later backends."""
    lasting = [d for d in designs("examples") if json.loads(d.with_suffix(".json").read_text())[0] == EXAMPLE_CYCLES]
    return {design.stem: partial(relays, design) for design in lasting}


def bisects_clean(design: Path, replay: Replay) -> None:
    for backend in ("cuda", "webgpu"):
        replay("run", design, "--cycles", EXAMPLE_CYCLES, "--every", 1024, "--backend", backend, "-o", backend)
    for arguments in (("cuda", "webgpu"), ("cuda", "--backend", "webgpu")):
        expect(replay.json("bisect", *arguments)["diverged"], False)


def bisect_checks(_backends: list[str]) -> Checks:
    shift = partial(
        broken_shift.check_bisect_against_webgpu, ROOT / "shift.design", ROOT / "lib/libwgpu_shim.so", "cuda"
    )
    return {"a broken shift": shift} | {design.stem: partial(bisects_clean, design) for design in designs("examples")}


def passes(env: dict[str, str], name: str, check: Callable[[Replay], None]) -> bool:
    start = time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        try:
            check(Replay(Path(scratch), env, timeout=300))
        except Exception as error:  # The node's time is short, so the other checks go on.
            print(f"FAILED {name}: {type(error).__name__}: {error}")
            return False
    if (elapsed := time.monotonic() - start) > 20:
        print(f"{name} took {elapsed:.0f} s")
    return True


def run_checks(make_checks: Callable[[list[str]], Checks], env: dict[str, str] | None = None) -> bool:
    checks = make_checks(Replay().available_backends())
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = sum(pool.map(partial(passes, env or {}), checks, checks.values()))
    print(f"{passed} of {len(checks)} checks pass")
    return passed == len(checks) > 0


def run_module(*args: object) -> bool:
    return subprocess.run([sys.executable, "-P", "-m", *map(str, args)]).returncode == 0


STAGES: dict[str, Callable[..., bool]] = {
    "tests": partial(run_checks, test_checks),
    "conformance": partial(run_checks, conformance_checks),
    "examples": partial(run_checks, example_checks),
    "testbenches": partial(run_checks, testbench_checks),
    "host-code": partial(run_checks, host_code_checks),
    "kernels": partial(run_checks, kernel_checks),
    "programs": partial(run_checks, program_checks),
    "sanitizer": partial(run_checks, sanitizer_checks),
    "hip": partial(run_checks, hip_checks, FORWARDED),
    "hip-sanitizer": partial(run_checks, hip_sanitizer_checks, FORWARDED),
    "intra": partial(run_checks, intra_checks, FORWARDED),
    "relay": partial(run_checks, relay_checks, FORWARDED),
    "bisect": partial(run_checks, bisect_checks),
    "random": partial(run_module, "campaigns", "random", "--prepared", ROOT / "random"),
    "bench": partial(run_module, "bench", "--prebuilt", ROOT / "prebuilt"),
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="check", epilog="A last stage of random or bench takes its own options.")
    parser.add_argument(
        "stages", nargs="*", help=f"any of {', '.join(STAGES)}; default: all but the sanitizers and random"
    )
    words = sys.argv[1:]
    split = next((i for i, word in enumerate(words) if i > 0 and word.startswith("-")), len(words))
    stages = parser.parse_args(words[:split]).stages or [
        stage for stage in STAGES if "sanitizer" not in stage and stage != "random"
    ]
    if not set(stages) <= set(STAGES) or (words[split:] and stages[-1] not in ("random", "bench")):
        parser.error("unknown stage or option")
    print(Replay()("backends").stdout, end="")
    failed = []
    for stage in stages:
        print(f"\n== {stage}")
        start = time.monotonic()
        if not STAGES[stage](*(words[split:] if stage == stages[-1] else ())):
            failed.append(stage)
        print(f"{stage} took {time.monotonic() - start:.0f} s")
    print(f"\nFailed: {', '.join(failed)}" if failed else "\nEvery stage passed.")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
