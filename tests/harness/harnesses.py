"""Builds C++ harnesses with either tool. `python -m harness.harnesses` has Verilator write the expected outputs."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness.program import Result, run
from harness.rtl import ROOT

FOLDER = ROOT / "tests/hosts/verilator"


@dataclass(frozen=True)
class Case:
    name: str
    flags: tuple[str, ...] = ()
    runs: tuple[tuple[str, ...], ...] = ((),)

    def build(self, tool: str, folder: Path) -> Path:
        files = (f"{self.name}.sv", f"{self.name}.cpp")
        quick = ("-MAKEFLAGS", "OPT_FAST=-O0 OPT_GLOBAL=-O0 CXX=g++ LINK=g++ AR=ar", "-Wno-fatal", "-Wno-lint")
        run(tool, "--cc", "--exe", "--build", *quick, "--Mdir", folder, *self.flags, *files, cwd=FOLDER)
        return folder / f"V{self.name}"

    def transcript(self, program: Path, env: dict[str, str]) -> str:
        results: list[Result] = [run(program, *words, status=None, env=env, timeout=60) for words in self.runs]
        return "".join(f"{result.stdout}status {result.returncode}\n" for result in results)

    @property
    def expected(self) -> Path:
        return FOLDER / f"{self.name}.out"


COUNTER = Case("counter", ("-DMASK=0", "-GSTART=5", "--trace"), tuple((str(way), "10") for way in range(1, 6)))
CASES = (
    Case("ports", ("--no-timing", "-GSTEP=3", "+define+FACTOR=7"), (("+limit=45",),)),
    Case("modules"),
    Case("soc"),
    Case("timed", ("--timing",)),
    COUNTER,
)

if __name__ == "__main__":
    for case in CASES:
        with tempfile.TemporaryDirectory() as scratch:
            case.expected.write_text(case.transcript(case.build("verilator", Path(scratch)), {}))
