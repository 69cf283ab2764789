"""Fixtures for the end-to-end tests, which drive the `replay` program on PATH."""

import os
import shutil
import signal
import subprocess
import tempfile
from functools import partial

import pytest
from designs import sweep as sweep_design
from designs.sample import HDL, SOURCE
from harness.browser import Browser
from harness.player import write_config
from harness.program import BACKENDS, Replay


def pytest_configure(config):
    """Gives the session a compile cache of its own, which the workers of pytest-xdist inherit."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job starts with it ignored.
    if not hasattr(config, "workerinput"):
        os.environ["REPLAY_CACHE"] = tempfile.mkdtemp(prefix="replay-cache-")
        os.environ["MESA_SHADER_CACHE_DIR"] = os.environ["REPLAY_CACHE"]
        os.environ["GALLIVM_PERF"] = "nopt"  # Lavapipe would take longer to optimise a shader than to run it.
        os.environ["REPLAY_UNSAVED_SECONDS"] = "1e6"  # So that a busy machine adds no checkpoints.
        config.add_cleanup(partial(shutil.rmtree, os.environ["REPLAY_CACHE"]))


@pytest.fixture
def replay(tmp_path):
    """`replay("run", ..., status=0)` and `replay.json("info", ...)`, run in tmp_path."""
    return Replay(tmp_path, timeout=300)


@pytest.fixture(scope="session")
def backends():
    return Replay().backends()


@pytest.fixture(params=BACKENDS)
def backend(request, backends):
    """Each backend's name in turn."""
    status = backends[request.param]
    if not status["available"]:
        pytest.skip(f"{request.param}: {status['detail']}")
    return request.param


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    if not shutil.which("chromium"):
        pytest.skip("chromium is not installed")
    started = Browser(tmp_path_factory.mktemp("profile"))
    yield started
    started.close()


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


def pytest_runtest_setup(item):
    if item.get_closest_marker("caps_memory") and "REPLAY_SANITIZER" in os.environ:
        pytest.skip("a sanitizer cannot run under a cap on memory")
    if item.path.parent.name in ("python", "manual") and "REPLAY_SANITIZER" in os.environ:
        pytest.skip("Python cannot load instrumented code")
