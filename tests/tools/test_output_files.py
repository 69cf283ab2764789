"""No command replaces a source or a file of another kind, with or without --force."""

import os
import shlex
import shutil

import numpy as np
import pytest
from harness.player import write_config
from harness.program import Replay

DESIGN = "module top(input clk, input [7:0] a); reg [7:0] sum = 0; always @(posedge clk) sum <= sum + a; endmodule\n"
DUMP = """$timescale 1ns $end $scope module top $end $var wire 1 c clk $end $var wire 8 d a $end $upscope $end
$enddefinitions $end
""" + "".join(f"#{10 * n}\n0c\nb{n:b} d\n#{10 * n + 5}\n1c\n" for n in range(9))
MODEL = """model.source = "k.cu"
region = [{name = "x", file = "in.npy"}]
launch = [{kernel = "count", grid = 1, block = 6, args = ["x"]}]
"""
INTERP = "--backend interp"

# Each writes OUT, and maybe other files.
WRITERS = {
    "out.ckpt": [
        f"run top.design --cycles 1 {INTERP} -o OUT --force",
        f"fork run.ckpt {INTERP} -o OUT --force",
        "prune run.ckpt --max-size 1M -o OUT --force",
        "repair run.ckpt -o OUT --force",
        "merge shard.ckpt -o OUT --force",
    ],
    "out.design": ["compile top.design -o OUT"],
    "out.vcd": [f"wave run.ckpt {INTERP} -o OUT --force"],
    "out.fst": [f"wave run.ckpt {INTERP} -o OUT --force"],
    "out.npy": ["show kernels.ckpt x -o OUT --force"],
    "kernel0.wgsl": ["compile top.design -o new.design --for webgpu --emit ."],
    **{
        f"out.{ending}": [f"bisect run.ckpt flipped.ckpt {INTERP} --report out.html --force"]
        for ending in ("html", "a.vcd", "b.ckpt")
    },
}
SAMPLES = {".sv": "top.sv", ".ckpt": "flipped.ckpt", ".design": "top.design", ".vcd": "in.vcd", ".npy": "in.npy"}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    replay = Replay(tmp_path_factory.mktemp("outputs"))
    (replay.folder / "in.vcd").write_text(DUMP)
    replay("compile", write_config(replay.folder, DESIGN, '[stimulus]\nvcd = "in.vcd"\n'), "-o", "top.design")
    for name, flags in (("run", ()), ("flipped", ("--inject", "sum[1]@3")), ("shard", ("--shard", "0/1"))):
        replay("run", "top.design", "--cycles", 8, *INTERP.split(), *flags, "-o", f"{name}.ckpt")
    np.save(replay.folder / "in.npy", np.ones((2, 3), "f4"))
    (replay.folder / "k.cu").write_text("__global__ void count(float* x) { x[threadIdx.x] += 1; }\n")
    (replay.folder / "model.toml").write_text(MODEL)
    replay("run", "model.toml", "--cycles", 2, "--backend", "cpu", "-o", "kernels.ckpt")
    return replay.folder


@pytest.fixture
def folder(made, tmp_path):
    return shutil.copytree(made, tmp_path, dirs_exist_ok=True)


def refusal(replay, command):
    before = {path: path.read_bytes() for path in replay.folder.iterdir()}
    errors = replay(*shlex.split(command), status=2).stderr
    assert {path: path.read_bytes() for path in replay.folder.iterdir()} == before
    return errors


@pytest.mark.parametrize("name", WRITERS)
def test_no_file_of_another_kind_is_replaced_by_any_of_its_names(replay, folder, name):
    output = folder / name
    others = [sample for suffix, sample in SAMPLES.items() if suffix != output.suffix.replace("fst", "vcd")]
    for other, make in zip(others, (os.symlink, shutil.copy, os.link, shutil.copy, shutil.copy), strict=False):
        make(folder / other, output)
        for command in WRITERS[name]:
            assert f"would replace {name}, which" in refusal(replay, command.replace("OUT", name)).replace("./", "")
        output.unlink()


@pytest.mark.parametrize(
    ("command", "source"), [("show kernels.ckpt x", "in.npy"), (f"wave run.ckpt {INTERP}", "in.vcd")]
)
def test_a_source_of_the_same_kind_is_known_from_the_run_file_alone(replay, folder, command, source):
    other = folder / source.replace("in", "other")
    other.symlink_to(source)
    for name in (source, other.name):
        for force in ("", "--force"):
            assert "which is a source of the design" in refusal(replay, f"{command} -o {name} {force}")

    other.unlink()
    other.write_bytes((folder / source).read_bytes()[:-1] + b" ")
    assert "not written by replay" in refusal(replay, f"{command} -o {other.name}")
    for force in (["--force"], []):  # Then it is ours.
        replay(*command.split(), "-o", other.name, *force)


def test_a_report_spares_the_sources_of_both_sides(replay, folder):
    (folder / "in.vcd").rename(folder / "out.a.vcd")
    report = f"{INTERP} --report out.html --force"
    assert "which is a source of the design" in refusal(replay, f"bisect run.ckpt flipped.ckpt {report}")
    (folder / "out.b.vcd").write_text(DUMP + "#99\n")
    (folder / "out.a.vcd").unlink()
    write_config(folder, DESIGN, '[stimulus]\nvcd = "out.b.vcd"\n')
    assert "which is a source of the design" in refusal(replay, f"bisect run.ckpt sim.toml {report}")


def test_emitted_code_replaces_only_emitted_code(replay, folder):
    command = "compile model.toml -o new.design --emit ."
    for name, content in (("kernel0.cpp", b"// Mine.\n"), ("kernel0.so", b"\x7fELF of mine")):
        (folder / name).write_bytes(content)
        assert f"would replace ./{name}" in refusal(replay, command)
        (folder / name).unlink()
    for _ in range(2):
        replay(*command.split())
    assert (folder / "kernel0.so").read_bytes().startswith(b"\x7fELF")
