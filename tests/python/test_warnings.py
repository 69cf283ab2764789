import pytest
import replay_sim
from harness.player import write_config

SOURCE = """module top #(parameter real HZ = 1) (input clk, input a, input [31:0] b, output tx, output [31:0] khz);
    reg [3:0] m[2]; initial $readmemh("a.hex", m);
    reg [7:0] t = 0; always @(posedge clk) t <= t + 1;
    assign tx = t < 5, khz = int'(HZ / 1000);
endmodule"""
TABLES = """[inputs]\nb = 0\n[stimulus]\nvcd = "a.vcd"
[[uart]]\nname = "u"\ntx = "tx"\ncycles_per_bit = 1\nprint = false\nscript = [{wait = "\\u001b[0m"}]"""


@pytest.fixture
def config(tmp_path):
    (tmp_path / "a.hex").write_text("1 2 3")
    (tmp_path / "a.vcd").write_text("$var wire 1 ! clk $end $var wire 1 a a $end $enddefinitions $end #0 0! 1a #5 1!\n")
    return write_config(tmp_path, SOURCE, TABLES)


def test_a_testbench_hears_all_that_the_command_warns_of(config, caplog):
    replay_sim.load(config).save("top.design")
    caplog.clear()
    design = replay_sim.load("top.design")
    stored = "top.sv:2: 'a.hex' has more words than the memory; the rest are ignored"
    assert design.warnings == caplog.messages == [stored]

    waiting = r"""the script of 'u' is unfinished: it still waits for "\x1b[0m" """.strip()
    with replay_sim.Simulator(design, backend="interp") as sim:
        sim.step()
        assert caplog.messages == [stored]
        sim.step()
        sim.step(30)
        assert sim.unfinished == [waiting]
    _, dump, framing, script = caplog.messages
    assert "ended at cycle 1;" in dump
    assert "framing error" in framing
    assert script == waiting


def test_numbers_read_as_they_do_in_flags(config):
    design = replay_sim.load("top.sv", top="top", clock="clk", parameters={"HZ": 50e6})
    with replay_sim.Simulator(design, backend="interp") as sim:
        sim["b"] = 2.3e6
        sim.step(2e0)
        assert (sim["b"], sim["khz"], sim.cycle) == (2_300_000, 50_000, 2)
