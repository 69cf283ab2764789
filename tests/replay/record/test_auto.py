"""Under `auto`, a run starts in the interpreter and changes to compiled code when that is ready."""

import os
import re
import shutil
import signal
import time
from pathlib import Path

import pytest
from harness.program import Replay

SOURCE = """\
module top(input clk, output reg [31:0] sum = 0);
  reg [31:0] count = 0;
  always @(posedge clk) begin
    {count, sum} <= {count + 32'd1, sum + count};
    if (count < 3 || count[19:0] == 0) $display("at %0d", count);
    if (count[31]) $finish;
    cover (count[0]);
  end
endmodule
"""
# It starts a process of its own, as a compiler's driver does, and waits for a line in `gate`.
COMPILER = """\
#!/bin/sh
[ "$1" = --version ] && exec echo "a compiler in {folder}"
case "$*" in *.cpp*)
    (cd {folder}; sh -c 'echo $PPID $$ >ids; mv ids started; read line <gate; exit $line') || exit;;
esac
exec {real} "$@"
"""
FAR = 10**12
CYCLES = 30_000_000


class Compiler:
    """A C++ compiler that waits until it is let go on."""

    def __init__(self, folder):
        self.folder = folder
        self.scratch = folder / "scratch"
        self.scratch.mkdir()
        os.mkfifo(folder / "gate")
        self.real = shutil.which(os.getenv("REPLAY_CXX", "g++"))
        (folder / "c++").write_text(COMPILER.format(folder=folder, real=self.real))
        (folder / "c++").chmod(0o755)

    def go_on(self, status=0):
        (self.folder / "gate").write_text(f"{status}\n")

    def wait_until_started(self):
        while not (self.folder / "started").exists():
            time.sleep(0.01)

    def left_behind(self):
        ids = (self.folder / "started").read_text().split()
        alive = [number for number in ids if Path(f"/proc/{number}/cwd").exists()]
        return alive + list(self.scratch.iterdir())


@pytest.fixture(scope="module")
def design(tmp_path_factory):
    folder = tmp_path_factory.mktemp("auto")
    (folder / "top.sv").write_text(SOURCE)
    Replay(folder)("compile", "top.sv", "--top", "top", "--clock", "clk", "-o", "top.design")
    return folder / "top.design"


@pytest.fixture
def compiler(tmp_path, monkeypatch):
    made = Compiler(tmp_path)
    monkeypatch.setenv("REPLAY_CXX", str(tmp_path / "c++"))
    monkeypatch.setenv("TMPDIR", str(made.scratch))
    return made


def stretches(replay):
    return [(stretch["from"], stretch["backend"]) for stretch in replay.json("info", "run.ckpt")["stretches"]]


