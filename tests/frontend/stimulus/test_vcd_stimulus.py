import pytest
from harness.player import write_config
from harness.program import run

DESIGN = """module top(input clk, input enable, input [69:0] data, input [1:4] up);
    reg [69:0] sum = 0;
    always @(posedge clk) begin
        if (enable) sum <= sum + data;
        $display("%b %h %h %h", enable, data, up, sum);
    end
endmodule"""
STIMULUS = '[stimulus]\nvcd = "in.vcd"\n'


def play(replay, folder, cycles, more="", status=0):
    config = write_config(folder, DESIGN, STIMULUS + more)
    return replay("run", config, "--cycles", cycles, "--backend", "interp", "-o", "run.ckpt", status=status)


@pytest.mark.parametrize("moment", ["@(negedge clock)", "@(posedge clock)", "@(posedge clock) #1"])
def test_the_dump_of_a_testbench_reproduces_its_run(replay, tmp_path, moment):
    (tmp_path / "top.sv").write_text(DESIGN)
    (tmp_path / "bench.sv").write_text(f"""`timescale 10ps / 1ps
        module bench;
            reg clock = 0, go = 1;
            reg [69:0] value = 5;
            real unused = 1.5;
            wire clk = clock, enable = !go;  // The names of the ports, on other values.
            wire [69:0] data = ~value;
            wire [1:4] up = 0;
            top dut(clock, go, value, value[3:0]);
            initial begin $dumpfile("in.vcd"); $dumpvars; #100 repeat (100) #7 clock = !clock; end
            always {moment} if ($random & 1) {{go, value}} <= {{$random, $random, $random}} >> ($random & 31);
        endmodule""")
    run("iverilog", "-g2012", "-o", "bench.vvp", "bench.sv", "top.sv", cwd=tmp_path)
    expected = run("vvp", "-n", "bench.vvp", cwd=tmp_path).stdout.split("\n", 1)[1]
    first = play(replay, tmp_path, 21)
    assert "warning" not in first.stderr
    (tmp_path / "in.vcd").unlink()
    assert first.stdout + replay("resume", "run.ckpt", "--cycles", 50, "--backend", "cpu").stdout == expected


HEADER = """\ufeff$date today $end
$timescale
  100 ps
$end
$scope module a $end $scope module b $end
$var wire 1 ! enable $end
$var wire 66 " data [69:4] $end $var wire 4 # data[3:0] $end
$var wire 1 $ up [1] $end $var wire 3 b up [2:4] $end
$upscope $end $upscope $end
"""
END = "$enddefinitions $end\n"


def test_split_vectors_unknown_bits_and_a_dump_without_the_clock(replay, tmp_path):
    changes = '#0 $dumpvars x! bx " bz1 # 1$ b1 b $end\n#49 1! #50 b10 "\n$comment 0! $end #410 0! #420 1! #500 0$\n'
    (tmp_path / "in.vcd").write_text((HEADER + END + changes).replace("\n", "\r\n"), newline="")
    result = play(replay, tmp_path, 7, '[inputs]\n"data[3:2]" = 2')
    inputs = [[int(word, 16) for word in line.split()[:3]] for line in result.stdout.splitlines()]
    assert inputs == [[1, 0x09, 9]] + [[1, 0x29, 9]] * 4 + [[1, 0x29, 1]] * 2
    assert "the dump has no 'clk'" in result.stderr
    assert "'enable' changes more than once in cycle 4" in result.stderr


RIVAL = HEADER.partition("$scope")[2].replace("module b", "module c").replace("!", "%")


@pytest.mark.parametrize(
    ("text", "more", "message"),
    [
        (HEADER.replace("enable", "en").replace("4 # data[3:0]", "1 # x") + END, "", "inputs: data (width 70), enable"),
        (HEADER + END, 'scope = "a.bb"', "the dump has no scope 'a.bb'; did you mean 'a.b'?"),
        (HEADER + "$scope" + RIVAL + END, "", "both 'a.b' and 'a.c' in the dump have these inputs"),
        (HEADER + END + "#5\n#4\n", "", "in.vcd:12: time goes backwards"),
        (HEADER + END + "#5 1?\n", "", "in.vcd:11: a change has a code that no $var declares"),
        (HEADER, "", "the file ends before $enddefinitions"),
        ("time,enable\n0,1\n", "", "in.vcd:1: this is not the header of a VCD file"),
    ],
    ids=range(7),
)
def test_a_dump_that_cannot_drive_the_design_is_refused(replay, tmp_path, text, more, message):
    (tmp_path / "in.vcd").write_text(text)
    assert message in play(replay, tmp_path, 1, more, status=2).stderr
    assert not (tmp_path / "run.ckpt").exists()
