"""Small designs for testing what sim.toml connects: one that plays a table of values, and the file round it."""

from collections.abc import Mapping, Sequence
from pathlib import Path

Row = Mapping[str, int]


def write_config(folder: Path, verilog: str, tables: str = "", clock: str = '[[clock]]\nport = "clk"\n') -> Path:
    """A sim.toml for a module named `top`."""
    (folder / "top.sv").write_text(verilog)
    (folder / "sim.toml").write_text(f'[design]\ntop = "top"\nsources = ["top.sv"]\n{clock}{tables}')
    return folder / "sim.toml"


def player(folder: Path, widths: Mapping[str, int], rows: Sequence[Row], ports: str = "", body: str = "") -> str:
    """A module `top` whose wires show row c in cycle c, and then stay at the last row. What a row omits is 0."""
    lines = ("".join(f"{row.get(name, 0):0{width}b}" for name, width in widths.items()) for row in rows)
    (folder / "rows.mem").write_text("\n".join(lines) + "\n")
    return f"""module top(input clk{ports});
        reg [{sum(widths.values()) - 1}:0] rows [0:{len(rows) - 1}];
        initial $readmemb("rows.mem", rows);
        reg [31:0] row = 0;
        always @(posedge clk) if (row != {len(rows) - 1}) row <= row + 1;
        {" ".join(f"wire [{width - 1}:0] {name};" for name, width in widths.items())}
        assign {{{", ".join(widths)}}} = rows[row];
        {body}
    endmodule
    """


def by_name(*names: str) -> str:
    """Lines that connect each key to the signal of the same name."""
    return "".join(f'{name} = "{name}"\n' for name in names)