@pytest.mark.parametrize("command", ["run", "resume"])
def test_it_changes_engine_at_a_checkpoint_and_says_so(replay, start, design, compiler, monkeypatch, command):
    flags = ("--instances", 2, "--inject", "sum[31]@1", "--inject", f"sum[30]@{CYCLES}", "--every", 2**24)
    if command == "resume":
        replay("run", design, "--cycles", 0, "-o", "run.ckpt", "--backend", "interp", *flags)
    source = (design, "-o", "run.ckpt", *flags) if command == "run" else ("run.ckpt",)
    process = start(command, *source, "--cycles", CYCLES, "--batch", 10**7)
    first = process.stdout.readline()
    compiler.go_on()
    printed, said = (first + process.stdout.read()).decode(), process.stderr.read().decode()
    assert process.wait() == 0
    assert printed == "".join(f"at {cycle}\n" * 2 for cycle in (0, 1, 2, *range(2**20, CYCLES, 2**20)))

    found = re.match(r"backend: auto chose interp, until .*\nbackend: auto chose cpu from cycle (\d+) on\n", said)
    changed = int(found[1])
    assert stretches(replay)[-2:] == [(0, "interp"), (changed, "cpu")]
    assert changed in replay.json("info", "run.ckpt")["checkpoints"]
    assert replay("log", "run.ckpt", "cover").stdout.split()[-1].endswith(str(CYCLES))

    monkeypatch.setenv("REPLAY_CXX", compiler.real)
    assert replay.show("run.ckpt", CYCLES, "sum") == {"sum": (CYCLES * (CYCLES - 1) // 2 + 2**31) % 2**32 ^ 2**30}
    replay("run", design, "--cycles", CYCLES, "-o", "straight.ckpt", "--backend", "cpu", *flags)
    assert replay.digests("run.ckpt") == replay.digests("straight.ckpt")
    replay("verify", "run.ckpt", "--backend", "cpu")


def test_live_input_goes_on_across_the_change(replay, start, compiler, tmp_path, monkeypatch):
    (tmp_path / "top.sv").write_text("module top(input clk, input rx, output tx); assign tx = rx; endmodule")
    (tmp_path / "sim.toml").write_text(
        '[design]\ntop = "top"\nsources = ["top.sv"]\n[[clock]]\nport = "clk"\n'
        '[[uart]]\nname = "console"\nrx = "rx"\ntx = "tx"\ncycles_per_bit = 4\nlive = true\n'
    )
    process = start("run", "sim.toml", "--cycles", FAR, "-o", "run.ckpt")

    def echo(keys):
        os.write(process.stdin.fileno(), keys)
        assert process.stdout.read(len(keys)) == keys

    echo(b"before")
    compiler.go_on()
    assert any(b"auto chose cpu" in line for line in process.stderr)
    echo(b"after")
    process.terminate()
    assert process.wait() == 2
    assert [backend for _, backend in stretches(replay)] == ["interp", "cpu"]
    assert replay("log", "run.ckpt", "console").stdout == "beforeafter"
    monkeypatch.setenv("REPLAY_CXX", compiler.real)
    replay("verify", "run.ckpt", "--backend", "cpu")


def test_a_run_that_finishes_first_does_not_wait(replay, design, compiler):
    result = replay("run", design, "--cycles", FAR, "-o", "run.ckpt", "--inject", "count[31]@50000")
    assert "$finish" in result.stderr
    assert stretches(replay) == [(0, "interp")]
    assert not (compiler.folder / "started").exists() or compiler.left_behind() == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_ends_the_compiler(replay, start, design, compiler, number):
    process = start("run", design, "--cycles", FAR, "-o", "run.ckpt")
    compiler.wait_until_started()
    assert len(compiler.left_behind()) == 3
    process.send_signal(number)
    assert process.wait(timeout=60) == 2
    assert compiler.left_behind() == []
    assert b"error" not in process.stderr.read()
    assert stretches(replay) == [(0, "interp")]


def test_a_compiler_that_fails_stops_the_run_at_a_checkpoint(replay, start, design, compiler):
    process = start("run", design, "--cycles", FAR, "-o", "run.ckpt")
    assert process.stdout.readline() == b"at 0\n"
    compiler.go_on(status=3)
    said = process.stderr.read().decode()
    assert process.wait() == 2
    assert "c++ could not compile the generated code (status 3)" in said
    cycle = replay.json("info", "run.ckpt")["cycle"]
    assert f"stopped early, with a checkpoint at cycle {cycle}" in said
    replay("resume", "run.ckpt", "--cycles", cycle + 9, "--backend", "interp")


def test_cpu_needs_no_compiler(replay, design, monkeypatch):
    monkeypatch.setenv("REPLAY_CXX", "no-such-compiler")
    replay("run", design, "--cycles", 1000, "--instances", 200, "--backend", "cpu", "-o", "run.ckpt")
    assert replay.show("run.ckpt", 1000, "sum", instance=199) == {"sum": sum(range(1000))}
    assert "no-such-compiler" in replay.backends()["cpu"]["detail"]


def test_a_named_backend_waits_for_its_compiler(replay, start, design, compiler, tmp_path):
    process = start("run", design, "--cycles", 100, "-o", "run.ckpt", "--backend", "cpu")
    compiler.wait_until_started()
    assert not (tmp_path / "run.ckpt").exists()
    compiler.go_on()
    assert process.wait() == 0
    assert stretches(replay) == [(0, "cpu")]
