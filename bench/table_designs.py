"""The PicoRV32 example with one table at a time."""

import shutil
import tempfile
import tomllib
from pathlib import Path

from harness import sorter
from harness.program import Replay

COVER_POINTS = """
  running: cover property (@(posedge clk) resetn);
  fetched: cover property (@(posedge clk) start && cpu.mem_instr);
  reported: cover property (@(posedge clk) start && is_io && strobes != 0);
  trapped: cover property (@(posedge clk) cpu.trap);
"""


def build(folder: Path) -> None:
    """Writes traced-NAME.design for each trace of the coverage example, and for `cover`."""
    head, *traces = (sorter.FOLDER / "coverage.toml").read_text().split("[[trace]]")
    source = (sorter.FOLDER / "sorter.sv").read_text()
    variants = {tomllib.loads(trace)["name"]: (f"{head}[[trace]]{trace}", source) for trace in traces}
    variants["cover"] = (head, source.replace("endmodule", COVER_POINTS + "endmodule"))
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(shutil.copytree(sorter.FOLDER, Path(scratch) / "example"))
        for name, (config, verilog) in variants.items():
            (work / "sim.toml").write_text(config)
            (work / "sorter.sv").write_text(verilog)
            Replay()("compile", work / "sim.toml", "-o", folder / f"traced-{name}.design")
