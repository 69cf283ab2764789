"""Builds with clang's sanitizers, each in a folder of its own under build/, and runs the tests there.

`address` is AddressSanitizer, with its leak check, and UndefinedBehaviorSanitizer. `thread` is ThreadSanitizer.
Generated kernels are instrumented too. A report from any process is a failure, whatever a test expects of that process.
"""

import argparse
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from harness.rtl import ROOT

CHECKS = {"address": "address,undefined", "thread": "thread"}


@dataclass(frozen=True)
class Build:
    name: str

    @property
    def folder(self) -> Path:
        return ROOT / "build" / self.name

    @property
    def compiler(self) -> Path:
        return next(Path(sys.prefix, "bin").glob("clang++*"))

    def make(self, jobs: int, *targets: str) -> None:
        """The fuzzers share the `address` build."""
        checks = CHECKS[self.name] + (",fuzzer-no-link" if self.name == "address" else "")
        if not (self.folder / "build.ninja").exists():
            settings = {"CMAKE_PREFIX_PATH": sys.prefix, "CMAKE_CXX_COMPILER": self.compiler, "REPLAY_SANITIZE": checks}
            flags = [f"-D{name}={value}" for name, value in settings.items()]
            subprocess.run(["cmake", "-S", ROOT, "-B", self.folder, "-G", "Ninja", *flags], check=True)
        subprocess.run(["ninja", "-C", self.folder, "-j", str(jobs), *targets], check=True)
        for name in ("replay-prepare", "replay-webgpu"):
            shutil.copy2(ROOT / "build/bin" / name, self.folder / "bin")

    def environment(self, *options: str) -> dict[str, str]:
        """What to add to a program's environment."""
        shared = ":".join(("allow_addr2line=1", "print_stacktrace=1", "handle_abort=1", "halt_on_error=1", *options))
        return {
            "PATH": f"{self.folder / 'bin'}:{os.environ['PATH']}",
            "REPLAY_SANITIZER": self.name,
            "REPLAY_CXX": str(self.compiler),
            "REPLAY_CXXFLAGS": f"-O0 -fsanitize={CHECKS[self.name]} -fno-sanitize-recover=all",
            "LSAN_OPTIONS": f"suppressions={Path(__file__).with_name('leaks.supp')}:print_suppressions=0",
            **dict.fromkeys(("ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS"), shared),
        }


def test(build: Build, jobs: int, pytest_arguments: list[str]) -> bool:
    build.make(jobs)
    reports = build.folder / "reports"
    shutil.rmtree(reports, ignore_errors=True)
    reports.mkdir()
    environment = {**os.environ, **build.environment(f"log_path={reports}/report")}
    ctest = ["ctest", "--test-dir", str(build.folder), "-j", str(jobs), "--output-on-failure", "--no-tests=error"]
    pytest = ["pytest", "-n", str(jobs), "--dist", "worksteal", *pytest_arguments]
    statuses = [
        subprocess.run(command, env=environment).returncode for command in [ctest, pytest][bool(pytest_arguments) :]
    ]
    found = sorted(reports.iterdir())
    for report in found[:3]:
        print(report.read_text(errors="replace"))
    print(f"{build.name}: the tests {'failed' if any(statuses) else 'passed'}, with {len(found)} reports in {reports}")
    return not any(statuses) and not found


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="./dev sanitize", description=__doc__, epilog="Other arguments go to pytest, which then runs alone."
    )
    parser.add_argument("--only", choices=CHECKS)
    parser.add_argument("-j", "--jobs", type=int, default=len(os.sched_getaffinity(0)))
    args, rest = parser.parse_known_args()
    passed = [test(Build(name), args.jobs, rest) for name in CHECKS if args.only in (None, name)]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
