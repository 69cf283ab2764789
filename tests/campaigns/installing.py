"""Installs the last commit in each way that the manual gives, and runs its examples with nothing of the checkout."""

import argparse
import shlex
import shutil
import signal
import tempfile
from pathlib import Path

from harness import manual
from harness.program import run
from harness.rtl import ROOT
from harness.solver import Solver, compile_for_mock, mock_environment, require_right_sums


def environment(prefix: Path, commands: list[str]) -> dict[str, str]:
    """Runs the manual's commands. Returns variables that hide all that `./dev` has set up."""
    for command in commands:
        for line in command.replace("\\\n", "").splitlines():
            words = shlex.split(line.replace("-n replay", ""))
            if words[0] == "pip":
                run(prefix / "bin/pip", *words[1:])
            elif words[1] != "activate":
                run(*words, "-p", prefix)
    return {"PATH": f"{prefix}/bin:/usr/bin:/bin", "CONDA_PREFIX": str(prefix), "PYTHONPATH": "", "SERV_RTL": ""}


def follow_manual(way: str, folder: Path, env: dict[str, str], pages: tuple[str, ...] = manual.SCRIPTED) -> None:
    count = sum(manual.follow(page, folder / way / page, env) for page in pages)
    print(f"{way}: {shutil.which('replay', path=env['PATH'])} ran {count} examples", flush=True)


def record_program(folder: Path, env: dict[str, str]) -> None:
    """Only the program and the mock drivers are the checkout's."""
    folder.mkdir()
    kernels, env = compile_for_mock(folder / "kernels.so"), env | mock_environment(ROOT / "build", folder)
    for vendor in ("cuda", "hip"):
        solver = Solver(folder, (ROOT / "build/hosts/solver", vendor, kernels), env)
        solver.set(CRASH_AT=35).record("--every", 30, "--force", status=128 + signal.SIGABRT)
        require_right_sums(solver("resume", "run.ckpt").stdout)
        print(f"{vendor}:", solver("verify", "run.ckpt").stdout, end="", flush=True)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--folder", type=Path, help="where the environments go, which take 5 GiB")


def main(args: argparse.Namespace) -> bool:
    to_run, to_build, _, with_cmake = (text for _, text in manual.blocks("install.md", "sh"))
    with tempfile.TemporaryDirectory(dir=args.folder) as scratch:
        folder, clone = Path(scratch), Path(scratch, "clone")
        bare, full = environment(folder / "bare", [to_run]), environment(folder / "full", [to_run, to_build])
        building = full | {"CMAKE_BUILD_PARALLEL_LEVEL": str(args.jobs)}
        run("git", "clone", ROOT, clone)
        run("pip", "wheel", "--no-deps", "-w", folder / "dist", ".", cwd=clone, env=building)
        run("pip", "install", f"replay-sim[cluster,cocotb] @ git+file://{clone}", cwd=folder, env=building)
        prefix = folder / "library"
        run("bash", "-ec", with_cmake.replace('"$CONDA_PREFIX"', shlex.quote(str(prefix))), cwd=clone, env=building)
        shutil.rmtree(clone)

        follow_manual("git", folder, full)
        manual.follow_cpp(prefix, folder / "project", full)
        follow_manual("cmake", folder, full | {"PATH": f"{prefix}/bin:{full['PATH']}"}, ("first-hunt.md",))
        shutil.rmtree(folder / "full")
        run("pip", "install", f"{next(folder.glob('dist/*.whl'))}[cluster,cocotb]", env=bare)
        follow_manual("wheel", folder, bare)
        record_program(folder / "program", bare)
    return True
