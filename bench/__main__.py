import argparse
import os
import re
import tempfile
from functools import partial
from pathlib import Path

from harness import verilator
from harness.program import Replay

from bench import (
    bisection,
    clocks,
    cocotb_tests,
    dump,
    front_end,
    gpu_testbench,
    harnesses,
    intra,
    kernel_model,
    lanes,
    library,
    long_runs,
    measurements,
    program,
    search,
    soc,
    soc_sweep,
    state,
    tables,
    testbenches,
    webgpu,
)
from bench.checkpoints import checkpoints
from bench.inputs import Inputs
from bench.one_instance import one_instance
from bench.sweep_commands import sweep_commands

DEFAULT = ("cpu", "gpu", "vectors", "monitors")
BUILD_THEIR_OWN = {
    "clocks",
    "cocotb",
    "front-end",
    "harnesses",
    "kernel-bisect",
    "logs",
    "memories",
    "pages-bisect",
    "soc",
    "soc-sweep",
    "testbenches",
}
PARTS = {
    "bisect": bisection.locate_bug,
    "checkpoints": checkpoints,
    "clocks": clocks.measure,
    "cpu": one_instance,
    "dump": dump.compare_dump,
    "front-end": front_end.measure,
    "gpu": lanes.gpu,
    "gpu-testbench": gpu_testbench.measure,
    "harnesses": harnesses.measure,
    "intra": intra.measure,
    "kernel-bisect": state.kernel_bisect,
    "kernel-model": kernel_model.measure,
    "lanes": lanes.by_number,
    "library": library.measure,
    "logs": state.logs,
    "memories": state.memories,
    "memories-gpu": state.on_gpu,
    "monitors": measurements.monitors,
    "pages-bisect": state.pages_bisect,
    "program": program.measure,
    "search": search.measure,
    "seek": long_runs.open_and_seek,
    "sweep-commands": sweep_commands,
    "tables": tables.tables,
    "testbenches": testbenches.measure,
    "vectors": lanes.vectors,
    "wave": measurements.wave,
    "webgpu": webgpu.against_cuda,
}


def print_hardware(inputs: Inputs) -> None:
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"Processor: {', '.join(set(processor))}, {len(os.sched_getaffinity(0))} cores")
    print(f"GPU: {Replay().backends()['cuda']['detail']}")
    print(f"Baseline: {inputs.baseline_description.read_text()}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench")
    parser.add_argument(
        "--parts",
        nargs="+",
        choices=[*PARTS, "cocotb", "soc", "soc-sweep"],
        default=DEFAULT,
        help="search and wave take minutes",
    )
    parser.add_argument("--scale", type=float, default=1, help="multiplies every number of cycles")
    parser.add_argument("--prebuilt", type=Path, metavar="FOLDER", help="designs and baseline, from a bundle")
    parser.add_argument("--recording", type=Path, metavar="FILE", help="a run of examples/picorv32, for search")
    parser.add_argument(
        "--design",
        nargs=3,
        action="append",
        default=[],
        metavar=("LIST", "TOP", "CLOCK"),
        help="a further design, for front-end",
    )
    cocotb_tests.add_options(parser)
    parser.add_argument("--wbuart32", type=Path, metavar="FOLDER", help="a clone of that project, for harnesses")
    soc.add_options(parser)
    soc_sweep.add_options(parser)
    args = parser.parse_args()
    parts = PARTS | {
        "cocotb": partial(cocotb_tests.measure, options=args),
        "search": partial(search.measure, recording=args.recording),
        "front-end": partial(front_end.measure, designs=args.design),
        "harnesses": partial(harnesses.measure, wbuart32=args.wbuart32),
        "soc": partial(soc.measure, options=args),
        "soc-sweep": partial(soc_sweep.measure, options=args),
    }
    with tempfile.TemporaryDirectory() as scratch:
        inputs = Inputs(args.prebuilt.resolve() if args.prebuilt else Path(scratch))
        if set(args.parts) <= BUILD_THEIR_OWN and not args.prebuilt:
            inputs.baseline_description.write_text(verilator.version())
        elif not args.prebuilt:
            inputs.build("native")
            if "intra" in args.parts:
                intra.build(inputs.folder, "native")
        print_hardware(inputs)
        for part in args.parts:
            parts[part](measurements.Bench(inputs, Replay(Path(scratch)), args.scale))


main()
