import shutil
from bisect import bisect_left
from collections import Counter

import pytest
from harness import firmware, icarus, sorter
from harness.rtl import Sources

CYCLES = 110_000  # Two rounds.


@pytest.fixture(scope="module")
def verilator_model(tmp_path_factory):
    return sorter.build_verilator(tmp_path_factory.mktemp("verilator"))


def test_the_hex_file_is_built_from_the_source():
    image = firmware.build_image(*(sorter.FOLDER / name for name in ("ram.ld", "start.S", "sort.c")))
    assert firmware.as_hex(image) == (sorter.FOLDER / "sort.hex").read_text()


def test_each_instance_sorts_its_own_numbers_as_under_verilator(replay, backend, verilator_model):
    instances = 1 if backend == "interp" else 3
    config = sorter.FOLDER / "sim.toml"
    replay("run", config, "--cycles", CYCLES, "--instances", instances, "--backend", backend, "-o", "run.ckpt")
    for seed in range(instances):
        outputs = replay.show("run.ckpt", CYCLES, "result", "rounds", instance=seed)
        assert outputs == sorter.run_verilator(verilator_model, CYCLES, seed)
        assert outputs == {"result": sorter.after_rounds(seed, 2).result, "rounds": 2}


def test_the_ram_holds_the_sorted_numbers_when_a_round_ends(replay, verilator_model):
    round_end = bisect_left(range(CYCLES), 1, key=lambda n: sorter.run_verilator(verilator_model, n, 0)["rounds"])
    replay("run", sorter.FOLDER / "sim.toml", "--cycles", round_end, "--backend", "cpu", "-o", "run.ckpt")
    names = [f"ram[{sorter.FIRST_NUMBER + i}]" for i in range(sorter.COUNT)]
    values = replay.show("run.ckpt", round_end, "rounds", *names)
    assert [values[name] for name in names] == sorter.after_rounds(0, 1).numbers
    assert values["rounds"] == 1
    assert replay.show("run.ckpt", round_end - 1, "rounds") == {"rounds": 0}


ICARUS_TOP = """\
`timescale 1ns / 1ps
module bench(input clk);
  integer t = 0;
  always @(negedge clk) t <= $time / 10;
  for (genvar i = 0; i < 3; i++) begin : lane
    sorter top(.clk, .resetn(t >= 8), .seed(32'(i)));
    always @(posedge clk) if (top.start && top.cpu.mem_instr) $display("0x%h", top.address);
  end
endmodule
"""


def test_the_coverage_example_profiles_the_firmware_as_icarus_does(replay, tmp_path):
    cycles = 6000  # Well into the first sort, where the instances differ.
    (tmp_path / "bench.sv").write_text(ICARUS_TOP)
    shutil.copy(sorter.FOLDER / "sort.hex", tmp_path)
    sources = Sources("bench", [tmp_path / "bench.sv", *sorter.SOURCES.files])
    printed = icarus.simulate(sources, [icarus.Clock("clk")], cycles, tmp_path).splitlines()
    fetches = Counter(line for line in printed if line.startswith("0x"))
    assert any(count % 3 for count in fetches.values())

    config = sorter.FOLDER / "coverage.toml"
    replay("run", config, "--cycles", cycles, "--instances", 3, "--backend", "interp", "-o", "run.ckpt")
    rows = [f"{address},{count}" for address, count in sorted(fetches.items())]
    assert replay("log", "run.ckpt", "fetches").stdout.splitlines() == ["address,count", *rows]


def test_find_gives_the_cycle_at_which_verilator_ends_a_round(replay, verilator_model):
    replay("run", sorter.FOLDER / "sim.toml", "--cycles", 2**20, "--backend", "cpu", "-o", "run.ckpt")
    expression = f"result == 32'h{sorter.after_rounds(0, 17).result:x}"
    cycle = replay.json("find", "run.ckpt", expression, "--backend", "cpu")["cycle"]
    assert [sorter.run_verilator(verilator_model, n, 0)["rounds"] for n in (cycle - 1, cycle)] == [16, 17]

    # At the default interval, 5 billion cycles fill a large GPU.
    assert 35_000 <= 5e9 / replay.json("info", "run.ckpt")["stretches"][0]["every"] <= 140_000
