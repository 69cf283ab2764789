"""Numbers as IEEE 1800-2017, 21.2.1.3 prints them, and what comes of many writes to files."""

import io
import random

import pytest

BACKENDS = pytest.mark.parametrize("engine", ["interp", "cpu"])


def by_the_standard(size, letter, width, is_signed, bits):
    if letter != "d":
        python = {"h": "x"}.get(letter, letter)
        return format(bits, python).zfill(int(size) if size else len(format(2**width - 1, python)))
    number = bits - 2**width if is_signed and bits >> width - 1 else bits
    columns = int(size) if size else len(str(-(2 ** (width - 1)) if is_signed else 2**width - 1))
    return str(number).zfill(columns) if size.startswith("0") else str(number).rjust(columns)


def test_the_standards_own_examples(bench, simulate_body):
    examples = """$display("%3h|%3h|%3h|%3d|%3d", 32'h5 + t, 32'h100 + t, 32'h1234 + t, 5 + t, 1234 + t);"""
    expected = "005|100|1234|  5|1234\n"
    assert bench(f"int t; initial begin #1 t = 0; {examples} end").stdout == expected
    assert simulate_body(f"always @(posedge clk) {examples}", cycles=1).stdout == expected


@pytest.mark.parametrize("way", ["logic", "print", "string", "computed format"])
def test_numbers_of_any_size_and_radix(bench, simulate_body, way):
    rng = random.Random(1)
    statements, expected = [], []
    for _ in range(400):
        width = rng.choice([2, 3, 8, 17, 31, 32, 33, 54, 63, 64, 64, 64, 65, 100])
        power = 10 ** rng.randrange(21)
        bits = (
            rng.choice([0, -1, 2 ** (width - 1), power, power - 1, rng.getrandbits(rng.randint(1, width))]) % 2**width
        )
        size = rng.choice(["", "0", *(f"{zero}{rng.choice([1, 2, 8, 9, 17, 30, 64, 65])}" for zero in ("", "0"))])
        letter, is_signed, text = rng.choice("bodddhh"), rng.random() < 0.5, "abcdefghijklmnopq"[: rng.randrange(18)]
        form = f'"{text}%{size}{letter}|"'
        value = f"${'signed' if is_signed else 'unsigned'}({width}'d{bits} ^ {width}'(t))"
        statements.append(
            {
                "string": f"s = $sformatf({form}, {value}); $display(s);",
                "computed format": f"s = {form}; $display($sformatf(s, {value}));",
            }.get(way, f"$display({form}, {value});")
        )
        expected.append(f"{text}{by_the_standard(size, letter, width, is_signed, bits)}|")
    body = "\n".join(statements)
    if way == "logic":
        printed = simulate_body(f"always @(posedge clk) begin\n{body}\nend", cycles=1)
    else:
        printed = bench(f"string s; bit t; initial begin #1 t = 0;\n{body}\nend")
    assert printed.stdout.splitlines() == expected


def test_writes_to_files_follow_python(bench, replay, tmp_path):
    """The ring of `cpu` fills several times, and that of `interp` never."""
    rng = random.Random(2)
    files, statements, printed = {"a": io.StringIO(), "b": io.StringIO()}, [], []
    for _ in range(150):
        name, kind = rng.choice("aab"), rng.randrange(8)
        count = rng.choice([0, 1, 2, 84, 85, 86, 1000, 12000])
        if kind < 3:
            statements.append(f'for (int i = 0; i < {count}; i++) $fwrite({name}, "%3d:%8h", i, i * 77);')
            files[name].write("".join(f"{i:3}:{i * 77:08x}" for i in range(count)))
        elif kind == 3:
            statements.append(f'n = {count}; s = {{n{{"xyzxyzxyzxyz"}}}}; $fwrite({name}, "<%s%0d>", s, n);')
            files[name].write(f"<{'xyz' * 4 * count}{count}>")
        elif kind == 4:
            statements.append(f'$display("%0d", $ftell({name}));')
            printed.append(f"{files[name].tell()}\n")
        elif kind == 5:
            statements.append(f"n = $fseek({name}, {files[name].seek(max(files[name].tell() - count, 0))}, 0);")
        elif kind == 6:
            statements.append('$fdisplay(a | b | 1, "all");')
            printed.append("all\n")
            for file in files.values():
                file.write("all\n")
        else:
            statements.append(rng.choice(["#1;", "#0;", f'fork $fwrite({name}, ""); join']))
    start = 'int a, b, n; string s; initial begin a = $fopen("a.txt"); b = $fopen("b.txt"); #20;'
    assert sum(len(file.getvalue()) for file in files.values()) > 2 << 20
    for engine in ("interp", "cpu"):
        ran = bench("\n".join([start, *statements, "end"]), "-o", f"{engine}.ckpt", engine=engine)
        assert ran.stdout == "".join(printed)
        for name, file in files.items():
            assert (tmp_path / f"{name}.txt").read_text() == file.getvalue()
            assert replay("log", f"{engine}.ckpt", f"{name}.txt").stdout == file.getvalue()
    assert replay.digests("interp.ckpt") == replay.digests("cpu.ckpt")


@BACKENDS
@pytest.mark.parametrize(
    ("ending", "status"),
    [("", 0), ("$finish;", 0), ("$fatal;", 1), ("disable all;", 0), ("wait (file == 0);", 0), ("q = new[1 << 30];", 1)],
)
def test_a_threads_last_write_is_kept_however_it_ends(bench, tmp_path, engine, ending, status):
    body = f"""int file, q[]; initial begin : all
      file = $fopen("last.txt", "w"); #20 $fwrite(file, "%0d", 1); $fwrite(file, "%0d", 2); {ending}
    end"""
    bench(body, engine=engine, status=status)
    assert (tmp_path / "last.txt").read_text() == "12"


@pytest.mark.parametrize("bounds", [(0, 5), (5, 0), (3, 7), (7, 3), (-2, 2), (2**31 - 3, 2**31 - 1)], ids=str)
def test_an_element_is_read_by_any_index_and_is_zero_out_of_bounds(bench, bounds):
    indices = [-(2**31), -3, -2, -1, *range(9), 2**31 - 4, 2**31 - 3, 2**31 - 1]
    reads = "\n".join(f"i = {index}; show();" for index in indices)
    body = f"""bit [4:0] narrow[{bounds[0]}:{bounds[1]}]; bit [69:0] wide[{bounds[0]}:{bounds[1]}]; int i;
    task show; $display("%0d %0d %0d %0d", narrow[i], wide[i], narrow[$unsigned(i)], narrow[$signed(i[2:0])]); endtask
    initial begin #1 for (longint k = {min(bounds)}; k <= {max(bounds)}; k++) begin
      narrow[k] = k - {min(bounds)} + 1; wide[k] = 70'(narrow[k]) << 64;
    end {reads} end"""

    def at(index):
        return index - min(bounds) + 1 if min(bounds) <= index <= max(bounds) else 0

    assert bench(body).stdout.splitlines() == [
        f"{at(i)} {at(i) << 64} {at(i % 2**32)} {at((i + 4) % 8 - 4)}" for i in indices
    ]
