"""The heat example with 1 GiB of state, recorded at the default interval, beside the same kernels in a bare loop."""

import ctypes
import re
import shutil
import struct
import time
from ctypes import byref, c_int, c_size_t, c_void_p
from pathlib import Path

from harness.rtl import EXAMPLES

from bench.measurements import RUN_FILE, Bench, heading, row

SIDE = 16384
BYTES = 4 * SIDE * SIDE
REPORT_EVERY = 1000
INTERVAL = 4096  # What the default comes to. It is checked.
INTERVALS = 16


class BareLoop:
    """The example's launches through NVIDIA's driver, in the machine code that replay runs, and nothing else."""

    def __init__(self, cubin: bytes) -> None:
        self.library = ctypes.CDLL("libcuda.so.1")
        self.context, module = c_void_p(), c_void_p()
        self.call("cuInit", 0)
        self.call("cuDevicePrimaryCtxRetain", byref(self.context), c_int(0))
        self.call("cuCtxSetCurrent", self.context)
        self.call("cuModuleLoadData", byref(module), cubin)
        self.kernels = {name: c_void_p() for name in ("ignite", "diffuse", "add_up")}
        for name, kernel in self.kernels.items():
            self.call(
                "cuModuleGetFunction", byref(kernel), module, re.findall(rb"_ZN4heat\d%b\w+" % name.encode(), cubin)[0]
            )
        self.u, self.next, self.total = c_void_p(), c_void_p(), c_void_p()
        for memory, size in ((self.u, BYTES), (self.next, BYTES), (self.total, 8)):
            self.call("cuMemAlloc_v2", byref(memory), c_size_t(size))

    def call(self, name: str, *arguments: object) -> None:
        if result := getattr(self.library, name)(*arguments):
            raise SystemExit(f"{name} failed with error {result}")

    def launch(self, name: str, grid: tuple[int, int], block: tuple[int, int], *addresses: int) -> None:
        arguments = (c_void_p * len(addresses))(*addresses)
        self.call("cuLaunchKernel", self.kernels[name], *grid, 1, *block, 1, 0, None, arguments, None)

    def run(self, cycles: int) -> tuple[float, bytes]:
        """Its seconds, and the plate afterwards."""
        at = ctypes.addressof
        plate, cells = ctypes.create_string_buffer(struct.pack("iif", SIDE, SIDE, 0.2)), c_size_t(SIDE * SIDE)
        tiles = (SIDE // 64, SIDE // 4), (64, 4)
        self.launch("ignite", *tiles, at(self.u), at(plate))
        self.call("cuCtxSynchronize")
        start = time.perf_counter()
        for cycle in range(cycles):
            self.launch("diffuse", *tiles, at(self.u), at(self.next), at(plate))
            self.u, self.next = self.next, self.u
            if cycle % REPORT_EVERY == 0:
                self.call("cuMemsetD8_v2", self.total, 0, c_size_t(8))
                self.launch("add_up", (SIDE // 8, 1), (256, 1), at(self.u), at(self.total), at(cells))
        self.call("cuCtxSynchronize")
        elapsed = time.perf_counter() - start
        result = ctypes.create_string_buffer(BYTES)
        self.call("cuMemcpyDtoH_v2", result, self.u, c_size_t(BYTES))
        self.call("cuDevicePrimaryCtxRelease_v2", c_int(0))
        return elapsed, result.raw


def write_model(folder: Path) -> Path:
    model = shutil.copytree(EXAMPLES / "heat", folder / "heat", dirs_exist_ok=True) / "model.toml"
    text = model.read_text()
    for name, value in {"width": SIDE, "height": SIDE, "report_every": REPORT_EVERY}.items():
        text = re.sub(rf"^{name} = \d+", f"{name} = {value}", text, flags=re.MULTILINE)
    model.write_text(text)
    return model


def measure(bench: Bench) -> None:
    replay, folder = bench.replay, bench.replay.folder or Path()
    cuda = replay.backends()["cuda"]
    if not cuda["available"]:
        print(f"\nThe kernel model was not measured: {cuda['detail']}")
        return
    model = write_model(folder)
    target = "cuda:" + re.findall(r"sm_\d+", cuda["detail"])[0]
    replay("compile", model, "--for", target, "--emit", "heat", "-o", "heat.design")
    intervals = max(round(INTERVALS * bench.scale), 1)
    # Every cycle of the bare loop costs the same, so a quarter of them tells its rate.
    cycles, bare_cycles = intervals * INTERVAL, max(intervals // 4, 1) * INTERVAL
    bare, expected = BareLoop((folder / "heat/kernel0.cubin").read_bytes()).run(bare_cycles)

    start = time.perf_counter()
    summary = replay("run", model, "--cycles", cycles, "--backend", "cuda", "-o", RUN_FILE, "--force").stderr
    whole = time.perf_counter() - start
    ours = float(re.findall(r" in ([\d.]+) s", summary)[0])
    info = replay.json("info", RUN_FILE)
    replay("show", RUN_FILE, "--at", bare_cycles, "u", "-o", "u.npy")
    if info["stretches"][0]["every"] != INTERVAL or not (folder / "u.npy").read_bytes().endswith(expected):
        raise SystemExit(f"the recording has another interval than {INTERVAL}, or other values than the bare loop")

    heading("Heat, 1 GiB of state", "Cycles", "Checkpoints", "Seconds", "Microseconds a cycle", "Cost")
    row("Bare CUDA loop", f"{bare_cycles:,}", 0, f"{bare:.2f}", f"{1e6 * bare / bare_cycles:.1f}", "")
    for name, elapsed in (("replay, from the first batch to the last commit", ours), ("The whole command", whole)):
        cost = f"{elapsed / cycles / (bare / bare_cycles) - 1:+.1%}"
        row(name, f"{cycles:,}", len(info["checkpoints"]), f"{elapsed:.2f}", f"{1e6 * elapsed / cycles:.1f}", cost)
    print(f"\nThe run file holds {(folder / RUN_FILE).stat().st_size / 2**30:.1f} GiB.")
    for large in (RUN_FILE, "u.npy"):
        (folder / large).unlink()
