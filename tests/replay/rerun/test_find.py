import shutil
from pathlib import Path

import pytest
from designs.sample import total
from harness.program import Replay

ENDS = """\
module top(input clk, input [7:0] id, input [7:0] noise);
  reg [7:0] count = 0;
  wire [7:0] mixed = noise ^ count;
  always @(posedge clk) begin
    count <= count + 1;
    if (count == 30 - 5 * id) $finish;
  end
endmodule
"""
SWEEP = """\
[design]
top = "top"
sources = ["top.sv"]
[[clock]]
port = "clk"
[inputs]
id = "instance"
noise = "random"
"""


@pytest.fixture
def recorded(replay, sample):
    replay("run", sample, "--cycles", 100, "--every", 16, "--inject", "blip[1]@37", "--inject", "blip[1]@48", "-o", "r")
    return "r"


def test_find_gives_the_first_cycle(replay, recorded):
    assert replay("find", recorded, f"sum == {total(77)}").stdout == "cycle 77\n"
    for cycle in (0, 1, 15, 16, 17, 99, 100):
        assert replay.json("find", recorded, f"count == {cycle}") == {"cycle": cycle, "instance": 0}
    assert replay.json("find", recorded, "ram.mem[count[3:0] + 4] == 50")["cycle"] == 66


def test_no_match_exits_with_1(replay, recorded):
    result = replay("find", recorded, "count == 101", status=1)
    assert (result.stdout, result.stderr.splitlines()[-1]) == ("", "no match in cycles 0 to 100 of 1 instance")
    assert replay.json("find", recorded, "0", status=1) == {"cycle": None, "instance": None}
    assert replay.json("find", recorded, "0", "--all", status=1) == {"cycle": None, "instance": None, "matches": []}


def test_a_flip_that_lasts_one_cycle_is_found_at_that_cycle(replay, recorded, backend):
    assert replay("find", recorded, "blip[1]", "--all", "--backend", backend).stdout == "cycle 37\ncycle 48\n"


def test_all_gives_ranges_within_the_window(replay, recorded):
    assert replay("find", recorded, "1", "--all").stdout == "cycles 0 to 100\n"
    found = replay.json("find", recorded, "count[4] || count == 64", "--all", "--from", 20, "--to", 80)
    ranges = [(20, 31), (48, 64), (80, 80)]
    assert found == {"cycle": 20, "instance": 0, "matches": [{"instance": 0, "from": a, "to": b} for a, b in ranges]}


def test_a_window_outside_the_run_is_an_error(replay, recorded):
    assert "which holds cycles 0 to 100" in replay("find", recorded, "1", "--to", 101, status=2).stderr
    assert "end before that" in replay("find", recorded, "1", "--from", 9, "--to", 8, status=2).stderr
    assert "only instance 0" in replay("find", recorded, "1", "--instance", 1, status=2).stderr


def test_an_expression_may_start_with_a_minus_or_span_lines(replay, recorded):
    assert replay("find", recorded, "--", "-count == -7").stdout == "cycle 7\n"
    assert replay("find", recorded, "\ufeffcount > 3 // early\r\n  && count[0]\r\n").stdout == "cycle 5\n"


def test_a_sweep_is_searched_up_to_the_end_of_each_instance(replay, tmp_path):
    (tmp_path / "top.sv").write_text(ENDS)
    (tmp_path / "sim.toml").write_text(SWEEP)
    replay("run", "sim.toml", "--cycles", 28, "--every", 8, "--instances", 3, "-o", "r")
    assert replay("find", "r", "count >= 21", "--all").stdout.splitlines() == [
        "cycles 21 to 28 of instance 0",
        "cycles 21 to 26 of instance 1",
        "cycle 21 of instance 2",
    ]
    assert replay("find", "r", "count + id == 9").stdout == "cycle 7 of instance 2\n"
    assert replay.json("find", "r", "count + id == 9", "--instance", 1) == {"cycle": 8, "instance": 1}

    # An input changes as a cycle starts, which is after the point that both commands look at.
    shown = [replay.show("r", cycle, "mixed", instance=2)["mixed"] for cycle in range(22)]
    matches = replay.json("find", "r", "mixed[0]", "--all", "--instance", 2)["matches"]
    found = [cycle for match in matches for cycle in range(match["from"], match["to"] + 1)]
    assert found == [cycle for cycle, value in enumerate(shown) if value & 1]
    assert found


def test_find_needs_no_other_program(replay, recorded):
    bare = Replay(replay.folder, env={"PATH": str(Path(shutil.which("replay")).parent)})
    assert bare("find", recorded, "twice == 18", "--backend", "interp").stdout == "cycle 9\n"
