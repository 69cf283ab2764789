"""Struct members and the names of enums, in every command that takes or gives a name."""

import pytest
import pywellen
import replay_sim

SOURCE = """\
package bus;
  typedef enum logic [1:0] {IDLE, BUSY, DONE} state_t;
  typedef struct packed { logic valid; state_t state; logic signed [4:1] step; logic [7:0] addr; } request_t;
endpackage
module flop #(W = 1) (input clk, input [W-1:0] d, output reg [W-1:0] q = 0);
  always @(posedge clk) q <= d;
endmodule
module wrapped #(W = 1) (input clk, input [W-1:0] d, output [W-1:0] q); flop #(W) inner(.*); endmodule
module top import bus::*; (input clk, input request_t given, output [7:0] late);
  if (1) begin : other
    enum logic [2:0] {START = 4, DONE = 5} phase = START;
    always @(posedge clk) phase <= DONE;
  end
  state_t state = IDLE;
  request_t req = '0, log [4], pair [2];
  request_t [0:1] both;
  union packed { request_t fields; logic [14:0] raw; } any;
  assign both = {req, given}, any = req, pair = '{given, req};
  wrapped #(8) delay(.clk, .d(req.addr), .q(late));
  always @(posedge clk) begin
    state <= state == IDLE ? BUSY : bus::DONE;
    req <= '{1, state, req.step - 1, req.addr + 1};
    log[req.addr[1:0]] <= req;
  end
endmodule
"""
HDL = ("top.sv", "--top", "top", "--clock", "clk", "--cycles", 9, "--backend", "interp")


@pytest.fixture(autouse=True)
def recorded(replay, tmp_path):
    (tmp_path / "top.sv").write_text(SOURCE)
    replay("run", *HDL, "-o", "run.ckpt")


def test_show(replay):
    names = ("req.addr", "req.step[4]", "log[2].state", "both[0].addr", "pair[1].addr", "any.fields.addr[1:0]")
    assert replay.show("run.ckpt", 3, *names) == dict(zip(names, (3, 1, 1, 3, 3, 3), strict=True))
    assert set(replay.show("run.ckpt", 3, "req.*")) == {"req.valid", "req.state", "req.step", "req.addr"}
    assert replay("show", "run.ckpt", "--at", 2, "state", "req").stdout.splitlines() == [
        "state = 0x2  DONE",
        "req   = 0x5e02  '{valid: 0x1, state: BUSY, step: 0xe, addr: 0x02}",
    ]
    assert replay.json("show", "run.ckpt", "--at", 1, "state", "late")["enumerators"] == {"state": "BUSY"}


@pytest.mark.parametrize(
    ("name", "error"),
    [
        ("req.adr", "req has no member 'adr'"),
        ("both.addr", "both has an array before 'addr'"),
        ("log.addr", "log is a memory"),
        ("req.addr.low", "has no members"),
    ],
)
@pytest.mark.parametrize("command", ["show", "find"])
def test_a_wrong_member(replay, command, name, error):
    assert error in replay(command, "run.ckpt", name, status=2).stderr


@pytest.mark.parametrize(
    ("expression", "cycle"),
    [
        ("state == DONE", 2),
        ("DONE == other.phase", 1),
        ("req.state == bus::DONE", 3),
        ("state inside {[BUSY:DONE]} && $past(state) == DONE", 3),
        ("req.addr == BUSY + 4", 5),
        ("req.step < -2", 3),
        ("$rose(req.valid)", 1),
        ("log[req.addr - 2].addr == 1", 3),
        ("pair[req.valid].addr == 4 && both[0].valid", 4),
    ],
)
def test_find(replay, expression, cycle):
    assert replay.json("find", "run.ckpt", expression, "--backend", "interp")["cycle"] == cycle


def test_find_does_not_guess_between_enums(replay):
    assert "several enums have a 'DONE'" in replay("find", "run.ckpt", "late == DONE", status=2).stderr


@pytest.mark.parametrize("file", ["out.vcd", "out.fst"])
def test_wave(replay, tmp_path, file):
    replay("wave", "run.ckpt", "req", "state", "-o", file)
    variables = {one.full_name: one for one in pywellen.Waveform(str(tmp_path / file)).all_vars()}
    assert set(variables) == {"top.req", "top.state", *(f"top.req.{m}" for m in ("valid", "state", "step", "addr"))}
    assert [value for _, value in variables["top.req.valid"].signal] == [0, 1]
    assert [value for _, value in variables["top.req.addr"].signal] == list(range(10))
    if file.endswith(".fst"):
        assert variables["top.state"].enum_type[1] == [("00", "IDLE"), ("01", "BUSY"), ("10", "DONE")]


def test_our_own_waveform_is_a_dump_to_compare_with(replay):
    replay("wave", "run.ckpt", "-o", "out.vcd")
    replay("bisect", "run.ckpt", "out.vcd")


def test_bisect(replay):
    flips = ("req.state[1]@1", "req.addr[4]@1", "delay.inner.q[0]@1")
    replay("run", *HDL, *(f"--inject={flip}" for flip in flips), "-o", "flipped.ckpt")
    late, req = replay.json("bisect", "run.ckpt", "flipped.ckpt", status=1)["signals"]
    assert (late["name"], late["source"], late["instance_source"]) == ("delay.inner.q", "top.sv:5", "top.sv:19")
    assert "instance_source" not in req
    members = [(one["name"], one["bits"], one.get("a_name"), one.get("b_name")) for one in req["members"]]
    assert members == [("req.state", "1", "IDLE", "DONE"), ("req.addr", "4", None, None)]
    text = " ".join(replay("bisect", "run.ckpt", "flipped.ckpt", status=1).stdout.split())
    assert "top.sv:5, in the instance at top.sv:19" in text
    assert ".state a = 0x0 IDLE b = 0x2 DONE" in text

    found = replay_sim.open(replay.folder / "run.ckpt").bisect(replay_sim.open(replay.folder / "flipped.ckpt"))
    assert (found.signals[0].instance_source, found.signals[1].members) == ("top.sv:19", ("req.state", "req.addr"))


def test_python(tmp_path):
    design = replay_sim.open(tmp_path / "run.ckpt").design
    assert design.enumerators("req.state") == {"IDLE": 0, "BUSY": 1, "DONE": 2}
    assert design.members("given") == ["given.valid", "given.state", "given.step", "given.addr"]
    simulator = replay_sim.Simulator(design, backend="interp")
    simulator["given.state"], simulator["given.addr"], simulator["state"] = "DONE", 7, "BUSY"
    simulator.step()
    assert (simulator["given"], simulator["state"], simulator["req.state"].name) == (0x2007, 2, "BUSY")
    with pytest.raises(replay_sim.Error, match="no value named 'OFF', only IDLE, BUSY, DONE"):
        simulator["state"] = "OFF"
