"""--device and --self-test, on the mock's two AMD GPUs."""

import re
import shutil

import pytest
from harness.program import Replay, run

WIDE, NARROW = "Mock of 64 threads", "Mock of 32 threads"
CHECKS = {
    "arithmetic",
    "memories and snapshots",
    "rings and input rings",
    "trace tables",
    "clocks and latches",
    "split programs",
    "many lanes",
    "intra schedule",
    "intra schedule on a mesh",
}


@pytest.fixture
def amd(mock_rocm, tmp_path):
    return Replay(tmp_path, mock_rocm, timeout=300)


def test_backends_lists_the_devices(amd):
    assert re.search(
        rf"^hip +available +{WIDE}; .*\n +--device 0 +{WIDE}\n +--device 1 +{NARROW}\n", amd("backends").stdout, re.M
    )
    assert [device["name"] for device in amd.backends()["hip"]["devices"]] == [WIDE, NARROW]


def test_a_run_moves_between_devices(amd, design):
    amd("run", design, "--cycles", 30, "-o", "run.ckpt", "--backend", "hip", "--device", 1, "--instances", 70)
    amd("resume", "run.ckpt", "--cycles", 50, "--backend", "hip")
    stretches = amd.json("info", "run.ckpt")["stretches"]
    assert [(s["backend"], s["device"], s["build"].split()[-1]) for s in stretches] == [
        ("hip", NARROW, "gfx1100"),
        ("hip", WIDE, "gfx942"),
    ]
    assert amd.show("run.ckpt", 50, "sum", instance=69) == {"sum": sum(range(50))}
    amd("verify", "run.ckpt", "--backend", "hip", "--device", 1)


def test_every_command_with_a_backend_takes_a_device(replay):
    helps = {
        name: replay(name, "--help").stdout for name in re.findall(r"^  ([a-z]+)  ", replay("--help").stdout, re.M)
    }
    with_backend = {name for name, text in helps.items() if "--backend B" in text}
    assert with_backend >= {"run", "resume", "fork", "show", "wave", "verify", "find", "bisect", "repair"}
    assert with_backend == {name for name, text in helps.items() if "--device N" in text}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (
            ("--backend", "hip", "--device", 2),
            f"the hip backend is not available: it has no device 2, only 0 ({WIDE}), 1 ({NARROW})",
        ),
        (("--device", 99), "no backend has a device 99; `replay backends` lists them"),
        (("--device", "first"), "--device takes a whole number, such as 1000 or 1e6, not 'first'"),
    ],
)
def test_a_device_that_is_not_there_is_refused(amd, design, flags, message):
    assert amd("run", design, "--cycles", 1, *flags, status=2).stderr == f"error: {message}\n"


def test_auto_takes_an_amd_gpu(amd, backends, tmp_path):
    if backends["cuda"]["available"]:
        pytest.skip("auto prefers cuda")
    (tmp_path / "top.sv").write_text("module top(input clk); always @(posedge clk) $finish; endmodule")
    flags = ("--top", "top", "--clock", "clk", "--cycles", "1e12", "--instances", 600_000, "--device", 1)
    assert "auto chose hip" in amd("run", "top.sv", *flags).stderr


def test_self_test_passes_at_both_widths_and_finds_code_that_assumes_32(amd, mock_rocm):
    def results(replay, status):
        checks = replay.json("backends", "--self-test", "--backend", "hip", status=status)["checks"]
        return {(check["device"], check["name"]): check["result"] for check in checks}

    sound = results(amd, 0)
    assert sound.keys() >= {(device, name) for device in (0, 1) for name in CHECKS}
    assert set(sound.values()) == {"passed"}

    faulty = results(Replay(env={**mock_rocm, "MOCK_COUNTS_32": "1"}), 1)
    assert faulty[0, "trace tables"] == "differs"
    assert {result for (device, _), result in faulty.items() if device == 1} == {"passed"}


def test_self_test_tells_an_error_from_a_difference(mock_rocm):
    full = Replay(env={**mock_rocm, "MOCK_HIDDEN_MEMORY": str(1 << 30)})
    printed = full("backends", "--self-test", "--backend", "hip", "--device", 1, status=2).stdout
    assert printed.startswith(f"hip --device 1: {NARROW}; ")
    assert "  failed   arithmetic: the GPU has 1024 MiB free" in printed
    assert "--device 0" not in printed


def test_self_test_names_the_operation_that_a_compiler_gets_wrong(tmp_path):
    compiler = tmp_path / "c++"
    compiler.write_text(f"""#!/bin/sh
[ "$1" = --version ] && exec echo "a compiler whose signed shift fills with zeros"
for word; do case $word in *.cpp)
    sed -i 's/^\\(#define SIGNED_SHIFT(\\([a-z]*\\), \\([a-z]*\\))\\).*/\\1 ((\\2) >> (\\3))/' "$word";; esac; done
exec {shutil.which("g++")} "$@"
""")
    compiler.chmod(0o755)
    broken = Replay(env={"REPLAY_CXX": str(compiler), "REPLAY_CXXFLAGS": "-O0"})
    result = broken("backends", "--self-test", "--backend", "cpu", status=1)
    assert re.search(r"differs  arithmetic: in lane \d+ at cycle \d+, a word of signed_\w+ is 0x", result.stdout)
    assert "passed   rings and input rings" in result.stdout


@pytest.mark.parametrize("case", ["hot and cold code gives the interpreter's bytes on hip", "a thread that joins*"])
def test_split_programs_run_on_the_mocks_wavefronts(program, mock_rocm, case):
    assert "All tests passed" in run(program.with_name("runtime_tests"), case, env=mock_rocm, timeout=600).stdout
