"""What a second, slow clock costs PicoRV32 on `cpu`."""

from harness import sorter

from bench import cores
from bench.measurements import REPEATS, Bench, heading, rate, row

CYCLES = 20_000_000
PERIODS = {"None": "", "1 us, a multiple of the first's": "1us", "30,518 ns, as of a watch crystal": "30518ns"}


def processor_seconds(bench: Bench, period: str, cycles: int) -> float:
    top = ("two_clocks", "--clock", f"slow:{period}") if period else ("one_clock",)
    sources = (*sorter.SOURCES.files, cores.DESIGNS / "second_clock.sv", "--clock", "clk:10ns", "--top", *top)
    before = cores.child_seconds()
    bench.replay("run", *sources, "--cycles", cycles, "--backend", "cpu", "--force", "-o", f"clock{period}.ckpt")
    return cores.child_seconds() - before


def measure(bench: Bench) -> None:
    cycles = bench.scaled(CYCLES)
    # The first round compiles and tunes.
    rounds = [[processor_seconds(bench, period, cycles) for period in PERIODS.values()] for _ in range(1 + REPEATS)]
    times = [min(each) for each in zip(*rounds[1:], strict=True)]
    heading("PicoRV32 with a second clock of", "Cycles in a processor second", "Cost")
    for (title, period), elapsed in zip(PERIODS.items(), times, strict=True):
        state = bench.replay.show(f"clock{period}.ckpt", cycles, "result", "rounds")
        if state["result"] != sorter.after_rounds(0, state["rounds"]).result:
            raise SystemExit(f"with the second clock {title!r}, the result is wrong: {state}")
        row(title, rate(cycles, elapsed), f"{elapsed / times[0] - 1:+.1%}")
