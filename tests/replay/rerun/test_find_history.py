"""Expressions that look back, against the same worked out from the values of every cycle."""

import pytest
import replay_sim

SOURCE = """\
module top(input clk, input [2:0] id);
  reg [7:0] count = 0, noise = 5, poked = 0;
  always @(posedge clk) begin
    count <= count + 1;
    poked <= poked;
    noise <= noise * 13 + 7 + 2 * id + (noise >> 3);
    if (count == 45 - 9 * id) $finish;
  end
endmodule
"""
CYCLES = 40
INSTANCES = 3
# Each takes the values of a signal so many cycles back. Before the first cycle, those are the first values.
EXPRESSIONS = {
    "$rose(noise[2])": lambda back: back("noise", 0) & 4 > back("noise", 1) & 4,
    "$fell(noise) || $changed(poked)": lambda back: (
        back("noise", 0) & 1 < back("noise", 1) & 1 or back("poked", 0) != back("poked", 1)
    ),
    "$stable(noise[7:6]) && count[0] == 0": lambda back: (
        back("noise", 0) >> 6 == back("noise", 1) >> 6 and back("count", 0) % 2 == 0
    ),
    "$past(noise + $past(poked, 2), 9) > noise": lambda back: (
        (back("noise", 9) + back("poked", 11)) % 256 > back("noise", 0)
    ),
}


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """Its instances end at different cycles, and a testbench sets a register at a checkpoint and between two."""
    folder = tmp_path_factory.mktemp("history")
    (folder / "top.sv").write_text(SOURCE)
    design = replay_sim.load(folder / "top.sv", top="top", clock="clk")
    simulator = replay_sim.Simulator(design, instances=INSTANCES, backend="interp")
    simulator["id"] = range(INSTANCES)
    with simulator.recording(folder / "run.ckpt", every=4):
        for value, cycles in enumerate((8, 1, 5, CYCLES - 14), 1):
            simulator.step(cycles)
            simulator.set("poked", 60 * value, instance=0)
    return folder / "run.ckpt"


def expected_cycles(file, holds, first, last):
    run = replay_sim.open(file)
    states = [run.at(cycle) for cycle in range(CYCLES + 1)]
    return [
        (instance, cycle)
        for instance in range(INSTANCES)
        for cycle in range(first, min(last, 46 - 9 * instance) + 1)
        if holds(lambda name, back, at=cycle, own=instance: states[max(at - back, 0)].get(name, own))
    ]


def found_cycles(replay, file, expression, *flags):
    matches = replay.json("find", file, expression, "--all", *flags)["matches"]
    return [(one["instance"], cycle) for one in matches for cycle in range(one["from"], one["to"] + 1)]


@pytest.mark.parametrize(("first", "last"), [(0, CYCLES), (12, 28), (13, 38)])
@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_every_match_is_found_across_checkpoints(replay, recording, expression, first, last):
    expected = expected_cycles(recording, EXPRESSIONS[expression], first, last)
    flags = ("--from", first, "--to", last, "--backend", "interp")
    assert found_cycles(replay, recording, expression, *flags) == expected
    earliest = replay.json("find", recording, expression, *flags)
    assert (earliest["cycle"], earliest["instance"]) == min((cycle, instance) for instance, cycle in expected)


def test_backends_agree(replay, recording, backend):
    expression = list(EXPRESSIONS)[-1]
    expected = expected_cycles(recording, EXPRESSIONS[expression], 0, CYCLES)
    assert found_cycles(replay, recording, expression, "--backend", backend) == expected


@pytest.mark.parametrize("expression", ["$past(count, 0)", "$past($past(count, 1000), 25)", "$past(count, noise)"])
def test_the_reach_is_a_bounded_constant(replay, recording, expression):
    assert "column" in replay("find", recording, expression, status=2).stderr
