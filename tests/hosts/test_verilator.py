"""Harnesses that replay-verilator builds. The .out files are what they print under Verilator."""

import os
import random
import re
import shutil
import signal
import subprocess
import time
from functools import cache
from pathlib import Path

import pytest
from harness.harnesses import CASES, COUNTER, FOLDER
from harness.program import run

pytestmark = pytest.mark.skipif("REPLAY_SANITIZER" in os.environ, reason="a harness cannot load instrumented code")
RECORD = {"REPLAY_RECORD": "run.ckpt"}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return cache(lambda case: case.build("replay-verilator", tmp_path_factory.mktemp(case.name)))


@pytest.fixture
def counter(built, tmp_path):
    return lambda *words, status=0: run(built(COUNTER), *words, cwd=tmp_path, env=RECORD, status=status, timeout=60)


def count_after(cycles):
    return (5 + cycles * (cycles + 1) // 2) % 2**32


def require_whole(replay, cycles, file="run.ckpt"):
    """Each edge of the clock is an evaluation, and so a cycle of the recording."""
    assert replay.json("verify", file)["ok"]
    assert replay.json("info", file)["cycle"] == 2 * cycles
    assert replay.show(file, 2 * cycles, "count") == {"count": count_after(cycles)}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_it_prints_what_verilator_does_and_its_recording_verifies(built, replay, tmp_path, case):
    for env in ({}, {"REPLAY_RECORD": str(tmp_path / "run.ckpt")}):
        assert case.transcript(built(case), env) == case.expected.read_text()
    for backend in ("interp", "cpu"):
        assert replay.json("verify", "run.ckpt", "--backend", backend)["ok"]
    assert replay.json("bisect", "run.ckpt", FOLDER / f"{case.name}.sv")["diverged"] is False


def test_finish_leaves_the_innermost_loop_as_under_verilator(tmp_path):
    (tmp_path / "top.sv").write_text(
        """module top; int n, m;
        initial forever begin n++; if (n == 3) $finish; $display("n %0d", n); end
        final repeat (2) begin while (1) begin m++; if (m % 2 == 0) $finish; end $display("m %0d", m); end
        endmodule"""
    )
    (tmp_path / "main.cpp").write_text(
        '#include "Vtop.h"\nvoid vl_finish(const char*, int line, const char*) { std::printf("line %d\\n", line); }\n'
        "int main() { Vtop top; top.eval(); top.final(); }\n"
    )
    run(
        "replay-verilator",
        "--cc",
        "--exe",
        "--build",
        "-CFLAGS",
        "-DVL_USER_FINISH",
        "top.sv",
        "main.cpp",
        cwd=tmp_path,
    )
    assert run("obj_dir/Vtop", cwd=tmp_path).stdout == "n 1\nn 2\nline 2\nline 3\nm 2\nline 3\nm 4\n"


def test_triggered_is_refused_where_time_may_stand_still(tmp_path):
    (tmp_path / "top.sv").write_text("module top; event e; initial begin ->e; $display(e.triggered); end endmodule\n")
    assert "`triggered` is not supported" in run("replay-verilator", "--cc", "top.sv", cwd=tmp_path, status=1).stderr
    run("replay-verilator", "--binary", "top.sv", cwd=tmp_path)
    assert run("obj_dir/Vtop", cwd=tmp_path).stdout.startswith("1\n")


def test_a_recording_bisects_to_a_planted_bug_with_no_flags(counter, replay, tmp_path):
    counter("return", 100_000)
    source = (FOLDER / "counter.sv").read_text().replace("a + b;", "a + b + 32'(b == 70000);")
    (tmp_path / "edited.sv").write_text(source)
    assert f"cycle {2 * 70000}, because of edited.sv:6" in replay("bisect", "run.ckpt", "edited.sv", status=1).stdout


@pytest.mark.parametrize(
    ("way", "status"),
    [("return", 0), ("delete", 0), ("exit", 7), ("abort", -signal.SIGABRT), ("crash", -signal.SIGSEGV)],
)
def test_the_recording_is_whole_however_the_harness_ends(counter, replay, way, status):
    assert counter(way, 300_000, status=status).stdout == f"{count_after(300_000)}\n"
    require_whole(replay, 300_000)


def test_a_failure_or_a_finish_ends_the_recorded_instance(counter, replay):
    assert "replay wave run.ckpt --from 0 --to 22" in counter(2, 10, status=1).stderr
    assert replay.json("info", "run.ckpt")["running"] == 0
    counter(5, 10)
    assert replay.json("info", "run.ckpt")["running"] == 0


@pytest.mark.parametrize("way", ["wait", "spin"])
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_a_file_close_behind(built, replay, tmp_path, way, ending):
    env = os.environ | RECORD | {"REPLAY_UNSAVED_SECONDS": "1"}
    with subprocess.Popen([built(COUNTER), way, "1000"], cwd=tmp_path, env=env, stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            deadline = time.monotonic() + 30
            while ending == signal.SIGKILL and replay.json("info", "run.ckpt")["cycle"] < 2000:
                assert time.monotonic() < deadline
            process.send_signal(ending)
            assert process.wait(30) == -ending
        finally:
            process.kill()
    cycles = replay.json("info", "run.ckpt")["cycle"] // 2
    assert cycles == 1000 if way == "wait" else cycles >= 1000
    assert replay.show("run.ckpt", 2 * cycles, "count") == {"count": count_after(cycles)}


def test_memory_stays_flat(built, tmp_path):
    def peak(cycles):
        process = subprocess.Popen(
            [built(COUNTER), "wait", str(cycles)], cwd=tmp_path, env=os.environ | RECORD, stdout=-1
        )
        with process:
            process.stdout.readline()
            status = Path(f"/proc/{process.pid}/status").read_text()
            process.kill()
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1])

    # An input changes in every cycle, so the log has 250 MB before it is compressed.
    assert peak(5_000_000) < 80_000


