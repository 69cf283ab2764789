"""Runs programs, `replay` above all. Needs only the standard library, as it also runs from a bundle."""

import json
import os
import shlex
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

BACKENDS = ("interp", "cpu", "cuda", "hip", "webgpu")


@dataclass(frozen=True)
class Result:
    """What a program left. The text keeps its carriage returns."""

    returncode: int
    stdout: str
    stderr: str


class ProgramError(Exception):
    """A program ended with a status other than the expected one."""

    def __init__(self, command: list[str], result: Result) -> None:
        super().__init__(f"{shlex.join(command)} exited with {result.returncode}:\n{result.stderr[-4000:]}")
        self.result = result


def run(
    *args: object,
    status: int | None = 0,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    timeout: float | None = None,
) -> Result:
    """Raises ProgramError unless the program exits with `status`; None accepts any. `env` adds to the environment."""
    command = [str(arg) for arg in args]
    environment = {**os.environ, **(env or {})}
    done = subprocess.run(command, cwd=cwd, env=environment, input=stdin, timeout=timeout, capture_output=True)
    stdout, stderr = (stream.decode(errors="surrogateescape") for stream in (done.stdout, done.stderr))
    result = Result(done.returncode, stdout, stderr)
    if status is not None and result.returncode != status:
        raise ProgramError(command, result)
    return result


@dataclass(frozen=True)
class Replay:
    """The `replay` on PATH, run in one folder."""

    folder: Path | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    timeout: float | None = None

    def __call__(self, *args: object, status: int | None = 0, stdin: bytes = b"") -> Result:
        return run("replay", *args, status=status, cwd=self.folder, env=self.env, stdin=stdin, timeout=self.timeout)

    def json(self, *args: object, status: int | None = 0) -> Any:
        return json.loads(self(*args, "--json", status=status).stdout)

    def show(self, run_file: object, at: int, *names: str, instance: int | None = None) -> dict[str, int]:
        choice = () if instance is None else ("--instance", instance)
        values = self.json("show", run_file, "--at", at, *choice, *names)["values"]
        return {name: int(value, 16) for name, value in values.items()}

    def digests(self, run_file: object) -> tuple[int, str, str]:
        """The cycle, digest and history of a run's last checkpoint."""
        info = self.json("info", run_file)
        return info["cycle"], info["digest"], info["history"]

    def backends(self) -> dict[str, dict[str, Any]]:
        return {backend["name"]: backend for backend in self.json("backends")["backends"]}

    def available_backends(self) -> list[str]:
        return [name for name, backend in self.backends().items() if backend["available"]]
