import json

import pytest
from designs.sample import ticks, total


@pytest.fixture
def run(replay, sample):
    replay("run", sample, "--cycles", 100, "--every", 32, "--instances", 2, "-o", "run.ckpt")
    return "run.ckpt"


def test_show_reads_any_signal_at_any_cycle(replay, run, backend):
    for cycle in (0, 31, 32, 61, 100):
        values = replay.json("show", run, "--at", cycle, "--backend", backend, "count", "twice", "out")["values"]
        out = total(cycle) if cycle >= 60 else 0
        assert values == {"count": f"0x{cycle:08x}", "twice": f"0x{2 * cycle:04x}", "out": f"0x{out:04x}"}


def test_show_takes_globs_entries_and_bits(replay, run):
    memory = {f"ram.mem[{4 + i}]": i + (16 if i < 5 else 0) for i in range(16)}
    assert replay.show(run, 21, "ram.mem") == replay.show(run, 21, "ram.mem[*]") == memory
    assert replay.show(run, 21, "ram.*") == {**memory, "ram.addr": 5, "ram.data": 21, "ram.clk": 0}
    assert replay.show(run, 21, "ram.mem[?]").keys() == {f"ram.mem[{i}]" for i in range(4, 10)}
    parts = {"ram.mem[5][4]": 1, "count[4:2]": 0b101, "blip[4]": 1, "blip[8]": 0}
    assert replay.show(run, 21, *parts) == parts
    assert replay("show", run, "--at", 3, "sum", "count").stdout == "sum   = 0x0003\ncount = 0x00000003\n"


def test_log_gives_what_the_run_printed(replay, run):
    assert replay("log", run, "--instance", 1).stdout == ticks(0, 100)
    assert replay("log", run, "display").stdout.startswith("tick 0\ntick 0\ntick 8\n")
    entries = [json.loads(line) for line in replay("log", run, "--json").stdout.splitlines()]
    assert [(e["cycle"], e["instance"]) for e in entries] == [(c, i) for c in range(0, 64, 8) for i in (0, 1)]
