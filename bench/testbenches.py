"""What a testbench costs on `cpu`: round a design beside sim.toml, and by itself beside Icarus Verilog."""

from functools import partial

from harness import sorter
from harness.program import run

from bench import cores
from bench.measurements import Bench, best_seconds, heading, rate, row

FOLDER = cores.DESIGNS / "testbenches"
CYCLES = 100_000_000
WAYS = {
    "wait": "wait (rounds == N)",
    "delay": "#N",
    "repeat": "repeat (N) @(posedge clk)",
    "while": "while (rounds != N) @(posedge clk)",
}
PROGRAMS = {
    "numbers": "Loops, arrays and functions",
    "threads": "Delays, events, forks and tasks",
    "scoreboard": "Queues, strings and reals",
    "logging": "Lines written to a file",
    "delayed": "100 flops whose `#1` is observed",
}
TURNS = 300


def waiting(bench: Bench) -> None:
    replay, cycles = bench.replay, bench.scaled(CYCLES)
    replay("compile", sorter.FOLDER / "sim.toml", "-o", "driven.design")
    record = partial(replay, "run", "--backend", "cpu", "--force", "-o")
    driven = partial(record, "driven.ckpt", "driven.design", "--cycles", cycles)
    driven()
    expected = replay.show("driven.ckpt", cycles, "result", "rounds")
    heading("PicoRV32 under a test that waits with", "Cycles/s from sim.toml", "Under the test", "Cost")
    for way, text in WAYS.items():
        sources = (*sorter.SOURCES.files, FOLDER / "waiting.sv", "--top", "waiting", "-G", f'WAY="{way}"')
        replay("compile", *sources, "-o", "waiting.design")
        plusargs = (f"+cycles={cycles}", f"+rounds={expected['rounds']}")
        tested = partial(record, "tested.ckpt", "waiting.design", *plusargs)
        if (printed := tested().stdout.split()) != [str(expected["result"]), str(expected["rounds"])]:
            raise SystemExit(f"with {text} the test printed {printed}, and sim.toml gives {expected}")
        without, within = best_seconds(driven, tested)
        row(f"`{text}`", rate(cycles, without), rate(cycles, within), f"{within / without - 1:.1%}")


def all_testbench(bench: Bench) -> None:
    heading("Seconds from source, for a program of", "Icarus", "replay", "Gain")
    plusarg = f"+turns={max(1, int(TURNS * bench.scale))}"
    for name, title in PROGRAMS.items():
        source, program = FOLDER / f"{name}.sv", bench.inputs.folder / f"{name}.vvp"

        def icarus(source: object = source, program: object = program) -> str:
            run("iverilog", "-g2012", "-o", program, source)
            return run("vvp", "-n", program, plusarg, cwd=bench.inputs.folder).stdout

        ours = partial(bench.replay, "run", source, plusarg, "-o", "alone.ckpt", "--force")
        if (printed := ours().stdout) != (expected := icarus()):
            raise SystemExit(f"{name} printed {printed!r}, and under Icarus {expected!r}")
        theirs, elapsed = best_seconds(icarus, ours)
        row(title, f"{theirs:.2f}", f"{elapsed:.2f}", f"{theirs / elapsed:.1f}x")


def measure(bench: Bench) -> None:
    waiting(bench)
    all_testbench(bench)
