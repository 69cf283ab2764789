"""Draws the CSV that the part `lanes` prints.

python -m bench.plot docs/reference/lanes.csv docs/reference/lanes.svg
"""

import csv
import sys
from collections import defaultdict
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter


def draw(table: Path, picture: Path) -> None:
    lines: dict[str, list[tuple[int, float]]] = defaultdict(list)
    for row in csv.DictReader(table.read_text().splitlines()):
        lines[row["engine"]].append((int(row["instances"]), float(row["rate"])))
    most = max(instances for points in lines.values() for instances, _ in points)
    # With more instances than cores, Verilator's processes take turns.
    lines["Verilator"].append((most, lines["Verilator"][-1][1]))

    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for engine, points in lines.items():
        axes.loglog(*zip(*points, strict=True), "k--" if engine == "Verilator" else "o-", label=engine, markersize=4)
    ticks = [1 << power for power in range(0, most.bit_length(), 4)]
    axes.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
    axes.yaxis.set_major_formatter(EngFormatter())
    axes.minorticks_off()
    axes.set(xlabel="Instances of PicoRV32", ylabel="Instance-cycles a second")
    axes.grid(alpha=0.3)
    axes.legend()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "replay"}):
        figure.savefig(picture, metadata={"Date": None})


if __name__ == "__main__":
    draw(*map(Path, sys.argv[1:]))
