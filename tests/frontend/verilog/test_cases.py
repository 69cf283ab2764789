"""Designs that stimulate themselves. Those in cases/ come with their output, and those in icarus/ are run there."""

from pathlib import Path

import pytest
from harness.program import run

HERE = Path(__file__).parent
CYCLES = 64
BENCH = f"""`timescale 1ns / 1ns
module bench;
  reg clk = 0;
  top top(clk);
  initial begin repeat ({2 * CYCLES}) #5 clk = !clk; #1 $finish(0); end
endmodule
"""


def designs(folder):
    return pytest.mark.parametrize("design", sorted((HERE / folder).glob("*.*v")), ids=lambda path: path.stem)


def printed(replay, design, backend):
    return replay("run", design, "--top", "top", "--clock", "clk", "--cycles", CYCLES, "--backend", backend).stdout


@designs("cases")
def test_case_prints_its_output(replay, design, backend):
    assert printed(replay, design, backend) == design.with_suffix(".out").read_text()


@designs("icarus")
def test_design_prints_what_icarus_prints(replay, tmp_path, design):
    (tmp_path / "bench.v").write_text(BENCH)
    keywords = '`begin_keywords "1364-2005"\n' if design.suffix == ".v" else ""
    (tmp_path / "keywords.v").write_text(keywords)
    run("iverilog", "-g2012", "keywords.v", design, "bench.v", cwd=tmp_path)
    expected = run("vvp", "-n", "a.out", cwd=tmp_path).stdout.replace("bench.top", "top")
    assert expected
    assert printed(replay, design, "interp") == expected
