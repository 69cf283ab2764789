import pytest
from harness.player import write_config

DESIGN = "module top(input clk, input [7:0] a, output [7:0] b); assign b = a + 1; endmodule"
FEEDER = """module feeder(input clk, input go, input [7:0] back, output [7:0] out);
    wire valid;
    wire [63:0] number;
    replay_identity who(.cycle(), .seed(), .instance_number(number));
    replay_receive #(.WIDTH(8), .RING("in")) in(.clk, .take(go), .valid, .payload(out));
    replay_emit #(.WIDTH(8), .RING("text"), .FIELDS("char:8")) text(.clk, .enable(valid), .payload(back + number[7:0]));
endmodule"""
TABLE = """
[[peripheral]]
name = "feeder"
top = "feeder"
sources = "feeder.sv"
ports = { clk = "clk", go = 1, back = "b", out = "a" }
receive = { in = "in.txt" }
"""


def config(folder, table):
    (folder / "feeder.sv").write_text(FEEDER)
    (folder / "in.txt").write_text("HAL")
    return write_config(folder, DESIGN, table)


def test_each_instance_reads_the_whole_input_ring(replay, tmp_path):
    replay("run", config(tmp_path, TABLE), "--cycles", 9, "--instances", 2, "--backend", "interp", "-o", "run.ckpt")
    assert [replay("log", "run.ckpt", "feeder.text", "--instance", n).stdout for n in (0, 1)] == ["IBM", "JCN"]


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("go = 1, ", "", "[ports] needs the key 'go'"),
        ("back =", "bakc =", "unknown key 'bakc' in [ports]; did you mean 'back'?"),
        ('"b"', '"b[3:0]"', "'b[3:0]' has a width of 4, but 'back' needs a width of 8"),
        ("{ in =", "{ inn =", "has the RING 'inn'; did you mean 'in'?"),
    ],
)
def test_a_wrong_connection_is_refused(replay, tmp_path, right, wrong, message):
    assert (
        message in replay("compile", config(tmp_path, TABLE.replace(right, wrong)), "-o", "x.design", status=2).stderr
    )