def test_a_second_model_has_a_file_of_its_own(counter, replay):
    assert counter("second", 10).stdout.split() == [str(count_after(10)), str(5 + 11 + 12 + 13)]
    require_whole(replay, 10)
    assert replay.show("run-2.ckpt", 6, "count") == {"count": 5 + 11 + 12 + 13}


def test_a_child_goes_on_and_leaves_the_file_to_its_parent(counter, replay):
    assert counter("fork", 5000).stdout.split() == [str(count_after(cycles)) for cycles in (5000, 505_000, 10_000)]
    require_whole(replay, 10_000)


def test_a_recording_replaces_no_other_kind_of_file(counter, tmp_path):
    (tmp_path / "run.ckpt").write_text("notes")
    assert "run.ckpt" in counter("return", 1, status=1).stdout
    assert (tmp_path / "run.ckpt").read_text() == "notes"


def changes_in(vcd):
    """From each path to its value at each time of a change."""
    heading, _, body = vcd.read_text().partition("$enddefinitions $end")
    scopes, paths, changes, now = [], {}, {}, 0
    for words in map(str.split, heading.splitlines()):
        if words[0] == "$scope":
            scopes.append(words[2])
        elif words[0] == "$upscope":
            scopes.pop()
        elif words[0] == "$var":
            paths[".".join([*scopes, words[4]])] = changes.setdefault(words[3], {})
    for line in body.splitlines():
        if line.startswith("#"):
            now = int(line[1:])
        elif found := re.fullmatch(r"b([01]+) (\w+)|([01])(\w+)", line):
            changes[found[2] or found[4]][now] = int(found[1] or found[3], 2)
    return paths


