import pytest
import replay_sim

COVERED = """module top(input clk);
  reg [3:0] count = 0;
  always @(posedge clk) begin
    count <= count + 1;
    wraps: cover (count == 15);
    if (count == 3) $display("three");
  end
endmodule
"""
CONFIG = """[design]
top = "top"
sources = ["top.sv"]
[[clock]]
port = "clk"
[[trace]]
name = "low"
signals = ["count[0]"]
"""


def test_a_recording_reads_rings_tables_and_cover_points(replay, tmp_path):
    (tmp_path / "top.sv").write_text(COVERED)
    (tmp_path / "sim.toml").write_text(CONFIG)
    replay("run", "sim.toml", "--cycles", 33, "-o", "run.ckpt")
    run = replay_sim.open(tmp_path / "run.ckpt")
    assert run.log() == b"three\n" * 2
    assert run.log("low") == b"count[0],count\n0x0,17\n0x1,16\n"
    assert run.log("cover") == b"name,source,count\nwraps,top.sv:5,2\n"
    with pytest.raises(replay_sim.Error, match="no ring or table named 'high'; it has: display, cover, low"):
        run.log("high")
