"""Source files, file lists and memory files as people keep them."""

import codecs

import pytest

RUN = ("run", "--top", "top", "--clock", "clk", "--cycles", 1, "--backend", "interp")


def save(folder, files):
    """As on Windows: with a byte-order mark and CRLF."""
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode())


def test_file_list(replay, tmp_path, monkeypatch):
    monkeypatch.setenv("RTL", "my rtl é")
    save(
        tmp_path,
        {
            "lists/all.f": '// all\n# of it\n+incdir+inc+other /* two\nlines */ +define+A=1+B\n+define+NAME="x y"\n'
            '-f more.f\n"${RTL}/top.v"\n-y lib +libext+.vlib\n-v $(RTL)/cells.v\n',
            "lists/more.f": "-DC=3 -GP=7\n",
            "inc/d.vh": "`define D 4 \\\n + 1\n",
            "lib/leaf.vlib": "module leaf; twig t(); endmodule\n`define TWIG 8\n",
            "lib/twig.vlib": 'module twig; initial $display("leaf %0d", `A + `TWIG); endmodule\n',
            "my rtl é/cells.v": "module cell_a; endmodule\nmodule unused; absent u(); endmodule\n",
            "my rtl é/top.v": '`include "d.vh"\nmodule top #(P = 0) (input clk); // größe\n'
            'initial $display("%0d %0d %0d %0d %s", `A + `B, `C, `D, P, `NAME);\nleaf l(); cell_a c(); endmodule\n',
        },
    )
    assert replay(*RUN, "-f", "lists/all.f", "-D", "C=30").stdout == "2 30 5 7 x y\nleaf 9\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n$UNSET_FOLDER/a.v", "a.f:2: the environment variable 'UNSET_FOLDER' is not set"),
        ("\n\nabsent.v", "a.f:3: there is no file 'absent.v'"),
        ("-f a.f", "a.f: the file list includes itself"),
        ("-y", "a.f:1: -y needs a value"),
    ],
)
def test_bad_file_list(replay, tmp_path, text, message):
    save(tmp_path, {"a.f": text})
    assert replay(*RUN, "-f", "a.f", status=2).stderr == f"error: {message}\n"


def test_errors_name_the_included_file(replay, tmp_path):
    save(
        tmp_path,
        {"rtl/top.v": 'module top(input clk);\n`include "b.vh"\nendmodule', "rtl/b.vh": "\n\ninitial $system;"},
    )
    assert replay(*RUN, "rtl/top.v", status=2).stderr.startswith("error: rtl/b.vh:3: $system")


def test_a_missing_include_says_how_to_find_it(replay, tmp_path):
    save(tmp_path, {"top.v": '`include "b.vh"\nmodule top(input clk); endmodule'})
    assert "name its folder with -I" in replay(*RUN, "top.v", status=2).stderr


def test_parameters_stay_data(simulate):
    source = """module top #(parameter TEXT = "", parameter signed [7:0] N = 0, parameter string S = "") (input clk);
        initial $display("%s %0d %s", TEXT, N, S); endmodule"""
    text = "a; b $(c) 'd' # %e -f"
    assert simulate(source, "-G", f'TEXT="{text}"', "-G", "N=-3", "-G", 'S="s"').stdout == f"{text} -3 s\n"
    assert simulate(source, "-G", "M=1", status=2).stderr == "error: module 'top' has no parameter named 'M'\n"
    assert "put a string in double quotes" in simulate(source, "-G", "TEXT=a.hex", status=2).stderr


def test_top_module_may_have_any_name(replay, tmp_path):
    save(tmp_path, {"a.v": 'module \\a;b"c (input clk); initial $display("ran"); endmodule'})
    assert replay("run", "a.v", "--top", 'a;b"c', *RUN[3:]).stdout == "ran\n"


