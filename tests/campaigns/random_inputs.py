"""A testbench that feeds any design seeded random inputs, and prints its outputs in every cycle."""

import random
import re
from collections.abc import Sequence
from pathlib import Path

from harness.rtl import Sources
from harness.verilator import Port

from campaigns.traces import MARK

# Resets start inactive, because an event simulator needs an edge. Nothing else moves or prints until they end.
RESET_CYCLES = range(1, 6)
FIRST_CYCLE = 8
LINE_BITS = 4096  # Verilator prints no value of over 8,192 bits.


def is_clock(port: Port) -> bool:
    named = re.search(r"clk|clock|^t?ck$", port.name, re.IGNORECASE)
    control = re.search(r"(clk|clock)_?(en|sel|div|ovr|gat|stretch|cnt)|rst|reset|disable", port.name, re.IGNORECASE)
    return port.is_input and port.width == 1 and bool(named) and not control


def reset_level(port: Port) -> int | None:
    """The level at which the port resets the design, if its name says that it does."""
    if port.width > 1 or not re.search(r"reset|(?<!fi)(?<!bu)rst", port.name, re.IGNORECASE):
        return None
    return 0 if re.search(r"n_?(reset|rst)|(reset|rst)(_?[nb]|_l|_$)", port.name, re.IGNORECASE) else 1


def input_value(port: Port, cycle: int, rng: random.Random) -> int:
    """Mostly uniform, with enough small and extreme values for addresses to meet and sums to overflow."""
    if (level := reset_level(port)) is not None:
        return level if cycle in RESET_CYCLES else 1 - level
    if cycle < FIRST_CYCLE:
        return 0
    ones = (1 << port.width) - 1
    return rng.choices([rng.getrandbits(port.width), rng.getrandbits(2) & ones, 0, ones], [12, 4, 1, 1])[0]


def stimulus(inputs: Sequence[Port], cycles: int) -> list[int]:
    """The inputs of each cycle as one number, where the first port is the least significant."""
    rng = random.Random(0)
    words = [0] * (cycles + 1)
    for port in reversed(inputs):
        words = [word << port.width | input_value(port, cycle, rng) for cycle, word in enumerate(words)]
    return words


def connect(ports: Sequence[Port], vector: str) -> tuple[list[str], int]:
    """Connections of the ports to successive parts of a vector, and that vector's width."""
    connections, offset = [], 0
    for port in ports:
        connections.append(f".\\{port.name} ({vector}[{offset + port.width - 1}:{offset}])")
        offset += port.width
    return connections, max(offset, 1)


def write_testbench(design: Sources, ports: Sequence[Port], cycles: int, folder: Path) -> Sources:
    """The design under a top module whose only port is `clk`."""
    inputs = [port for port in ports if port.is_input and not is_clock(port)]
    to_inputs, input_bits = connect(inputs, "inputs")
    to_outputs, output_bits = connect([port for port in ports if not port.is_input], "outputs")
    to_clocks = [f".\\{port.name} (clk)" for port in ports if is_clock(port)]
    words = stimulus(inputs, cycles)
    (folder / "stimulus.hex").write_text("".join(f"{word:x}\n" for word in words))
    parameters = ", ".join(f".{name}({value})" for name, value in design.parameters.items())
    parts = [f"outputs[{min(low + LINE_BITS, output_bits) - 1}:{low}]" for low in range(0, output_bits, LINE_BITS)]
    lines = [
        "module random_inputs(input wire clk);",
        f"reg [{input_bits - 1}:0] stimulus[0:{cycles}];",
        f'initial $readmemh("{folder / "stimulus.hex"}", stimulus);',
        f"reg [{input_bits - 1}:0] inputs = {input_bits}'h{words[0]:x};",
        f"wire [{output_bits - 1}:0] outputs;",
        "`ifndef __ICARUS__\ninitial $assertoff;\n`endif",  # Random inputs keep to no protocol.
        "integer cycle = 0;",
        "always @(posedge clk) cycle <= cycle + 1;",
        "always @(negedge clk) inputs <= stimulus[cycle];",
        f"{design.top} {f'#({parameters})' if parameters else ''} dut(",
        ",\n".join(to_clocks + to_inputs + to_outputs) + ");",
        f"always @(posedge clk) if (cycle >= {FIRST_CYCLE}) begin",
        *(f'$display("{MARK}%0d %b", cycle, {part});' for part in parts),
        "end",
        "endmodule",
    ]
    bench = folder / "random_inputs.sv"
    bench.write_text("\n".join(lines) + "\n")
    return Sources("random_inputs", [*design.files, bench], design.include_dirs, design.defines)
