"""Fixtures for the end-to-end tests, which drive the `replay` program on PATH."""

import os
import shutil
import signal
import tempfile
from functools import partial

import pytest
from harness.browser import Browser
from harness.program import BACKENDS, Replay


def pytest_configure(config):
    """Gives the session a compile cache of its own, which the workers of pytest-xdist inherit."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job starts with it ignored.
    if not hasattr(config, "workerinput"):
        os.environ["REPLAY_CACHE"] = tempfile.mkdtemp(prefix="replay-cache-")
        os.environ["MESA_SHADER_CACHE_DIR"] = os.environ["REPLAY_CACHE"]
        os.environ["GALLIVM_PERF"] = "nopt"  # Lavapipe would take longer to optimise a shader than to run it.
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


def pytest_runtest_setup(item):
    if item.get_closest_marker("caps_memory") and "REPLAY_SANITIZER" in os.environ:
        pytest.skip("a sanitizer cannot run under a cap on memory")
    if item.path.parent.name in ("python", "manual") and "REPLAY_SANITIZER" in os.environ:
        pytest.skip("Python cannot load instrumented code")
