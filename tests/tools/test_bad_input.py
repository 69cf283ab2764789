"""Bad input gets one message that names the cause and status 2, and changes no file."""

import shlex
import shutil

import pytest
from designs.sample import HDL, SOURCE
from harness.program import Replay

RUN = "run top.design --cycles 5 -o old.ckpt --force"
CASES = [
    ("run missing.v --top top --clock clk --cycles 5", "missing.v"),
    ("run missing.toml --cycles 5 -o new.ckpt", "missing.toml"),
    ("run broken.v --top top --clock clk --cycles 5 -o old.ckpt --force", "broken.v:2"),
    ("run top.sv --top nothing --clock clk --cycles 5", "nothing"),
    ("run top.sv --top top --clock tick --cycles 5", "tick"),
    ("run top.sv --cycles 5", "--clock"),
    ("run top.sv --top top --clock clk --cycles 5 -G WIDTH", "NAME=VALUE"),
    ("run top.sv --top top --clock clk --cycles 5 -o ./top.sv --force", "source"),
    ("run typo.toml --cycles 5", "sorces"),
    ("run typo.toml --top top --cycles 5", "--top goes with HDL files"),
    ("run --cycles 5", "nothing to simulate"),
    ("run old.ckpt --cycles 5", "replay resume"),
    ("run cut.design --cycles 5", "cut.design"),
    ("run large.v --top top --clock clk --cycles 5 --instances 2e8 --backend cpu", "GiB of memory"),
    ("run top.design", "no $finish"),
    ("run top.design --cycles 5 --until 50ns", "either --cycles or --until"),
    ("run top.design --until 50", "--until takes a time"),
    ("run top.design --until 1e20s", "at most"),
    ("run top.design --until 0.5fs", "'0.5fs'"),
    ("run top.design --timeout 5min", "'5min'"),
    ("run top.design --cycles 5 -o new.ckpt --junit ./new.ckpt", "both name"),
    ("run top.design --cycles 5 -o new.ckpt --logs top.sv --backend interp", "cannot make the folder top.sv"),
    ("resume old.ckpt --cycles 20 --junit old.ckpt --force --backend interp", "not a JUnit report"),
    ("resume old.ckpt --timeout 90ns", "at cycle 10 already"),
    ("run top.design --cycles -5", "'-5'"),
    ("run top.design --cycles 1.5", "'1.5'"),
    ("run top.design --cycles 1e20", "'1e20'"),
    ("run top.design --cycles 5 -o old.ckpt", "--force"),
    ("run top.design --cycles 5 -o . --force", "not a file"),
    ("run top.design --cycles 5 -o nowhere/new.ckpt", "nowhere/new.ckpt"),
    (f"{RUN} --every 0", "--every"),
    (f"{RUN} --instances 0", "--instances"),
    (f"{RUN} --init x", "zero, ones or random"),
    (f"{RUN} --backend abacus", "abacus"),
    (f"{RUN} --frobnicate", "--frobnicate"),
    (f"{RUN} --inject sum[1]", "NAME[BIT]@CYCLE"),
    (f"{RUN} --inject sum@3", "say which"),
    (f"{RUN} --inject sum[16]@3", "only 0 to 15"),
    (f"{RUN} --inject top.sum[1]@3", "did you mean sum?"),
    (f"{RUN} --inject twice[1]@3", "computed from other signals"),
    (f"{RUN} --inject ram.mem[3][0]@3", "4 to 19"),
    ("compile top.sv --top top --clock clk -o top.sv", "not a design file"),
    ("compile top.sv --top top --clock clk -o old.ckpt", "not a design file"),
    ("compile top.design -o new.design --for abacus", "abacus"),
    ("resume old.ckpt --cycles 9", "at cycle 10 already"),
    ("resume top.sv --cycles 9", "not a run file"),
    ("resume damaged.ckpt --cycles 20", "damaged"),
    ("info missing.ckpt", "missing.ckpt"),
    ("info empty", "not a run file"),
    ("info .", "directory"),
    ("verify damaged.ckpt", "at byte 12"),
    ("show old.ckpt --at 11 sum", "cycles 0 to 10"),
    ("show old.ckpt --at 1 --instance 1 sum", "no instance 1"),
    ("show old.ckpt --at 1 sum nothing*", "nothing*"),
    ("log old.ckpt console", "it has: display"),
    ("wave old.ckpt --from 5 --to 4 -o new.vcd", "before its start"),
    ("wave old.ckpt --to 11 -o new.vcd", "cycles 0 to 10"),
    ("wave old.ckpt -o new.txt", ".vcd or .fst"),
    ("wave old.ckpt -o stimulus.vcd", "--force"),
    ("bisect old.ckpt other.ckpt", "there is nothing to compare"),
    ("rewind", "rewind"),
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory, compile_sample):
    folder = tmp_path_factory.mktemp("bad")
    files = {
        "top.sv": SOURCE,
        "other.v": "module top(input clk); reg lone; always @(posedge clk) lone <= !lone; endmodule\n",
        "large.v": "module top(input clk); int m [1 << 16]; always @(posedge clk) m[m[0]] <= 1; endmodule\n",
        "broken.v": "module top(input clk);\n  reg = ;\nendmodule\n",
        "typo.toml": '[design]\ntop = "top"\nsorces = ["top.sv"]\n',
        "stimulus.vcd": "$version a testbench $end\n",
        "empty": "",
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    shutil.copy(compile_sample(), folder / "top.design")
    (folder / "cut.design").write_bytes(compile_sample().read_bytes()[:-20])
    Replay(folder)("run", "top.design", "--cycles", 10, "-o", "old.ckpt")
    Replay(folder)("run", "other.v", *HDL[1:], "--cycles", 10, "-o", "other.ckpt")
    damaged = bytearray((folder / "old.ckpt").read_bytes())
    damaged[100] ^= 1
    (folder / "damaged.ckpt").write_bytes(damaged)
    return folder


def assert_refused(folder, command, cause):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    result = Replay(folder)(*shlex.split(command), status=2)
    assert result.stdout == ""
    assert result.stderr.startswith("error: ")
    assert "\nerror: " not in result.stderr
    assert cause in result.stderr
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize(("command", "cause"), CASES)
def test_bad_input(folder, command, cause):
    assert_refused(folder, command, cause)


def test_an_unavailable_backend_is_an_error_with_its_reason(folder, backends):
    unavailable = [backend for backend in backends.values() if not backend["available"]]
    if not unavailable:
        pytest.skip("every backend is available")
    for backend in unavailable:
        assert_refused(folder, f"{RUN} --backend {backend['name']}", backend["detail"])
