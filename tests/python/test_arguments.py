import pytest
import replay_sim

SOURCE = """`timescale 1ns/1ns
module tb;
  reg [7:0] mem [0:1];
  int fd, step = 1, sum = 0;
  initial begin
    void'($value$plusargs("step=%d", step));
    fd = $fopen("sums.txt", "w");
    repeat (6) #10 begin
      sum += step + mem[1];
      $fwrite(fd, "%0d ", sum);
    end
  end
endmodule"""


@pytest.fixture
def design(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tb.sv").write_text(SOURCE)
    (tmp_path / "mem.hex").write_text("0 10")
    return replay_sim.load("tb.sv", plusargs="+step=2")


def test_a_design_takes_other_plusargs_and_loads(design):
    sums = []
    for one in (design, design.with_arguments(["step=3"]), design.with_arguments(loads={"mem": "mem.hex"})):
        simulator = replay_sim.Simulator(one, backend="interp")
        simulator.step(3)
        sums.append(simulator["sum"])
    assert sums == [6, 9, 54]


def test_a_recording_that_starts_late_has_the_whole_of_a_written_file(design, tmp_path):
    simulator = replay_sim.Simulator(design, backend="interp")
    simulator.step(3)
    assert (tmp_path / "sums.txt").read_text() == "2 4 6 "
    with simulator.recording("run.ckpt"):
        simulator.step(1)
    (tmp_path / "sums.txt").unlink()
    with replay_sim.Simulator.resume("run.ckpt", backend="interp") as resumed:
        resumed.step(10)
    assert (tmp_path / "sums.txt").read_text() == "2 4 6 8 10 12 "
