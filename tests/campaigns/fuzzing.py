"""Runs libFuzzer on each of our parsers, under AddressSanitizer and UndefinedBehaviorSanitizer.

Corpora, logs and findings stay in build/fuzz/, and the next campaign goes on from those corpora. After `design`, the
newest designs of its corpus are also compiled, instrumented, and compared with the interpreter.
"""

import argparse
import os
import re
import shutil
import signal
import struct
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from harness.program import run
from harness.rtl import ROOT
from harness.sanitized import Build
from harness.solver import FOLDER as SOLVER
from harness.solver import compile_for_mock, mock_environment

TARGETS = ("design", "run", "vcd", "expression", "table", "text", "format", "program", "trail", "code")
SEEDS = ROOT / "tests/fuzz/seeds"
DPI = ROOT / "tests/hosts/dpi"
FOLDER = ROOT / "build/fuzz"
RECORDING = FOLDER / "top.ckpt"
BUILD = Build("address")
KERNELS = 200  # Most of them are not valid, or too large.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("targets", nargs="*", choices=TARGETS, help="by default all")
    parser.add_argument("--seconds", type=int, default=600, help="of processor time, for each")


def replay(*arguments: object, stdin: bytes = b"", status: int | None = 0) -> None:
    """Writes frames that the fuzzer can change in place."""
    run(BUILD.folder / "bin/replay-uncompressed", *arguments, stdin=stdin, status=status, env=BUILD.environment())


def seed_designs(corpus: Path) -> None:
    for config in SEEDS.glob("*.toml"):
        run("replay", "compile", config, "-o", corpus / f"{config.stem}.design")
    for source in sorted((ROOT / "tests/frontend/verilog/cases").glob("*v")):
        # Those with other clocks or tops are left out.
        run("replay", "compile", source, "--top", "top", "--clock", "clk", "-o", corpus / source.stem, status=None)
    run("replay", "compile", DPI / "tasks.sv", "-o", corpus / "dpi.design")
    for design in (ROOT / "tests").rglob("*.design"):
        shutil.copy(design, corpus)


def seed_runs(corpus: Path) -> None:
    def record(name: str, *arguments: object, stdin: bytes = b"") -> None:
        replay(*arguments, "--backend", "interp", "-o", corpus / name, "--force", stdin=stdin, status=None)
        assert (corpus / name).exists()

    top = SEEDS / "top.toml"
    record("plain", "run", top, "--cycles", 11, "--every", 4, "--instances", 2, "--inject", "mem[3][1]@5")
    record("fork", "fork", corpus / "plain", "--at", 3, "--instances", 2)
    replay("resume", corpus / "fork", "--cycles", 7, "--backend", "interp")
    record("ended", "run", top, "--cycles", 30, "--every", 16, "--instances", 3)
    record("live", "run", SEEDS / "live.toml", "--cycles", 11, stdin=b"hi")
    record("processes", "run", SEEDS / "processes.toml", "--cycles", 9, "--every", 4, "--instances", 2)
    record("dpi", "run", DPI / "tasks.sv", DPI / "tasks.c", "--every", 2)
    record("testbench", "repair", ROOT / "tests/released/versions/3-testbench.ckpt")
    record("sparse", "run", ROOT / "tests/released/versions/2.design", "--cycles", 40, "--every", 16, "--instances", 2)
    # Enough records for the index to have a node and a root.
    record("indexed", "run", SEEDS / "tiny.sv", "--top", "top", "--clock", "clk", "--cycles", 1, "--every", 1)
    for cycles in range(2, 48):
        replay("resume", corpus / "indexed", "--cycles", cycles, "--backend", "interp")
    for version in (ROOT / "tests/released/versions").glob("*.ckpt"):
        shutil.copy(version, corpus)


def record_programs() -> None:
    """The solver on the mock, the same with an edited kernel, and a trail of the first."""
    with tempfile.TemporaryDirectory() as scratch:
        env = BUILD.environment() | mock_environment(ROOT / "build", Path(scratch)) | {"STEPS": "10", "REST": "2"}
        program = BUILD.folder / "bin/replay-uncompressed"
        for name, flags in (("program.ckpt.other", ("-DEDIT_FROM=4",)), ("program.ckpt", ())):
            solver = ("--", ROOT / "build/hosts/solver", "cuda", compile_for_mock(Path(scratch, name), *flags))
            run(program, "record", "-o", FOLDER / name, "--force", "--probe", 0, "--every", 15, *solver, env=env)
        trail = run(program, "bisect", FOLDER / "program.ckpt", "--trail", 8, "--to", 10, *solver, env=env).stdout
        (FOLDER / "program.trail").write_text(trail, errors="surrogateescape", newline="")


def seed_code(corpus: Path) -> None:
    compile_for_mock(corpus / "elf")
    (corpus / "ptx").write_text(
        ".version 8.0\n.global .attribute(.managed) .f32 a;\n.visible .entry _Z1fIfEvPKT_Pdi(\n"
        ".param .u64 p,\n.param .align 8 .b8 q[16]\n)\n{\nld.param.v2.f32 {%f1, %f2}, [q+8];\n}\n"
    )
    amd = ("-target", "amdgcn-amd-amdhsa", "-mcpu=gfx942", "-nogpulib", "-xcl", "-c", "-", "-o", corpus / "amd")
    run(BUILD.compiler, "--no-default-config", *amd, stdin=b"kernel void f(global float* x) { *x = 1; }")
    code = (corpus / "amd").read_bytes()
    (corpus / "bundle").write_bytes(
        b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("4Q", 1, 62, len(code), 6) + b"gfx942" + code
    )
    if shutil.which("nvcc"):
        for mode in ("none", "speed", "size"):
            options = ("-ccbin=/usr/bin/g++", "-fatbin", "-Xfatbin=-compress-all", f"--compress-mode={mode}")
            run("nvcc", *options, SOLVER / "kernels.cu", "-o", corpus / mode)
            (corpus / mode).write_bytes((corpus / mode).read_bytes()[16:])  # From its first entry on.


