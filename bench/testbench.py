"""The Python side of state.py, as a process of its own. Usage: testbench.py record CYCLES FILE, or testbench.py poke"""

import sys
import tempfile
import time
from pathlib import Path

import replay_sim

SOURCE = """module top #(parameter BITS = 10)(input clk, input rst, input [31:0] address, output reg [31:0] q = 0);
  reg [31:0] memory [0:(1 << BITS) - 1];
  reg [31:0] count;
  always @(posedge clk) begin memory[address[BITS-1:0]] <= address; q <= memory[address[BITS-1:0] ^ 1]; end
  always @(posedge clk or posedge rst) count <= rst ? 0 : count + 1;
endmodule"""


def simulator(bits: int) -> replay_sim.Simulator:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "top.sv")
        source.write_text(SOURCE)
        return replay_sim.Simulator(
            replay_sim.load(source, top="top", clock="clk", parameters={"BITS": bits}), backend="cpu"
        )


def microseconds(sim: replay_sim.Simulator, name: str) -> str:
    turns, start = 100_000, time.process_time()
    for value in range(turns):
        sim[name] = value % 1000
        sim.step()
    return f"{(time.process_time() - start) / turns * 1e6:.1f} µs"


if sys.argv[1] == "poke":
    for size, address_bits in {"4 KiB": 10, "1 MiB": 18, "16 MiB": 22, "4 GiB": 30}.items():
        with simulator(address_bits) as poked:
            print(
                "|", size, "|", *(microseconds(poked, name) + " |" for name in ("address", "q", "count", "memory[5]"))
            )
else:
    with simulator(10) as driven, driven.recording(sys.argv[3], replace=True):
        for cycle in range(int(sys.argv[2])):
            driven["address"] = cycle * 2654435761 % 2**32
            driven.step()
