"""Structs, unions and arrays as real simulators dump them, as a stimulus and in a comparison."""

import re

import pytest
from harness import verilator
from harness.program import Replay, run
from harness.rtl import ROOT, Sources

CYCLES = 20
SOURCE = """\
typedef struct packed { logic v; logic [6:0] d; } req_t;
typedef union packed { logic [7:0] raw; req_t req; logic [1:0][3:0] nibbles; } any_t;
typedef struct packed { logic [3:0] z; req_t [0:1] two; logic [1:0][2:0] down; any_t any; logic [4:1] k; } big_t;
module top(input clk, input big_t big, input req_t [0:1] pair, input logic [7:0] ports [1:2], input any_t any,
           output req_t outs [2], output big_t held);
  req_t mem [0:1];
  logic [0:1][1:0][3:0] cube = 0;
  logic [1:0][7:0] rows [2];
  always_ff @(posedge clk) begin
    held <= big;
    outs[0] <= pair[0];
    outs[1] <= ports[2] - ports[1];
    mem[any[0]] <= any;
    cube <= cube + pair;
    rows[any[1]] <= big[20:5];
    $display("%h %h %h %h %h", big, pair, ports[1], ports[2], any);
  end
endmodule
"""
CONFIG = '[design]\ntop = "top"\nsources = ["top.sv"]\n[[clock]]\nport = "clk"\n[stimulus]\nvcd = "in.vcd"\n'
MAIN = ROOT / "tests/replay/bisect/aggregates_main.cpp"


def play(folder):
    (folder / "sim.toml").write_text(CONFIG)
    Replay(folder)("compile", "sim.toml", "-o", "top.design")
    return Replay(folder)("run", "top.design", "--cycles", CYCLES, "--backend", "interp", "-o", "run.ckpt").stdout


@pytest.fixture(scope="module", params=[(), ("--trace-structs",)], ids=["vectors", "members"])
def verilated(request, tmp_path_factory):
    """A folder with Verilator's dump and a run that it drove, and what each printed."""
    folder = tmp_path_factory.mktemp("aggregates")
    (folder / "top.sv").write_text(SOURCE)
    model = verilator.build(
        Sources("top", [folder / "top.sv"]), folder / "model", MAIN, ("--trace-vcd", *request.param)
    )
    expected = run(model, folder / "in.vcd", CYCLES).stdout
    return folder, expected, play(folder)


def test_verilators_dump_drives_a_run_that_agrees_with_it(verilated):
    folder, expected, printed = verilated
    assert printed == expected and len(set(printed.splitlines())) == CYCLES
    matched = Replay(folder).json("bisect", "run.ckpt", "in.vcd")["matched"]
    assert (matched["only_a"], matched["only_b"], matched["in_part"], matched["resized"]) == ([], [], [], [])


@pytest.mark.parametrize(
    ("bit", "name", "position"),
    [
        ("held[13]", "held", "13"),
        ("held[5]", "held", "5"),
        ("outs[1][7]", "outs[1]", "7"),
        ("mem[1][2]", "mem[1]", "2"),
        ("cube[0][1][2]", "cube", "14"),
        ("rows[0][1][3]", "rows[0]", "11"),
    ],
)
def test_a_flipped_member_is_found(verilated, replay, bit, name, position):
    folder = verilated[0]
    flags = ("--cycles", CYCLES, "--backend", "interp", "--inject", f"{bit}@9")
    replay("run", folder / "top.design", "-o", "flip.ckpt", *flags)
    report = replay.json("bisect", "flip.ckpt", folder / "in.vcd", status=1)
    assert (report["cycle"], [(one["name"], one["bits"]) for one in report["signals"]]) == (9, [(name, position)])
    assert report["observable_cycle"] == (9 if name.startswith(("held", "outs")) else None)


PLAIN = """typedef struct packed { logic v; logic [6:0] d; } req_t;
module top(input clk, input req_t req, input [1:0][7:0] a, output req_t held);
  always @(posedge clk) begin held <= req + a[1]; $display("%h %h", req, a); end
endmodule
"""


def test_the_dump_of_icarus_drives_a_run_that_agrees_with_it(replay, tmp_path):
    (tmp_path / "top.sv").write_text(PLAIN)
    (tmp_path / "tb.sv").write_text(f"""module tb; reg clk = 0; reg [23:0] n = 5; top dut(clk, n[7:0], n[23:8], );
        always #5 clk = !clk; always @(negedge clk) n <= $random;
        initial begin $dumpfile("in.vcd"); $dumpvars; #{CYCLES * 10 + 1} $finish(0); end endmodule""")
    run("iverilog", "-g2012", "top.sv", "tb.sv", cwd=tmp_path)
    expected = run("vvp", "a.out", cwd=tmp_path).stdout.split("\n", 1)[1]
    assert play(tmp_path) == expected
    assert replay.json("bisect", "run.ckpt", "in.vcd")["matched"]["only_a"] == []


@pytest.mark.parametrize("has_members", [False, True], ids=["by order", "by name"])
def test_members_that_cannot_be_placed_are_no_agreement(replay, tmp_path, has_members):
    def dump(held, ports=("8 r req", "16 a a", "1 ! clk"), version="other"):
        ports = "".join(f"$var wire {port} $end " for port in ports)
        members = "".join(f"$var wire {member} $end " for member in held)
        values = "".join(f"b0 {code} " for code in ["a", "r", *re.findall(r"\d (\w)", " ".join(held))])
        edges = "".join(f"#{5 * step} {step % 2}! " for step in range(1, 2 * CYCLES + 2))
        header = f"$scope module top $end {ports} $scope module held $end {members} $upscope $end $upscope $end"
        (tmp_path / "in.vcd").write_text(
            f"$version {version} $end {header} $enddefinitions $end #0 0! {values} {edges}"
        )
        return "run.ckpt", "in.vcd"

    source = PLAIN if has_members else PLAIN.replace("output req_t", "output logic [7:0]")
    (tmp_path / "top.sv").write_text(
        source.replace("  always", "  reg idle = 0; always @(posedge clk) idle <= 0; always")
    )
    dump(["1 v v", "7 d d"])
    play(tmp_path)
    replay("bisect", *dump(["1 v v", "7 d d"]))
    replay("bisect", *dump(["7 d d"]), status=2)
    # A writer that sorts by name has lost the members' order.
    replay("bisect", *dump(["7 d d", "1 v v"], ports=("16 a a", "1 ! clk", "8 r req")), status=0 if has_members else 2)
    # Which end of a rising array Verilator lists first depends on whether that is packed.
    replay("bisect", *dump(["4 h half[1]", "4 l half[0]"], version="VerilatedVcd"), status=2 if has_members else 0)
    replay("bisect", *dump(["4 l half[0]", "4 h half[1]"], version="VerilatedVcd"), status=2)
