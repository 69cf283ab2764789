"""Every command numbers the indices after a name as the source does. Icarus gives the values."""

import pytest
import replay_sim
from harness.program import Replay, run

HDL = ("--top", "top", "--clock", "clk")
SOURCE = """module top(input clk, input [1:0][7:0] in);
  reg [1:0] n = 0;
  reg [15:8] high [0:3];
  reg [0:7] up [2:5];
  reg [1:0][11:4] pairs [0:3];
  reg [0:2][3:0] nibbles = 0;
  reg [8:1] plain = 0;
  always @(posedge clk) begin
    n <= n + 1;
    high[n] <= 8'h13 + n;
    up[3'd2 + n] <= 8'h61 + n;
    pairs[n] <= 16'h9c31 + n;
    nibbles <= 12'h5a3;
    plain <= 8'h4d;
  end
endmodule
"""
BITS = ["high[2][8]", "high[1][15]", "up[2][0]", "up[2][7]", "pairs[1][1][6]", "nibbles[0][2]", "plain[1]"]
NAMES = [*BITS, "high[3][13:10]", "up[4][1:4]", "up[4][5+:3]", "pairs[3][1]", "nibbles[1:2]", "plain[7-:4]"]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("names")
    (folder / "top.sv").write_text(SOURCE)
    Replay(folder)("compile", "top.sv", *HDL, "-o", "top.design")
    Replay(folder)("run", "top.design", "--cycles", 8, "--backend", "interp", "-o", "run.ckpt")
    return folder


@pytest.fixture(scope="module")
def expected(home):
    prints = "".join(f'$display("%0d", dut.{name});' for name in NAMES)
    bench = (
        f"module tb; reg clk = 0; top dut(clk, 16'd0); initial begin repeat (16) #1 clk = !clk; {prints} end endmodule"
    )
    (home / "tb.sv").write_text(bench)
    run("iverilog", "-g2012", "top.sv", "tb.sv", cwd=home)
    return dict(zip(NAMES, map(int, run("vvp", "a.out", cwd=home).stdout.split()), strict=True))


def test_show_find_and_the_library_agree_with_icarus(home, expected):
    assert Replay(home).show("run.ckpt", 8, *NAMES) == expected
    Replay(home)("find", "run.ckpt", " && ".join(f"{name} == {value}" for name, value in expected.items()))
    state = replay_sim.open(home / "run.ckpt").at(8)
    assert {name: state[name] for name in NAMES} == expected


@pytest.mark.parametrize("bit", BITS)
def test_an_injection_flips_the_bit_that_it_names(replay, home, expected, bit):
    replay("run", home / "top.design", "--cycles", 8, "--backend", "interp", "-o", "flip.ckpt", "--inject", f"{bit}@7")
    assert replay.show("flip.ckpt", 7, bit) == {bit: 1 - expected[bit]}
    report = replay.json("bisect", home / "run.ckpt", "flip.ckpt", status=1)
    assert f"only b flips {bit}@7" in report["setup"]
    if bit.startswith(("high", "up", "plain")):
        assert f"{report['signals'][0]['name']}[{report['signals'][0]['bits']}]" == bit


def test_a_waveform_declares_the_range_of_an_entry(replay, home, tmp_path):
    replay("wave", home / "run.ckpt", "-o", "run.vcd")
    text = (tmp_path / "run.vcd").read_text()
    assert "high[2] [15:8]" in text and "up[2] [0:7]" in text
    replay("bisect", home / "run.ckpt", "run.vcd")


def test_a_fork_keeps_the_numbers_of_an_entrys_bits(replay, home, expected, tmp_path):
    (tmp_path / "wider.sv").write_text(SOURCE.replace("[15:8] high", "[15:0] high"))
    replay("fork", home / "run.ckpt", "--at", 8, "-o", "fork.ckpt", "--design", "wider.sv", *HDL)
    assert replay.show("fork.ckpt", 8, "high[3][13:10]") == {"high[3][13:10]": expected["high[3][13:10]"]}


def test_a_configuration_and_a_testbench_drive_elements(home, tmp_path):
    config = f'[design]\ntop = "top"\nsources = ["{home}/top.sv"]\n[[clock]]\nport = "clk"\n[inputs]\n"in[0]" = 0x21\n'
    (tmp_path / "sim.toml").write_text(config)
    simulator = replay_sim.Simulator(replay_sim.load(tmp_path / "sim.toml"), backend="interp")
    simulator["in[1]"] = 0x43
    simulator.step()
    assert simulator["in"] == 0x4321


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("high[0][0]", "has no bit 0, only 8 to 15"),
        ("nibbles[3]", "has no element 3, only 0 to 2"),
        ("up[2][4:1]", "is numbered the other way; write [1:4]"),
        ("plain[1][0]", "too many indices"),
        ("up[1]", "up has no address 1, only 2 to 5"),
    ],
)
def test_show_and_find_refuse_the_same_indices(home, name, message):
    for command in ("show", "find"):
        assert message in Replay(home)(command, "run.ckpt", name, status=2).stderr
