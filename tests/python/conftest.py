import pytest
import replay_sim

UNIT = """\
module top(input clk, input rst, input tick, input [31:0] add, input [99:0] wide, input [7:0] bus, input stop,
           input fail, output reg [31:0] acc = 0, output [31:0] next, output reg [7:0] ticks = 0);
  reg [99:0] wider = 0;
  reg [7:0] mem [4:7];
  assign next = acc + add;
  always @(posedge clk or posedge rst) if (rst) acc <= 0; else acc <= next;
  always @(posedge tick) ticks <= ticks + 1;
  always @(posedge clk) begin
    wider <= wider ^ wide;
    if (bus[7]) mem[4 + bus[1:0]] <= acc[7:0];
    if (add == 77) $display("seen %0d", acc);
    if (stop) $finish;
    assert (!fail);
  end
endmodule
"""


@pytest.fixture(scope="session")
def unit_source(tmp_path_factory):
    source = tmp_path_factory.mktemp("unit") / "top.sv"
    source.write_text(UNIT)
    return source


@pytest.fixture(scope="session")
def unit(unit_source):
    return replay_sim.load(unit_source, top="top", clock="clk")


@pytest.fixture
def edited(tmp_path):
    """Compiles the unit with one piece of its text replaced."""

    def load(old, new):
        assert old in UNIT
        (tmp_path / "edited.sv").write_text(UNIT.replace(old, new))
        return replay_sim.load(tmp_path / "edited.sv", top="top", clock="clk")

    return load


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
