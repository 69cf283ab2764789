"""Makes bundle/. Its Python lies as it does in the source tree, so that paths relative to the root hold in both."""

import argparse
import json
import re
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from harness import broken_shift, sorter, systolic
from harness.program import Replay, run
from harness.rtl import EXAMPLES, ROOT

from bench import intra
from bench.inputs import Inputs
from bundling import testbenches
from bundling.check import CASE_CYCLES, EXAMPLE_CYCLES
from bundling.kernels import FOLDERS

BUNDLE = ROOT / "bundle"


def copy_binary(binary: Path, folder: str) -> None:
    """Strips it, and brings the libraries that it takes from the environment."""
    copy = BUNDLE / folder / binary.name
    if copy.exists():
        return
    run("strip", "-o", copy, binary)
    run("patchelf", "--set-rpath", "$ORIGIN/../lib", copy)
    for library in map(Path, re.findall(r"=> (/.*) \(0x", run("ldd", binary).stdout)):
        if library.resolve().is_relative_to(Path(sys.prefix).resolve()):
            copy_binary(library, "lib")


def add_forwarded_rocm() -> None:
    """Its links stay links, so that it is loaded once."""
    folder = shutil.copytree(ROOT / "build/forwarded", BUNDLE / "forwarded", symlinks=True)
    run("strip", (folder / "lib/libhiprtc.so.6").resolve())


def add_webgpu() -> None:
    """With the libraries that load at run time, and what the check of bisect needs."""
    copy_binary(ROOT / "build/bin/replay-webgpu", "bin")
    copy_binary(Path(sys.prefix, "lib/libvulkan.so.1"), "lib")
    with tempfile.TemporaryDirectory() as scratch:
        copy_binary(broken_shift.build_shim(Path(scratch)), "lib")
        shutil.copy(broken_shift.compile_design(Path(scratch)), BUNDLE / "shift.design")


def add_conformance_case(source: Path) -> None:
    """A case with no output of its own gets the interpreter's, which the tests compare with Icarus."""
    design = BUNDLE / "conformance" / f"{source.stem}.design"
    Replay()("compile", source, "--top", "top", "--clock", "clk", "-o", design)
    if source.with_suffix(".out").exists():
        shutil.copy(source.with_suffix(".out"), design.parent)
    else:
        printed = Replay()("run", design, "--cycles", CASE_CYCLES, "--backend", "interp").stdout
        design.with_suffix(".out").write_bytes(printed.encode(errors="surrogateescape"))


def add_example(config: Path) -> None:
    """With this machine's digests, which the node must reproduce."""
    replay, name = Replay(BUNDLE / "examples"), config.parent.name
    with tempfile.TemporaryDirectory() as scratch:
        if name == "systolic":  # At full size, it would take minutes on the backends that give it one thread.
            config = systolic.write_configuration(8, Path(scratch) / "sim.toml")
        replay("compile", config, "-o", f"{name}.design")
    replay("run", f"{name}.design", "--cycles", EXAMPLE_CYCLES, "--backend", "interp", "-o", f"{name}.ckpt")
    (BUNDLE / f"examples/{name}.json").write_text(json.dumps(replay.digests(f"{name}.ckpt")))


def add_benchmark(with_intra: bool) -> None:
    inputs = Inputs(BUNDLE / "prebuilt")
    inputs.build("x86-64-v3")
    if with_intra:
        intra.build(inputs.folder, "x86-64-v3")
    for baseline in [*inputs.folder.glob("*-verilator"), inputs.traced_baseline]:
        copy_binary(baseline, "bin")
        (BUNDLE / "bin" / baseline.name).replace(baseline)
    shutil.copytree(sorter.FOLDER, BUNDLE / sorter.FOLDER.relative_to(ROOT))


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bundle")
    parser.add_argument("--random", type=Path, metavar="FOLDER", help="prepared random designs to take along")
    parser.add_argument("--intra", action="store_true", help="with the large arrays of that part of the benchmark")
    args = parser.parse_args()
    shutil.rmtree(BUNDLE, ignore_errors=True)
    for folder in ("bin", "lib", "conformance", "examples", "testbenches", "prebuilt"):
        (BUNDLE / folder).mkdir(parents=True)
    for binary in (ROOT / "build/bin/replay", *ROOT.glob("build/bin/*_timer"), *ROOT.glob("build/bin/*_tests")):
        copy_binary(binary, "bin")
    copy_binary(ROOT / "build/hosts/solver", "bin")
    shutil.copy(ROOT / "build/bin/replay-stand-in.so", BUNDLE / "bin")
    for package in ("bench", "tests/bundling", "tests/campaigns", "tests/harness", "tests/hosts"):
        shutil.copytree(ROOT / package, BUNDLE / package, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(Path(__file__).with_name("check.sh"), BUNDLE / "check")
    with ThreadPoolExecutor(2) as pool:
        for folder in ("cases", "icarus"):
            list(pool.map(add_conformance_case, ROOT.glob(f"tests/frontend/verilog/{folder}/*.*v")))
        list(pool.map(add_example, EXAMPLES.glob("*/sim.toml")))
        list(pool.map(partial(testbenches.prepare, folder=BUNDLE / "testbenches"), testbenches.sources().values()))
    testbenches.prepare_host_code(BUNDLE / "host_code")
    for model in FOLDERS.values():
        shutil.copytree(model, BUNDLE / model.relative_to(ROOT))
    add_forwarded_rocm()
    add_webgpu()
    add_benchmark(args.intra)
    if args.random:
        shutil.copytree(args.random, BUNDLE / "random")
    size = sum(file.stat().st_size for file in BUNDLE.rglob("*") if file.is_file())
    print(f"{BUNDLE} holds {size / 2**20:.1f} MiB. Copy it to the node and run its `check`.")


if __name__ == "__main__":
    main()
