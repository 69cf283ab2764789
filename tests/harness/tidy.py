"""Runs clang-tidy on every core, and passes over a source whose object file has already been found clean.

That file is rebuilt whenever the source, a header or a flag changes, so it stands for all of them.
"""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from harness.program import run

SHARED_OPTIONS = ("-std=c++20", "-O2", "-fPIC", "-pthread", "-mpopcnt", "-Wno-ignored-gch")


def precompile(build: Path) -> None:
    """The standard headers, which halves the time for each source."""
    clang = next(Path(sys.prefix, "bin").glob("clang++*"))
    options = ("--no-default-config", *SHARED_OPTIONS, "-fpch-instantiate-templates", "-x", "c++-header")
    run(clang, *options, "-include", "cmake/shared_format.hpp", "cmake/standard_headers.hpp", "-o", build / "tidy.pch")


def check(build: Path, entry: dict[str, str]) -> bool:
    built = build / entry["output"]
    stamp = built.with_suffix(".tidy")
    if stamp.exists() and all(stamp.stat().st_mtime > path.stat().st_mtime for path in (built, Path(".clang-tidy"))):
        return True
    extra = (f"--extra-arg={option}" for option in (*SHARED_OPTIONS, "-include-pch", build / "tidy.pch"))
    result = run("clang-tidy", "--quiet", "-p", build, *extra, entry["file"], status=None)
    if result.returncode == 0:
        stamp.touch()
    else:
        print(result.stdout, result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    entries = json.loads((build / "compile_commands.json").read_text())
    ours = run("git", "ls-files", "--cached", "--others", "--exclude-standard").stdout.splitlines()
    sources = {str(Path(name).resolve()) for name in ours}
    # A unity file is generated, but what it includes is ours, except for the FST writer.
    united = [entry for entry in entries if "/Unity/" in entry["file"] and "fstcpp" not in entry["file"]]
    written = united + [entry for entry in entries if entry["file"] in sources]
    precompile(build)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failures = list(pool.map(partial(check, build), written)).count(False)
    print(f"clang-tidy: {failures} of {len(written)} files have findings")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
