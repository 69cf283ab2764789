"""What the library's calls cost: in-memory checkpoints of one instance, and one input of a million."""

from harness.program import run

from bench.measurements import Bench, heading, row

MILLION = 1 << 20


def microseconds(bench: Bench, backend: str, instances: int) -> dict[str, float]:
    """The timer checks its results against arithmetic."""
    lines = run("library_timer", bench.inputs.design("accumulator"), backend, instances).stdout.splitlines()
    return {name: float(value) for name, value in map(str.split, lines)}


def measure(bench: Bench) -> None:
    one = microseconds(bench, "cpu", 1)
    heading("One instance of 1 KiB, microseconds", "capture", "restore", "step", "get, set and step")
    row("cpu", *(f"{one[name]:.2f}" for name in ("capture", "restore", "step", "testbench")))
    heading(f"{MILLION:,} instances, milliseconds", "step", "write an input of each, and step", "read a register")
    for backend in sorted({"cpu", "cuda"} & set(bench.replay.available_backends())):
        many = microseconds(bench, backend, MILLION)
        row(backend, *(f"{many[name] / 1000:.2f}" for name in ("step", "set", "read")))