def test_a_waveform_has_every_signal_at_the_harness_times(counter, tmp_path):
    counter("vcd", 50)
    found = changes_in(tmp_path / "counter.vcd")
    assert found["TOP.clk"] == found["TOP.counter.clk"] == {5 * i: i % 2 for i in range(100)}
    assert found["TOP.step"] == {10 * i: i + 1 for i in range(50)}
    assert found["TOP.counter.add.a"] == {0: 5} | {10 * i + 5: count_after(i + 1) for i in range(50)}
    assert found["TOP.counter.next"] == {5 * i: count_after((i + 1) // 2) + i // 2 + 1 for i in range(100)}
    written = {10 * i + 5: count_after(i + 1) % 256 for i in range(50) if count_after(i) % 4 == 2}
    assert found["TOP.counter.recent[2]"] == {0: 0} | written


def test_a_makefile_that_compiles_the_runtime_itself_with_the_system_compiler(replay, tmp_path):
    """It finds the tool by the name `verilator`, its modules through -y, and its flags in a list."""
    (tmp_path / "rtl").mkdir()
    adder, top = (FOLDER / "counter.sv").read_text().split("\n\n", 1)
    (tmp_path / "rtl/adder.v").write_text(adder)
    (tmp_path / "counter.v").write_text(top)
    (tmp_path / "flags.vc").write_text("-Wall --MMD --trace-fst -y rtl // The adder.\n-cc +define+MASK=0 -GSTART=5\n")
    compiler = shutil.which("g++", path="/usr/bin") or "g++"
    (tmp_path / "Makefile").write_text(
        "ROOT := $(shell verilator -V | grep VERILATOR_ROOT | head -1 | sed -e 's/^.*= *//')\n"
        "main: obj_dir/Vcounter__ALL.a\n"
        f"\t$(CXX) -std=c++14 -Wall -Wextra -Werror -DVM_TRACE_FST -Iobj_dir -I$(ROOT)/include {FOLDER}/counter.cpp "
        "$(ROOT)/include/verilated.cpp $(ROOT)/include/verilated_fst_c.cpp $^ -o $@\n"
        "obj_dir/V%__ALL.a:\n\tverilator -f flags.vc $*.v\n\t$(MAKE) -C obj_dir -f V$*.mk V$*__ALL.a\n"
    )
    kit = run("replay-verilator", "--getenv", "VERILATOR_ROOT").stdout.strip()
    run("make", f"CXX={compiler}", cwd=tmp_path, env={"PATH": f"{kit}/bin:{os.environ['PATH']}"})
    assert str(tmp_path / "rtl/adder.v") in (tmp_path / "obj_dir/Vcounter__ver.d").read_text()
    assert run("./main", "fst", 20, cwd=tmp_path, env=RECORD).stdout == f"{count_after(20)}\n"
    assert (tmp_path / "counter.fst").read_bytes().startswith(b"\0\0\0\0\0\0\0\x01\x49")
    (tmp_path / "rtl/adder.v").write_text(adder.replace("+", "-"))
    assert "because of rtl/adder.v:6" in replay("bisect", "run.ckpt", "counter.v", status=1).stdout


@pytest.mark.parametrize("folder", [".", "rtl", "../rtl"])
def test_a_module_that_was_searched_for_has_the_name_that_verilator_gives(tmp_path, folder):
    work = tmp_path / "work"
    work.mkdir()
    (work / folder).mkdir(exist_ok=True)
    (work / folder / "sub.v").write_text("module sub; initial $finish; endmodule\n")
    (work / "top.v").write_text("module top; sub s(); endmodule\n")
    search = () if folder == "." else ("-y", folder)
    run("replay-verilator", "--binary", *search, "top", cwd=work)
    assert run("obj_dir/Vtop", cwd=work, env=RECORD).stdout == f"- {Path(folder, 'sub.v')}:1: Verilog $finish\n"
    run("replay", "bisect", "run.ckpt", "top.v", *(search if folder == "../rtl" else ()), cwd=work)


def test_a_binary_runs_a_testbench_with_the_files_of_its_run(replay, tmp_path):
    (tmp_path / "tb.sv").write_text(
        'module tb; logic [7:0] rom[2]; int n; initial begin $readmemh("rom.hex", rom);'
        ' void\'($value$plusargs("n=%d", n));\n#(n) $display("%m %0t %h", $time, rom[1]); $finish; end endmodule\n'
    )
    run("replay-verilator", "--binary", "-j", "./tb.sv", "-o", "sim", cwd=tmp_path)
    (tmp_path / "rom.hex").write_text("12 34\n")
    assert run("obj_dir/sim", "+n=25", cwd=tmp_path, env=RECORD).stdout == "tb 25 34\n- tb.sv:2: Verilog $finish\n"
    (tmp_path / "rom.hex").unlink()
    assert replay.json("bisect", "run.ckpt", "tb.sv")["diverged"] is False


def test_the_settings_in_a_run_file_name_no_file_outside_the_current_folder(replay, tmp_path):
    """As a number, a parameter can spell any path."""
    work, secret = tmp_path / "work", tmp_path / "secret.hex"
    work.mkdir()
    (work / "tb.sv").write_text(
        "module tb #(parameter [2047:0] FILE = 0); logic [31:0] rom[1];"
        'initial begin $readmemh(FILE, rom); #1 $display("%h", rom[0]); end endmodule\n'
    )
    run("replay-verilator", "--binary", f"-GFILE=2048'h{bytes(secret).hex()}", "tb.sv", cwd=work)
    run("obj_dir/Vtb", cwd=work, env=RECORD, status=None)
    secret.write_text("5ec2e700\n")
    result = run("replay", "bisect", "run.ckpt", "tb.sv", cwd=work, status=None)
    assert "5ec2e7" not in result.stdout + result.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--cc --coverage a.sv", "--coverage is not supported"),
        ("--sc a.sv", "--sc is not supported"),
        ("--cc --x-assign 1 a.sv", "--x-assign 1 is not supported"),
        ("--cc --frobnicate a.sv", "--frobnicate is no option"),
        ("--cc a.sv --top-module", "--top-module needs a value"),
        ("--cc b.sv", "there is no file 'b.sv'"),
        ("a.sv", "give --cc, --binary or --lint-only"),
        ("--cc a.sv", "name one with --top-module"),
        ("--lint-only a.sv -DBROKEN", "a.sv:2"),
        ("--cc -f self.f", "includes itself"),
    ],
)
def test_it_names_what_is_wrong(tmp_path, words, message):
    (tmp_path / "a.sv").write_text("module a; endmodule module b; endmodule\n`ifdef BROKEN module ( `endif\n")
    (tmp_path / "self.f").write_text("-f self.f\n")
    assert message in run("replay-verilator", *words.split(), cwd=tmp_path, status=1).stderr
    assert not (tmp_path / "obj_dir").exists()


def test_any_command_line_ends_with_a_message_or_succeeds(tmp_path):
    draw = random.Random(1)
    starts = ["", "-", "--", "+", "-G", "-D", "-I", "-j", "--no-", "+define+", "+incdir", "-f", "-y", "--prefix", "-o"]
    ends = ["", "", "=", "x", "+", "1", "a.sv", "cc", "top", "timescale", "Mdir", "x.cpp", "x.vlt", '"', "\xff", " "]
    (tmp_path / "a.sv").write_text("module a; endmodule\n")
    for _ in range(200):
        words = [draw.choice(starts) + draw.choice(ends) for _ in range(draw.randrange(4))]
        result = run("replay-verilator", "--cc", "a.sv", *words, cwd=tmp_path, status=None)
        assert result.returncode == 0 or (result.returncode == 1 and result.stderr.startswith("%Error: ")), words
