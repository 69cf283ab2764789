"""Importing this makes cocotb's `get_runner("replay")` work. docs/guide/cocotb.md has the rest."""

import json
import math
import os
import shlex
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import ClassVar
from xml.etree import ElementTree

from cocotb_tools import config
from cocotb_tools.runner import SUPPORTED_RUNNERS, PathLike, Runner, Verilog

PROGRAM = Path(__file__).with_name("bin") / "replay"


def wave_advice(results: Path, recording: Path) -> Iterator[str]:
    """For each failed test in cocotb's results, the command that shows the moments before its end."""
    if not results.is_file() or not recording.is_file():
        return
    for test in ElementTree.parse(results).iter("testcase"):
        properties = {one.get("name"): one.get("value", "") for one in test.iter("property")}
        if (test.find("failure") is None and test.find("error") is None) or "sim_time_stop" not in properties:
            continue
        start, stop = (float(properties[name]) for name in ("sim_time_start", "sim_time_stop"))
        # All of a test of 10 us, and 1 ms of one of 100 ms, whose clock may well be slower.
        first = max(start, stop - math.sqrt((stop - start) * 10_000))
        times = f"--from {math.floor(first)}ns --to {max(math.ceil(stop), math.floor(first) + 1)}ns"
        yield (
            f"{test.get('classname')}.{test.get('name')} failed at {stop:.15g} ns; to see the moments before: "
            f"replay wave {shlex.quote(str(recording))} {times} -o failure.vcd"
        )


class Replay(Runner):
    """`build_args` and `test_args` are options of `replay vpi`."""

    supported_gpi_interfaces: ClassVar[dict[str, list[str]]] = {"verilog": ["vpi"]}
    _recording: Path | None = None

    def _simulator_in_path(self) -> None:
        if not PROGRAM.is_file():
            raise SystemExit(f"ERROR: {PROGRAM} is missing")

    def _get_include_options(self, includes: Sequence[PathLike]) -> list[str]:
        return [f"-I{folder}" for folder in includes]

    def _get_define_options(self, defines: Mapping[str, object]) -> list[str]:
        return [f"-D{name}={value}" for name, value in defines.items()]

    def _get_parameter_options(self, parameters: Mapping[str, object]) -> list[str]:
        return [f"-G{name}={value}" for name, value in parameters.items()]

    def _use_external_viewer(self) -> bool:
        return True

    def _waves_file(self) -> str:
        return f"{self.sim_hdl_toplevel}.fst"

    def _from_anywhere(self, word: str) -> str:
        """The tests may run in another folder than the build."""
        flag = word[:2] if word.startswith(("-I", "-y", "-f")) else ""
        path = Path(self.cwd, word.removeprefix(flag))
        return flag + str(path.absolute()) if word != flag and path.exists() else word

    def _build_command(self) -> list[list[str]]:
        sources = self._sources + self._verilog_sources + self._vhdl_sources
        for source in sources:
            if source.tag is not Verilog:
                raise ValueError(f"replay takes only Verilog, unlike {source.value}")
        words = [
            *([f"--top={self.hdl_toplevel}"] if self.hdl_toplevel else []),
            *([f"--timescale={'/'.join(self.timescale)}"] if self.timescale else []),
            *self._get_include_options(self.includes),
            *self._get_define_options(self.defines),
            *self._get_parameter_options(self.parameters),
            *(self._from_anywhere(one.value) for one in self._build_args if one.tag in (Verilog, None)),
            *(str(source.value) for source in sources),
        ]
        (self.build_dir / "replay.json").write_text(json.dumps(words))
        # The design goes to the compile cache, where the tests find it.
        return [[str(PROGRAM), "vpi", *words]]

    def _set_env_build(self) -> None:
        """The build needs no libpython, which takes a while to find."""
        self.env.update(os.environ)

    def _set_env_test(self) -> None:
        super()._set_env_test()
        self.env.setdefault("COCOTB_TRUST_INERTIAL_WRITES", "1")
        self.env.setdefault("PYGPI_USERS", "replay_sim._cocotb_start:main")

    def _test_command(self) -> list[list[str]]:
        if self.pre_cmd is not None:
            raise RuntimeError("replay has no pre_cmd")
        built = self.build_dir / "replay.json"
        if not built.is_file():
            raise RuntimeError(f"nothing has been built in {self.build_dir}; call build() first")
        # Runs that share a folder have results of their own names.
        name = Path(self.env["COCOTB_RESULTS_FILE"]).stem.removesuffix(".result")
        given = self.env.get("REPLAY_RECORD", self.test_dir / f"{'run' if name == 'results' else name}.ckpt")
        self._recording = Path(given).absolute() if given else None
        if self._recording is None and (self.waves or self.gui):
            raise RuntimeError("waves are made from the recording, so REPLAY_RECORD must not be empty")
        return [
            [
                *self._get_sim_cmd_prefix(),
                *(str(PROGRAM), "vpi", "--quiet", *json.loads(built.read_text())),
                *("-m", str(config.lib_name_path("vpi", "icarus"))),
                *(("-o", str(self._recording), "--force") if self._recording else ()),
                *(self.elab_args + self.test_args + self.plusargs),
                *self._get_sim_cmd_suffix(),
            ]
        ]

    def _execute(self, cmds: Sequence[list[str]], cwd: PathLike) -> None:
        __tracebackhide__ = True
        recording, self._recording = self._recording, None
        try:
            super()._execute(cmds, cwd)
        finally:
            results = Path(self.env.get("COCOTB_RESULTS_FILE", ""))
            if recording is not None and results.is_file():
                for line in wave_advice(results, recording):
                    print(line, file=sys.stderr)
                if self.waves or self.gui:
                    self._execute_cmds(
                        [[str(PROGRAM), "wave", str(recording), "-o", self._waves_file(), "--force"]], cwd
                    )


SUPPORTED_RUNNERS["replay"] = Replay

if __name__ == "__main__":  # For Makefile.replay.
    for advice in wave_advice(Path(sys.argv[1]), Path(sys.argv[2])):
        print(advice, file=sys.stderr)
