"""Setting state in place, and logs too long to keep in memory. The values come from arithmetic."""

import numpy as np
import pytest
import replay_sim
from replay_sim import Simulator

SOURCE = """\
module top(input clk, input rst, input [29:0] at, output reg [63:0] q = 0, output reg [31:0] sum = 0);
  reg [63:0] dram [0:(1 << 30) - 1];
  reg [4:0] narrow [0:9];
  reg [31:0] table_ [0:4095];
  reg [7:0] count, held;
  reg open = 0;
  always @(posedge clk) begin
    q <= dram[at];
    sum <= 3 * sum + table_[sum[11:0]];
    if (&at) {dram[0], narrow[0], table_[0], open} <= 0;
  end
  always @(posedge clk or posedge rst) if (rst) count <= 0; else count <= count + 1;
  always_latch if (open) held = {3'b0, narrow[7]};
endmodule
"""


@pytest.fixture(scope="module")
def design(tmp_path_factory):
    source = tmp_path_factory.mktemp("large") / "top.sv"
    source.write_text(SOURCE)
    return replay_sim.load(source, top="top", clock="clk")


def test_what_is_set_in_an_engine_is_what_a_replay_sets(design, replay, backend):
    with Simulator(design, instances=3, backend=backend) as sim, sim.recording("run.ckpt", every=2):
        sim["dram[1000000000]"], sim["at"] = [1, 2, 2**63], 10**9
        sim.set("dram[1000000000][11:4]", 0xAB, instance=1)
        sim["narrow[6]"], sim["narrow[7]"] = 31, [3, 4, 5]
        assert sim["dram[1000000000]"].tolist() == [1, 0xAB2, 2**63]
        sim.step()
        assert sim["q"].tolist() == [1, 0xAB2, 2**63]
        assert sim["narrow"][2].tolist() == [0] * 6 + [31, 5, 0, 0]

        sim.set("open", 1, instance=2)
        sim["count"] = 40
        sim.step()
        assert (sim["held"].tolist(), sim["count"].tolist()) == ([0, 0, 5], [41] * 3)
        sim["narrow[7]"] = 9
        sim.step()
        assert sim["held"].tolist() == [0, 0, 9]
    assert replay.json("verify", "run.ckpt", "--backend", "interp")["ok"]
    assert replay.show("run.ckpt", 3, "held", "count", instance=2) == {"held": 9, "count": 42}


def test_a_long_log_of_assignments_under_every_command(design, replay):
    """Each cycle sets 16 KiB, so that the log has many pieces."""
    cycles, sums = 1500, [0]
    with Simulator(design, backend="interp") as sim, sim.recording("run.ckpt", every=100):
        for cycle in range(cycles):
            sim["table_"] = np.arange(cycle, cycle + 4096, dtype=np.uint32)
            sim.step()
            sums.append((3 * sums[-1] + cycle + sums[-1] % 4096) % 2**32)
    assert replay.json("info", "run.ckpt")["assignments"] == cycles
    assert replay.show("run.ckpt", 1234, "sum") == {"sum": sums[1234]}
    assert replay.json("verify", "run.ckpt", "--backend", "cpu")["ok"]

    replay("fork", "run.ckpt", "--at", 150, "-o", "fork.ckpt")
    with Simulator.resume("fork.ckpt", backend="interp") as sim:
        sim["count"] = 7  # Logged after those of later cycles.
        sim.step(cycles - 150)
        assert sim["sum"] == sums[cycles]
    assert replay.json("verify", "fork.ckpt", "--backend", "interp")["ok"]
    assert replay.json("bisect", "run.ckpt", "fork.ckpt", "--backend", "interp", status=1)["cycle"] == 151
