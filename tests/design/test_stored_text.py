"""What design and run files keep of their sources, and how it is shown."""

import ctypes
import sys

from harness.design_file import frame_of, sealed
from harness.program import Replay
from harness.run_file import content, records

INTERP = ("--backend", "interp")
HDL = ("--top", "top", "--clock", "clk")
TOP = """`include "shared.svh"
module top #(parameter FILE = "") (input clk, output reg [7:0] count = 0); // SECRET one
    reg [7:0] words [2]; /* SECRET two */ reg [7:0] last = 0;
    initial $readmemh(FILE, words); /* SECRET three
    SECRET four */ always @(posedge clk) count <= count + words[count[0]];
    always @(posedge clk) begin last <= $past(count); $display("a // b"); end // "SECRET five
    always @(posedge clk) assert (count < 200); // SECRET */ six
    cover property (@(posedge clk) count == 1);
    part one(clk);
endmodule
"""


def message_of(design):
    frame = design.read_bytes()[28:]
    unpacked = ctypes.create_string_buffer(1 << 20)
    zstd = ctypes.CDLL(f"{sys.prefix}/lib/libzstd.so")
    size = zstd.ZSTD_decompress(unpacked, ctypes.c_size_t(len(unpacked)), frame, ctypes.c_size_t(len(frame)))
    assert size > 0
    return unpacked.raw[:size]


def all_content(run_file):
    return run_file.read_bytes() + b"".join(content(run_file, record) for record in records(run_file))


def test_no_comment_and_no_absolute_path_is_stored(tmp_path):
    sources, work = tmp_path / "SECRET place", tmp_path / "work"
    files = {
        "a/top.sv": TOP,
        "b/top.sv": "module part(input clk); reg r = 0; always @(posedge clk) r <= !r; endmodule",
        "shared.svh": "// SECRET seven\n",
        "words.hex": "101 1",
        "list.f": "-odd-option\na/top.sv b/top.sv",
    }
    for name, text in files.items():
        (sources / name).parent.mkdir(parents=True, exist_ok=True)
        (sources / name).write_text(text)
    work.mkdir()
    replay = Replay(work, env={"REPLAY_CXXFLAGS": f"-I{tmp_path}/SECRET/include"})
    flags = ("-f", sources / "list.f", "-I", sources, f'-GFILE="{sources}/words.hex"')
    assert replay("compile", *flags, *HDL, "-o", "top.design").stderr.count(f"warning: {sources}") == 2
    stored = message_of(work / "top.design")
    assert b"SECRET" not in stored
    for kept in (b"\0a/top.sv\0", b"\0b/top.sv\0", b'$display("a // b"); end\0', b"\0always @(posedge clk) count <="):
        assert kept in stored

    replay("run", "top.design", "--cycles", 3, "--backend", "cpu", "-o", sources / "parent.ckpt")
    replay("fork", sources / "parent.ckpt", "-o", "child.ckpt")
    assert b"SECRET" not in all_content(work / "child.ckpt")
    info = replay.json("info", "child.ckpt")
    assert info["forks"][0]["from"] == "parent.ckpt"
    assert "-Iinclude" in info["stretches"][0]["build"]
    assert info["warnings"][0] == "list.f:1: the option '-odd-option' is ignored"


def test_a_kernel_model_stores_no_absolute_path(replay, tmp_path):
    folder = tmp_path / "SECRET"
    folder.mkdir()
    (folder / "k.cu").write_text("__global__ void add(int* x) { x[0] += 1; }")
    (folder / "model.toml").write_text(
        '[model]\nsource = "k.cu"\n[[region]]\nname = "x"\ntype = "i32"\nshape = [1]\n'
        '[[launch]]\nkernel = "add"\ngrid = 1\nblock = 1\nargs = ["x"]\n'
    )
    (tmp_path / "work").mkdir()
    Replay(tmp_path / "work")("compile", folder / "model.toml", "-o", tmp_path / "k.design")
    stored = (tmp_path / "k.design").read_bytes()
    assert b"model.toml:3" in stored
    assert b"SECRET" not in stored


def test_the_warnings_of_a_compilation_are_given_again(replay, tmp_path):
    (tmp_path / "a.hex").write_text("1 2 3")
    (tmp_path / "top.sv").write_text('module top(input clk); reg [3:0] m[2]; initial $readmemh("a.hex", m); endmodule')
    warning = "top.sv:1: 'a.hex' has more words than the memory; the rest are ignored"
    for command in (
        ("compile", "top.sv", *HDL, "-o", "top.design"),
        ("run", "top.design", "--cycles", 1, "-o", "run.ckpt", *INTERP),
        ("resume", "run.ckpt", "--cycles", 2, *INTERP),
    ):
        assert replay(*command).stderr.count(f"warning: {warning}\n") == 1
    assert warning in replay("info", "run.ckpt").stdout
    assert replay.json("info", "run.ckpt")["warnings"] == [warning]


def test_control_bytes_from_a_file_are_escaped_but_for_what_the_design_prints(replay, tmp_path):
    (tmp_path / "MARKED__.sv").write_text(r"""module top(input clk); reg MARKED__ = 0;
        always @(posedge clk) begin MARKED__ <= 1; $write("\033[1m"); if (MARKED__) $stop; end
        cover property (@(posedge clk) MARKED__);
    endmodule""")
    replay("compile", "MARKED__.sv", *HDL, "-o", "top.design")
    name = "\x1b]\x07\r\x7f\u009b\udc9b"
    message = message_of(tmp_path / "top.design").replace(b"MARKED__", name.encode(errors="surrogateescape"))
    (tmp_path / "top.design").write_bytes(sealed(frame_of(message)))

    result = replay("run", "top.design", "--cycles", 5, "-o", "run.ckpt", *INTERP, status=1)
    assert result.stdout == replay("log", "run.ckpt").stdout == "\x1b[1m" * 2
    shown = [result.stderr, replay("show", "run.ckpt", "MARK", status=2).stderr]
    shown += [replay(*words).stdout for words in (("info", "run.ckpt"), ("show", "run.ckpt"))]
    shown += [replay(*words).stdout for words in (("show", "run.ckpt", "--csv"), ("log", "run.ckpt", "cover"))]
    for text in shown:
        assert not set(text) & set(name.replace("]", ""))
    assert all(r"\x1b]\x07\x0d\u007f\u009b\x9b" in text for text in (shown[0], *shown[2:]))
    assert name[:-1] + "\ufffd" in replay.json("show", "run.ckpt")["values"]
