"""No program or library of ours looks for libraries in the current folder."""

import re

import pytest
from harness.program import run
from harness.rtl import ROOT


def search_paths(file):
    dynamic = run("readelf", "-d", file, env={"LC_ALL": "C"}).stdout
    return [entry for entries in re.findall(r"Library r(?:un)?path: \[(.*)\]", dynamic) for entry in entries.split(":")]


@pytest.mark.parametrize("installed", [False, True])
def test_every_search_path_is_absolute_or_starts_at_the_file(tmp_path, installed):
    prefix = tmp_path if installed else ROOT / "build"
    if installed:
        run("cmake", "--install", ROOT / "build", "--prefix", prefix)
    files = [*prefix.glob("bin/*"), *prefix.glob("lib/*.so"), *prefix.glob("python/replay_sim/*.so")]
    assert {"replay", "replay-webgpu", "libreplay.so"} <= {file.name for file in files}
    for file in files:
        assert [entry for entry in search_paths(file) if not entry.startswith(("/", "$ORIGIN"))] == [], file

    (tmp_path / "libzstd.so.1").write_text("A file that happens to have the name of a library.")
    assert run(prefix / "bin/replay", "--version", cwd=tmp_path).stdout.startswith("replay ")
