import random

import pytest
from harness.player import write_config

INTERP = ("--backend", "interp")
SMALL = """module top(input clk, input [7:0] a, input [3:0] mode, input on, output o);
    always @(posedge clk) $display("%0d %0d %0d", a, mode, on);
endmodule"""


def configure(folder, table, more="", source=SMALL):
    (folder / "cases.csv").write_bytes(table if isinstance(table, bytes) else table.encode())
    return write_config(folder, source, f'[sweep]\ntable = "cases.csv"\n{more}')


def test_each_instance_gets_its_row_at_any_width(replay, tmp_path, backend):
    widths = {"a": 1, "b": 7, "c": 13, "d": 32, "e": 33, "f": 200}
    generator = random.Random(1)
    rows = [[generator.getrandbits(width) for width in widths.values()] for _ in range(32)]
    rows.append([2**width - 1 for width in widths.values()])
    table = (
        ",".join(widths) + "\n" + "".join(",".join(map((str, hex)[i % 2], row)) + "\n" for i, row in enumerate(rows))
    )
    source = f"""module top(input clk, {", ".join(f"input [{width - 1}:0] {name}" for name, width in widths.items())});
        reg [255:0] sum = 0;
        always @(posedge clk) sum <= sum + {" + ".join(widths)};
    endmodule"""
    replay("compile", configure(tmp_path, table, source=source), "-o", "top.design")
    (tmp_path / "cases.csv").unlink()

    # The flip lasts until the input is taken again, at the start of a batch.
    flags = ("--backend", backend, "--batch", 2, "--inject", "d[0]@3")
    replay("run", "top.design", "--cycles", 5, "-o", "run.ckpt", *flags)
    lines = replay("show", "run.ckpt", "--csv", *widths, "sum").stdout.splitlines()[1:]
    assert [[int(cell, 16) for cell in line.split(",")[3:]] for line in lines] == [[*row, 5 * sum(row)] for row in rows]

    replay("fork", "run.ckpt", "--instance", 4, "--instances", 33, "-o", "new.ckpt")
    assert replay.show("new.ckpt", 5, "f", "sum", instance=9) == {"f": rows[9][5], "sum": 5 * sum(rows[4])}
    for command in (
        ("run", "top.design", "--cycles", 1, "--instances", 34),
        ("run", "top.design", "--cycles", 1, "--instance", 33),
        ("fork", "run.ckpt", "--instances", 34, "-o", "more.ckpt"),
    ):
        assert "too few rows: 33, for instances 0 to 32, and none for instance 33" in replay(*command, status=2).stderr


def test_a_table_of_one_row(replay, tmp_path, backend):
    config = configure(tmp_path, "a,mode,on\n200,9,1")
    assert replay("run", config, "--cycles", 2, "--backend", backend).stdout == "200 9 1\n" * 2


@pytest.mark.parametrize(
    "table",
    [
        '\ufeffA;Mode[3:0];ON;Name;;\r\n;;;;;\r\n"+5";0b1001;TRUE;"x;""y""\r\nz";;\r\n\r\n-1;3.0;false\r\n',
        "\n name\t a \tmode[1:0]\tmode[3:2]\ton\rfirst, by far\t8'h05 \t1\t2\t1\r\t 2_55\t3\t0\t0",
        "sep=,\na,mode,on\n5.000e+00,9.00,1\n2.55E+02,3E+00,0\n",
    ],
)
def test_tables_as_spreadsheets_save_them(replay, tmp_path, table):
    config = configure(tmp_path, table, 'ignore = ["name"]')
    assert replay("run", config, "--cycles", 1, *INTERP).stdout == "5 9 1\n255 3 0\n"


@pytest.mark.parametrize(
    ("table", "more", "message"),
    [
        ("a,mdoe\n1,2\n", "", "cases.csv:1: top has no input port 'mdoe'; did you mean 'mode'?"),
        ("a,o\n1,0\n", "", "cases.csv:1: 'o' is an output"),
        ("a,A\n1,2\n", "", "cases.csv:1 (column 2): 'a' is also driven by"),
        ("a\n1\n", "[inputs]\na = 1\n", "'a' is also driven by"),
        ("1,2\n3,4\n", "", "cases.csv:1: the first row must name the inputs"),
        (",a\n0,1\n", "", "cases.csv:1: column 1 has no name"),
        ("a\n\n1\n256\n", "", "cases.csv:4: the value '256' in the column 'a' does not fit in 8 bits"),
        ("a\n1.000\n", "", "cases.csv:2: the value '1.000' in the column 'a' is not a whole number"),
        ("a\n1.2E+02\n", "", "is not a whole number with all its digits"),
        ("a\n1E+02\n", "", "is not a whole number with all its digits"),
        ("a\n1.5\n", "", "is not a whole number"),
        ('a\n10\n""\n30\n', "", "cases.csv:3: the column 'a' has no value"),
        ("a,mode\n1\n", "", "cases.csv:2: the column 'mode' has no value"),
        ("a,mode\n1,000,2\n", "", "cases.csv:2: this row has 3 values, and the first row names 2"),
        ('a\n"1\n2\n', "", "cases.csv:2: a quotation mark is never closed"),
        ("a\n", "", "has no row below its header"),
        ("a\n1\n".encode("utf-16"), "", "is not UTF-8"),
    ],
)
def test_a_bad_table_is_refused_with_its_line(replay, tmp_path, table, more, message):
    assert message in replay("compile", configure(tmp_path, table, more), "-o", "top.design", status=2).stderr
