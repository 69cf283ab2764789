import shutil
from functools import cache
from pathlib import Path

import pytest
from harness.solver import Solver, compile_for_mock, mock_environment


@pytest.fixture(scope="session")
def build():
    return Path(shutil.which("replay")).resolve().parent.parent


@pytest.fixture(scope="session")
def kernels(tmp_path_factory):
    """Compiles the solver's kernels for the mock, with these flags."""
    return cache(lambda *flags: compile_for_mock(tmp_path_factory.mktemp("kernels") / "kernels.so", *flags))


@pytest.fixture(scope="session")
def mocked(build, tmp_path_factory):
    return mock_environment(build, tmp_path_factory.mktemp("driver"))


@pytest.fixture
def on(build, kernels, mocked, tmp_path):
    return lambda vendor: Solver(tmp_path, (build / "hosts/solver", vendor, kernels()), mocked)


@pytest.fixture(params=["cuda", "hip"])
def solver(request, on):
    return on(request.param)
