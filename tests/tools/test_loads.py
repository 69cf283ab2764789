"""--load, and tables of tests that load."""

import shlex
from xml.etree import ElementTree

import pytest

SOURCE = """module top(input clk);
  reg [11:0] rom [4:7];
  reg [11:0] ram [0:3];
  reg [7:0] grid [0:1][0:2];
  reg [31:0] dram [0:(1 << 24) - 1];
  reg [7:0] flops [0:1];
  reg [2:0] at = 0;
  wire reset = at == 7;
  initial begin rom[4] = 1; rom[7] = 'h777; ram[0] = 2; ram[3] = 3; end
  always @(posedge clk or posedge reset) if (reset) begin flops[0] <= 0; flops[1] <= 0; end
  always @(posedge clk) begin
    at <= at + 1;
    if (at == 6) begin ram[at[1:0]] <= 0; dram[at] <= 0; end
    $write("%h ", rom[4 + at]);
    if (at == 3) begin
      $display("%h %h", grid[1][0], flops[1]);
      if (rom[4] == 'hbad) $fatal; else $finish;
    end
  end
endmodule"""
INTERP = ("--backend", "interp")
HDL = ("top.sv", "--top", "top", "--clock", "clk")


@pytest.fixture
def design(replay, tmp_path):
    (tmp_path / "top.sv").write_text(SOURCE)
    replay("compile", *HDL, "-o", "top.design")
    return "top.design"


def test_a_load_fills_any_array_after_time_zero_and_stays_in_the_run(replay, tmp_path, design):
    files = {"a.hex": "abc // first\n@6 def\n", "b.memb": "101\n", "c.hex": "1 2 3 4 5", "d.hex": "@fffffe cafe"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "e.bin").write_bytes(b"\x00\x99")
    loads = ("rom=a.hex", "top.ram=b.memb", "grid=c.hex", "dram=d.hex", "flops=e.bin")
    flags = [word for load in loads for word in ("--load", load)]
    replay("run", design, *flags, *INTERP, "--init", "ones", "--cycles", 0, "-o", "run.ckpt")
    for name in (*files, "e.bin"):
        (tmp_path / name).unlink()
    assert replay("resume", "run.ckpt").stdout == "abc 000 def 777 04 99\n"
    shown = replay.show("run.ckpt", 0, "ram[0]", "ram[3]", "dram[16777214]")
    assert shown == {"ram[0]": 5, "ram[3]": 3, "dram[16777214]": 0xCAFE}
    assert replay.json("info", "run.ckpt")["loads"][1] == {"memory": "ram", "file": "b.memb"}
    assert replay.json("bisect", "run.ckpt", *HDL, *INTERP)["diverged"] is False
    (tmp_path / "a.hex").write_text("abd")
    assert "the files that are loaded differ" in replay("bisect", "run.ckpt", *HDL, *INTERP, status=1).stdout


@pytest.mark.parametrize(
    ("load", "contents", "message"),
    [
        ("ron=a.hex", b"1", "no memory 'ron' to load; did you mean 'rom'?"),
        ("rom", b"1", "--load takes MEMORY=FILE"),
        ("rom=b.hex", b"1", "cannot read b.hex"),
        ("rom=a.hex", b"1\n@3 2", "a.hex:2: @3 is not an address from @4 to @7"),
        ("rom=a.hex", b"\x7fELF\x02", "objcopy"),
        ("rom=a.hex", b"\x00\x01", "needs the extension .bin"),
        ("rom=a.bin", bytes(9), "a.bin has 9 bytes, and the memory takes 8"),
    ],
)
def test_a_wrong_load_is_refused_with_its_cause(replay, tmp_path, design, load, contents, message):
    for name in ("a.hex", "a.bin"):
        (tmp_path / name).write_bytes(contents)
    assert message in replay("run", design, "--load", load, status=2).stderr


@pytest.mark.parametrize("source", [("top.design",), HDL, ("sim.toml",)])
def test_a_table_gives_each_test_its_name_and_its_loads(replay, tmp_path, design, source):
    (tmp_path / "tests").mkdir()
    (tmp_path / "tests/good.hex").write_text("123")
    (tmp_path / "tests/bad.hex").write_text("bad")
    (tmp_path / "tests/all.csv").write_text("Name,load:rom,Notes\nfirst/one,good.hex,it passes\nplain,\n,bad.hex\n")
    (tmp_path / "sim.toml").write_text(
        '[design]\ntop = "top"\nsources = "top.sv"\n[[clock]]\nport = "clk"\n[sweep]\ntable = "tests/all.csv"\n'
    )
    table = () if source == ("sim.toml",) else ("--table", "tests/all.csv")
    summary = replay("run", *source, *table, *INTERP, "--logs", "logs", "--junit", "out.xml", status=1).stderr
    assert (tmp_path / "logs/first_one.log").read_text().startswith("123 ")
    assert (tmp_path / "logs/plain.log").read_text().startswith("001 ")
    cases = ElementTree.parse(tmp_path / "out.xml").iter("testcase")
    assert {case.get("name"): case.find("failure") is None for case in cases} == {
        "first/one": True,
        "plain": True,
        "instance-2": False,
    }
    command = summary.partition("to reproduce: ")[2].splitlines()[0]
    assert replay(*shlex.split(command)[1:], *INTERP, status=1).stdout.startswith("bad ")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("name\na\nb\na\n", "t.csv:4: the test 'a' would share its log with that of line 2"),
        ("name,load:rom\na,gone.hex\n", "t.csv:2: cannot read gone.hex"),
        ("name,plusarg\na,b\n", "t.csv:1: the column 'plusarg' is not name, plusargs"),
        ("name\n", "no row below its header"),
    ],
)
def test_a_wrong_table_is_refused_with_its_line(replay, tmp_path, design, table, message):
    (tmp_path / "t.csv").write_text(table)
    assert message in replay("run", design, "--table", "t.csv", status=2).stderr
