"""A long interval gets extra checkpoints on a timer."""

import time

COUNTER = """\
module top(input clk, output reg [63:0] count = 0, output reg [63:0] sum = 0);
  always @(posedge clk) begin
    count <= count + 1;
    sum <= sum + count;
  end
endmodule
"""


def test_a_kill_in_a_long_interval_loses_only_seconds(replay, start, tmp_path, monkeypatch):
    monkeypatch.delenv("REPLAY_UNSAVED_SECONDS")
    (tmp_path / "top.sv").write_text(COUNTER)
    hdl = ("top.sv", "--top", "top", "--clock", "clk")
    process = start("run", *hdl, "--cycles", 2**60, "--every", 2**59, "--backend", "cpu", "-o", "run.ckpt")
    deadline = time.monotonic() + 120
    while not (tmp_path / "run.ckpt").exists() or replay.digests("run.ckpt")[0] == 0:
        assert time.monotonic() < deadline and process.poll() is None
        time.sleep(0.5)
    process.kill()
    process.wait()

    stop = replay.digests("run.ckpt")[0] + 10
    replay("resume", "run.ckpt", "--cycles", stop, "--backend", "interp")
    assert replay.show("run.ckpt", stop, "count", "sum") == {"count": stop, "sum": stop * (stop - 1) // 2 % 2**64}