def test_each_instance_loads_its_own_memory_file(replay, tmp_path):
    source = """module rom #(FILE = "") (input clk);
          reg [7:0] m [3:0];
          initial $readmemh(FILE, m);
          always @(posedge clk) $display("%h %h %h %h", m[0], m[1], m[2], m[3]);
        endmodule
        module top(input clk); rom #("a b.hex") a(clk); rom #("c.hex") c(clk); endmodule"""
    save(tmp_path, {"rtl/top.sv": source, "rtl/a b.hex": "11// note\r2x/* 99 */@3 1_44", "c.hex": "1 2 3 4 5"})
    result = replay(*RUN, "rtl/top.sv")
    assert result.stdout == "11 20 00 44\n01 02 03 04\n"
    assert "'c.hex' has more words than the memory" in result.stderr


def test_memory_file_ranges_and_dimensions(simulate_body, tmp_path):
    save(tmp_path, {"a.hex": "1 2 3"})
    body = """reg [3:0] down [8], grid [2][1:0]; reg [63:0] name;
        initial begin name = "a.hex"; $readmemh(name, down, 6, 1); $readmemh("a.hex", grid); end
        always @(posedge clk) $write("%h%h ", down[t], grid[t[1]][t[0]]);"""
    assert simulate_body(body).stdout == "01 02 03 00 31 22 13 00 "


@pytest.mark.parametrize(
    ("text", "message"),
    [("1\n0x2g", "a.hex:2: this is not a hexadecimal number"), ("@4 1", "a.hex:1: @4 is not an address from @0 to @3")],
)
def test_bad_memory_file(simulate_body, tmp_path, text, message):
    save(tmp_path, {"a.hex": text})
    assert simulate_body('reg [7:0] m[4]; initial $readmemh("a.hex", m);', status=2).stderr == f"error: {message}\n"


@pytest.mark.parametrize(("word", "warns"), [("11223344", True), ("44", True), ("00000004", False)])
def test_a_word_that_loses_bits_gives_a_warning(simulate_body, tmp_path, word, warns):
    save(tmp_path, {"a.hex": f"3f # The widest.\n{word}\n"})
    body = 'reg [5:0] m[2]; initial $readmemh("a.hex", m); always @(posedge clk) $write("%h%h", m[0], m[1]);'
    result = simulate_body(body, cycles=1)
    assert result.stdout == "3f04"
    assert ("'a.hex' has words wider than the memory's 6-bit entries, first on line 2" in result.stderr) == warns


def test_order_of_files_does_not_matter(replay, tmp_path):
    save(
        tmp_path,
        {
            "a.sv": "module a(input clk); reg r = 0; always @(posedge clk) begin r <= !r; $display(r); end endmodule",
            "top.sv": 'module top(input clk); a x(clk), y(clk); always @(posedge clk) $display("top"); endmodule',
        },
    )
    replay("compile", "a.sv", "top.sv", *RUN[1:5], "-o", "one.design")
    replay("compile", "top.sv", "a.sv", *RUN[1:5], "-o", "two.design")
    assert (tmp_path / "one.design").read_bytes() == (tmp_path / "two.design").read_bytes()


@pytest.mark.parametrize("write", ["m[t + 9] <= 0;", "begin m[t + 9] = 0; last = m[t]; end"], ids=["memory", "other"])
def test_large_arrays_load_in_order(simulate, tmp_path, write):
    save(tmp_path, {"a.hex": "@1 11 22 33"})
    source = f"""module ram #(SIZE = 0) (input clk, input [7:0] t);
          reg [1023:0] m [SIZE], last; integer i;
          initial begin
            m[0] = 9;
            for (i = 0; i < SIZE - 1; i = i + 1) m[i] = 7;
            $readmemh("a.hex", m);
            m[2] = i;
          end
          always @(posedge clk) begin $write("%0h ", m[t]); {write} end
        endmodule
        module top(input clk);
          reg [7:0] t = 0; always @(posedge clk) t <= t + 1;
          ram #(64) big(clk, t); ram #(5) little(clk, t);
        endmodule"""
    assert simulate(source, cycles=5).stdout == "7 7 11 11 3f 4 33 33 7 0 "
