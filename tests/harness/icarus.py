"""Runs a design under Icarus Verilog, with clocks that turn when replay's do."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.program import run
from harness.rtl import Sources


@dataclass(frozen=True)
class Clock:
    """Times are in nanoseconds, and the period is even."""

    port: str
    period: int = 10
    phase: int = 0

    def flag(self) -> str:
        return f"--clock={self.port}:{self.period}ns:{self.phase}ns"


def simulate(sources: Sources, clocks: Sequence[Clock], cycles: int, folder: Path, limits: Sequence[str] = ()) -> str:
    """What the design prints. Its only inputs are the clocks."""
    lines = ["`timescale 1ns / 1ps", "module icarus_clocks;"]
    for clock in clocks:
        lines.append(f"reg {clock.port} = 0;")
        lines.append(f"initial begin #{clock.phase}; forever #{clock.period // 2} {clock.port} = !{clock.port}; end")
    connections = ", ".join(f".{clock.port}({clock.port})" for clock in clocks)
    lines += [f"{sources.top} top({connections});", f"initial #{cycles * clocks[0].period}.5 $finish(0);", "endmodule"]
    bench, program = folder / "icarus_clocks.sv", folder / "icarus.vvp"
    bench.write_text("\n".join(lines) + "\n")
    run(*limits, "iverilog", "-g2012", "-s", "icarus_clocks", "-o", program, bench, *sources.arguments())
    return run(*limits, "vvp", "-n", program, cwd=folder).stdout
