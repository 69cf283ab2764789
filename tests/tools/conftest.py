import shutil
import subprocess

import pytest
import sweep_design
from harness.player import write_config
from harness.program import Replay
from sample_design import HDL, SOURCE


@pytest.fixture(scope="session")
def compile_sample(tmp_path_factory):
    """Gives the sample's design file for some parameters. Its source is deleted, so nothing can depend on that."""
    designs = {}

    def compile_once(**parameters):
        flags = tuple(f"-G{name}={value}" for name, value in parameters.items())
        if flags not in designs:
            folder = tmp_path_factory.mktemp("sample")
            (folder / "top.sv").write_text(SOURCE)
            Replay(folder)("compile", *HDL, *flags, "-o", "top.design")
            (folder / "top.sv").unlink()
            designs[flags] = folder / "top.design"
        return designs[flags]

    return compile_once


@pytest.fixture
def sample(compile_sample, tmp_path):
    """The name of a copy of the sample's design file in tmp_path."""
    shutil.copy(compile_sample(), tmp_path / "top.design")
    return "top.design"


@pytest.fixture(scope="session")
def sweep(tmp_path_factory):
    """The design file of sweep_design."""
    folder = tmp_path_factory.mktemp("sweep")
    Replay(folder)("compile", write_config(folder, sweep_design.SOURCE, sweep_design.INPUTS), "-o", "top.design")
    return folder / "top.design"


@pytest.fixture
def start(tmp_path):
    """Starts `replay` in tmp_path without waiting, with pipes unless told otherwise. It ends with the test."""
    started = []

    def start_one(*args, **streams):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        started.append(subprocess.Popen(["replay", *map(str, args)], cwd=tmp_path, **{**pipes, **streams}))
        return started[-1]

    yield start_one
    for process in started:
        process.kill()
        process.wait()
