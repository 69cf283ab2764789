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


def test_an_input_that_is_never_known_and_the_end_of_the_dump_are_reported(replay, tmp_path):
    header = HEADER.replace("$upscope", "$var wire 1 c clk $end $upscope", 1)
    (tmp_path / "in.vcd").write_text(header + END + '#0 0c x! b0 " b0 # 0$ b0 b #5 1c #10 0c #15 1c\n')
    first = play(replay, tmp_path, 2).stderr
    assert first.count("throughout") == 1
    assert "'enable' is x or z throughout" in first
    assert "ended" not in first
    assert "ended at cycle 2 of 100;" in replay("resume", "run.ckpt", "--cycles", 100, "--backend", "interp").stderr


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


def dump_with(folder, tasks):
    """Icarus's dump of a testbench with a period of 10 that runs 40 cycles."""
    (folder / "top.sv").write_text(DESIGN)
    (folder / "bench.sv").write_text(f"""module bench; reg clk = 0; reg [69:0] value = 1;
        top dut(clk, value > 20, value, value[3:0]);
        always #5 clk = !clk;
        always @(negedge clk) value <= value + 1;
        initial begin $dumpfile("in.vcd"); {tasks} end
        initial #409 $finish;
        endmodule""")
    run("iverilog", "-g2012", "-o", "bench.vvp", "bench.sv", "top.sv", cwd=folder)
    run("vvp", "-n", "bench.vvp", cwd=folder)


@pytest.mark.parametrize(
    ("tasks", "message"),
    [
        ("$dumpvars; #101 $dumpoff; #100 $dumpon;", "is off from #101 to #201"),
        ("$dumpvars; #104 $dumpoff; #2 $dumpon;", "is off from #104 to #106"),
        ("$dumpvars; $dumpoff; #101 $dumpon;", "starts at #101"),
        ("#101 $dumpvars;", "starts at #101"),
    ],
)
def test_a_dump_that_lacks_the_inputs_of_some_cycles_is_refused(replay, tmp_path, tasks, message):
    dump_with(tmp_path, tasks)
    assert message in play(replay, tmp_path, 40, status=2).stderr


@pytest.mark.parametrize(
    ("tasks", "more", "cycles", "last_value"),
    [
        ("$dumpvars; #106 $dumpoff; #6 $dumpon;", "", 40, 40),
        ("$dumpvars; $dumpoff; #2 $dumpon;", "", 40, 40),
        ("$dumpvars; #301 $dumpoff;", "", 40, 31),
        ("#101 $dumpvars;", "starts_late = true", 9, 19),
    ],
    ids=["between two edges", "before the first edge", "at the end", "late"],
)
def test_a_run_agrees_with_a_partial_dump_that_drove_it(replay, tmp_path, tasks, more, cycles, last_value):
    dump_with(tmp_path, tasks)
    assert int(play(replay, tmp_path, cycles, more).stdout.splitlines()[-1].split()[1], 16) == last_value
    replay("bisect", "run.ckpt", "in.vcd")


@pytest.mark.parametrize("start", [b"", b"$comment" + b" x" * 40, (HEADER + END + "#0").encode()], ids=range(3))
def test_a_wrong_file_of_3_gb_is_refused_without_being_read(replay, tmp_path, start):
    with (tmp_path / "in.vcd").open("wb") as file:
        file.write(start)
        file.truncate(3 << 30)
    error = play(replay, tmp_path, 1, status=2).stderr
    assert "not the header of a VCD file" in error or "32 MiB of it hold no variable" in error
