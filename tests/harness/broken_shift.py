"""A design that shows a signed shift which fills with zeros, and a wgpu-native that makes it do so."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness.program import Replay, run

SOURCE = """\
module top(input clk, output [31:0] out);
  reg [31:0] count = 0, sum = 0;
  wire signed [31:0] sample = count == 300 ? -32'sd64 : count;
  wire [31:0] scaled = sample >>> count[2:0];
  wire [31:0] next = sum + scaled;
  assign out = count >= 400 ? sum : 0;
  always @(posedge clk) {count, sum} <= {count + 32'd1, next};
endmodule
"""
RIGHT, WRONG = 0xFFFFFFFC, 0x0FFFFFFC
BROKEN_WGSL = {"SHIM_FROM": "bitcast<u32>(bitcast<i32>(a) >> count)", "SHIM_TO": "a >> count"}


def compile_design(folder: Path) -> Path:
    (folder / "top.sv").write_text(SOURCE)
    Replay(folder)("compile", "top.sv", "--top", "top", "--clock", "clk", "-o", "top.design")
    return folder / "top.design"


def build_shim(folder: Path) -> Path:
    """For REPLAY_WGPU. wgpu_shim.cpp says what it can do."""
    shim, prefix = folder / "libwgpu_shim.so", Path(sys.prefix)
    linking = (f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-Wl,--no-as-needed", "-lwgpu_native")
    source = Path(__file__).with_name("wgpu_shim.cpp")
    run("g++", "-std=c++20", "-shared", "-fPIC", f"-I{prefix}/include", source, "-o", shim, *linking)
    return shim


def check_shift_is_blamed(report: Any, a: int, b: int, backend: str = "cpu") -> None:
    cause = report["cause"]
    assert (report["cycle"], [signal["name"] for signal in report["signals"]]) == (301, ["sum"]), report
    assert (cause["kind"], cause["source"].rpartition("/")[2]) == ("operation", "top.sv:4"), cause
    assert [link["name"] for link in cause["chain"]] == ["scaled", "next", "sum"], cause
    assert (int(cause["chain"][0]["a"], 16), int(cause["chain"][0]["b"], 16)) == (a, b), cause
    detail = f"right shift of 0xffffffc0 and 0x4 is {RIGHT:#010x}, but {backend} gives {WRONG:#010x}"
    assert detail in cause["detail"], cause
    assert (report["observable_cycle"], report["reproducible"]) == (400, True), report


def check_bisect_against_webgpu(design: Path, shim: Path, other: str, replay: Replay) -> None:
    """It must find nothing between `other` and webgpu, and then the shift once the shim has broken it."""
    broken = replace(replay, env={**replay.env, "REPLAY_WGPU": str(shim), **BROKEN_WGSL})
    for program, name, backend in ((replay, "good", other), (replay, "clean", "webgpu"), (broken, "bad", "webgpu")):
        program("run", design, "--cycles", 1000, "--every", 128, "--backend", backend, "-o", name)
    for arguments in (("good", "clean"), ("good", "--backend", "webgpu", "--exhaustive")):
        report = replay.json("bisect", *arguments)
        assert not report["diverged"], report
    check_shift_is_blamed(broken.json("bisect", "good", "bad", status=1), RIGHT, WRONG, "webgpu")
    check_shift_is_blamed(broken.json("bisect", "bad", "--backend", other, status=1), WRONG, RIGHT, "webgpu")