def seed(target: str, corpus: Path) -> None:
    if target == "design":
        seed_designs(corpus)
    elif target == "run":
        seed_runs(corpus)
    elif target == "program":
        shutil.copy(FOLDER / "program.ckpt.other", corpus)
    elif target == "trail":
        shutil.copy(FOLDER / "program.trail", corpus)
    elif target == "code":
        seed_code(corpus)
    elif target == "vcd":
        run("replay", "wave", RECORDING, "--to", 5, "-o", corpus / "own.vcd")
        shutil.copy(SEEDS / "forms.vcd", corpus)
    elif target == "text":
        shutil.copy(SEEDS / "buses.toml", corpus)
        (corpus / "words").write_text("// a\n@1f 0_1x /* b */ 1Z0f\n")
        (corpus / "intel").write_text(":020000040000FA\r\n:020010001337A4\r\n:00000001FF\r\n")
        (corpus / "motorola").write_text("S10500101337A0\nS5030001FB\nS9030000FC\n")
        (corpus / "number").write_text("2.3e+6")
    elif target == "format":
        (corpus / "numbers").write_text("%h,%f %3s%*c%d %m\nf_fx,-2.5e3 abc;7")
        (corpus / "columns").write_text("n=%-08d %10.3e%%%s %t\nn=12")
    elif target == "table":
        (corpus / "plain").write_text("a,b,w\n1,0xfff,-3\n2,12'o17,1e20\n")
        (corpus / "tests").write_text(
            "name,plusargs,+seed,load:mem,file:in.txt\nadd,+a b=1,7,table.csv,\n,,,,table.csv\n"
        )
        (corpus / "excel").write_text(
            '\ufeffsep=;\r\nA[3:0];note;"b[3]"\r\n1.0E+01;"x ""y""\n";TRUE\r\n\r\n+2;;0b1;\r\n'
        )
    else:
        for number, line in enumerate((SEEDS / "expressions.txt").read_text().splitlines()):
            (corpus / f"seed-{number}").write_text(line)


def processor_seconds(process: int) -> float:
    fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def libfuzzer(target: str, seconds: int, *arguments: object) -> bool:
    """Runs until it has had that much processor time, or has a finding, or has been through the files it is given."""
    log = FOLDER / f"{target}.log"
    flags = ("-close_fd_mask=3", "-print_final_stats=1", "-timeout=60", f"-artifact_prefix={FOLDER}/{target}-")
    command = [str(BUILD.folder / "bin/replay-fuzz"), *flags, *map(str, arguments)]
    used = 0.0
    # Syncs cost nothing in memory.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch, log.open("w") as output:
        choice = {"REPLAY_FUZZ": target, "REPLAY_FUZZ_RUN": str(RECORDING), "TMPDIR": scratch, "REPLAY_CACHE": scratch}
        environment = {**os.environ, **BUILD.environment("malloc_context_size=8"), **choice}
        with subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, stderr=output) as process:
            while process.poll() is None:
                used = processor_seconds(process.pid)
                if used >= seconds:
                    process.send_signal(signal.SIGUSR1)
                time.sleep(1)
        compiled = len(list(Path(scratch).glob("*.kernel")))
    text = log.read_text(errors="replace")
    inputs, edges = (re.findall(pattern, text) or ["?"] for pattern in (r"executed_units: (\d+)", r" cov: (\d+)"))
    outcome = "no finding" if process.returncode == 0 else f"a FINDING, in {log}"
    work = f"{compiled} compiled" if target == "kernel" else f"{used:.0f} s, {inputs[-1]} inputs, {edges[-1]} edges"
    print(f"{target:<10} {work}: {outcome}", flush=True)
    return process.returncode == 0


def fuzz(seconds: int, target: str) -> bool:
    corpus = FOLDER / target
    if not corpus.exists():
        with tempfile.TemporaryDirectory(dir=FOLDER) as seeds:
            seed(target, Path(seeds))
            shutil.copytree(seeds, corpus)
    is_text = target in ("vcd", "expression", "table", "text", "format")
    lengths = ("-max_len=8192", "-len_control=50") if is_text else ("-max_len=400000",)
    if not libfuzzer(target, seconds, *lengths, corpus):
        return False
    newest = sorted(corpus.iterdir(), key=lambda path: path.stat().st_mtime)[-KERNELS:]
    return target != "design" or libfuzzer("kernel", seconds, *newest)


def main(args: argparse.Namespace) -> bool:
    BUILD.make(args.jobs, "replay-fuzz", "replay-uncompressed", "replay-stand-in")
    FOLDER.mkdir(exist_ok=True)
    run("replay", "run", SEEDS / "top.toml", "--cycles", 8, "--backend", "interp", "-o", RECORDING, "--force")
    if not (FOLDER / "program.trail").exists():
        record_programs()
    with ThreadPoolExecutor(args.jobs) as pool:
        passed = list(pool.map(partial(fuzz, args.seconds), args.targets or TARGETS))
    return all(passed)
