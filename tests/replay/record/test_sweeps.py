"""A sweep's summary, the commands that it prints, and its values as CSV."""

import csv
import io
import os
import re

import pytest
from designs.sweep import INPUTS, SOURCE, last_cycle, lines_of
from harness.player import write_config
from harness.program import run

INTERP = ("--backend", "interp")
SETUP = ("--seed", 2**63 + 1, "--init", "random", "--inject", "sum[9]@7", "--inject", "sum[20]@140", *INTERP)
# Of 12 instances: the status, the first of each group, and its cycle.
GROUPS = [("failed", 11, 49), ("failed", 1, 151), ("finished", 2, 30)]


def reproduce(summary, folder):
    """Runs each command of a summary in a shell, and checks that it ends as the line above it says."""
    found = re.findall(
        r"^(\w+) at cycle (\d+) in instance (\d+): (.*?)(?: \(the first.*)?\n  to reproduce: (.*)", summary, re.M
    )
    printed = {}
    for status, cycle, instance, cause, command in found:
        result = run("sh", "-c", command, cwd=folder, status=int(status == "failed"))
        assert f"{status} at cycle {cycle} in instance {instance}: {cause}\n" in result.stderr
        printed[status, int(instance), int(cycle)] = result.stdout
    return printed


def test_each_cause_of_an_unrecorded_sweep_has_a_command_that_repeats_it(replay, tmp_path):
    folder = tmp_path / "it's $HOME; `a b`"
    folder.mkdir()
    result = replay("run", write_config(folder, SOURCE, INPUTS), "--cycles", 200, "--instances", 12, *SETUP, status=1)
    assert "instances 12: 3 running, 3 finished, 6 failed" in result.stderr
    printed = reproduce(result.stderr, tmp_path)
    assert list(printed) == GROUPS
    for (_, instance, _), text in printed.items():
        assert text.splitlines() == lines_of(result.stdout, instance)


def test_the_command_for_bare_hdl_keeps_its_flags(replay, tmp_path):
    (tmp_path / "-top file.sv").write_text("""module top #(parameter NAME = "") (input clk);
        wire [63:0] id;
        replay_identity me(.instance_number(id), .cycle(), .seed());
        always @(posedge clk) if (id == `WHO) $fatal(0, "%s", NAME);
    endmodule""")
    flags = ("--top", "top", "--clock", "clk:4ns", "-D", "WHO=(1 + 2)", "-G", 'NAME="it\'s me"')
    result = replay("run", "./-top file.sv", *flags, "--cycles", 9, "--instances", 5, *INTERP, status=1)
    assert "it's me" in reproduce(result.stderr, tmp_path)["failed", 3, 0]


def test_a_recorded_sweep_has_the_same_groups_in_its_summary_and_in_info(replay, sweep, tmp_path):
    name = "./-my 'sweep'.ckpt"
    (tmp_path / "-my 'sweep'-2.ckpt").write_text("precious")
    replay("run", sweep, "--cycles", 20, "--instances", 12, "--every", 64, "-o", name, *SETUP)
    result = replay("resume", name, "--cycles", 200, *INTERP, status=1)

    groups = replay.json("info", name)["endings"]
    assert [(group["status"], group["instance"], group["cycle"]) for group in groups] == GROUPS
    assert [group["instances"] for group in groups] == [3, 3, 3]
    assert (groups[1]["reason"], groups[1]["scope"]) == ("assertion late", "unit")
    assert groups[1]["source"].endswith("top.sv:2")
    text = replay("info", name).stdout
    assert all(group["command"] in result.stderr and group["command"] in text for group in groups)

    printed = reproduce(result.stderr, tmp_path)
    assert list(printed) == GROUPS
    assert printed["failed", 1, 151].splitlines() == lines_of(result.stdout, 1)[2:]  # From cycle 64 on.
    assert (tmp_path / "-my 'sweep'-2.ckpt").read_text() == "precious"


def test_one_instance_alone_equals_its_lane(replay, sweep):
    replay("run", sweep, "--cycles", 100, "--instances", 9, "-o", "all.ckpt", *SETUP, status=1)
    replay("run", sweep, "--cycles", 100, "--instances", 9, "--instance", 8, "-o", "one.ckpt", *SETUP)
    info = replay.json("info", "one.ckpt")
    assert (info["first_instance"], info["instances"]) == (8, 1)
    assert replay.show("one.ckpt", 77, "*") == replay.show("all.ckpt", 77, "*", instance=8)
    assert not replay.json("bisect", "all.ckpt", "one.ckpt")["diverged"]
    refused = replay("run", sweep, "--cycles", 1, "--instances", 9, "--instance", 9, status=2)
    assert "no instance 9 among 9" in refused.stderr


def table_of(replay, *arguments):
    return list(csv.DictReader(io.StringIO(replay("show", *arguments, "--csv").stdout)))


@pytest.mark.parametrize("at", [32, 45, 100])
def test_csv_has_a_row_for_each_instance_at_any_cycle(replay, sweep, backend, at):
    replay("run", sweep, "--cycles", 100, "--instances", 33, "--every", 32, "-o", "run.ckpt", *INTERP, status=1)
    names = ("product", "status", "mem[3]", "wide", "wide[66:30]", "unit.id")
    expected = []
    for instance in range(33):
        end = last_cycle(instance)
        cycle = at if end is None else min(at, end + 1)
        wide = instance * cycle << 55 | cycle
        written = [count + instance for count in range(cycle) if count % 4 == 1]
        expected.append(
            {
                "instance": str(instance),
                "status": "running" if end is None or end >= at else "finished" if instance % 4 == 2 else "failed",
                "cycle": str(cycle),
                "product": f"0x{instance * cycle:04x}",
                "top.status": "0x07",
                "mem[3]": f"0x{written[-1] if written else 0:02x}",
                "wide": f"0x{wide:018x}",
                "wide[66:30]": f"0x{wide >> 30 & 2**37 - 1:010x}",
                "unit.id": f"0x{instance:04x}",
            }
        )
    assert table_of(replay, "run.ckpt", "--at", at, "--backend", backend, *names) == expected
    assert table_of(replay, "run.ckpt", "--at", at, "--instance", 30, *names) == [expected[30]]


def test_csv_and_fork_take_more_instances_than_one_wave(replay, sweep):
    instances = 128 * len(os.sched_getaffinity(0)) * 2 + 1
    replay("run", sweep, "--cycles", 3, "--instances", instances, "-o", "run.ckpt", *INTERP, status=1)
    rows = table_of(replay, "run.ckpt", "--at", 2, "product", *INTERP)
    assert [(int(row["instance"]), int(row["product"], 16)) for row in rows] == [
        (instance, 2 * instance % 2**16) for instance in range(instances)
    ]
    replay("fork", "run.ckpt", "--at", 2, "-o", "new.ckpt", *INTERP)
    assert table_of(replay, "new.ckpt", "product") == rows


def test_csv_headings_stay_text_and_a_refusal_prints_nothing(replay, tmp_path):
    config = write_config(tmp_path, 'module top(input clk); wire \\=1+1 = 1; wire \\a,"b = 0; endmodule')
    replay("run", config, "--cycles", 1, "-o", "run.ckpt", *INTERP)
    assert table_of(replay, "run.ckpt") == [
        {"instance": "0", "status": "running", "cycle": "1", "'=1+1": "0x1", 'a,"b': "0x0", "clk": "0x0"}
    ]
    for flags in (("--at", 2), ("--instance", 1), ("--json",)):
        assert replay("show", "run.ckpt", "--csv", *flags, status=2).stdout == ""


def test_output_never_replaces_a_file_that_the_design_is_made_from(replay, tmp_path):
    files = {
        "outer.f": "-f inner.f\n",
        "inner.f": "leaf.sv\n",
        "leaf.sv": "module leaf; endmodule\n",
        "width.svh": "`define WIDTH 8\n",
        "rom.hex": "01\n",
        "cases.csv": "a\n1\n",
        "top.sv": """`include "width.svh"
            module top(input clk, input [`WIDTH-1:0] a);
                reg [7:0] rom [0:0];
                initial $readmemh("rom.hex", rom);
                leaf leaf();
            endmodule""",
        "sim.toml": '[design]\ntop = "top"\nsources = ["t*.sv"]\nfilelist = "outer.f"\n[sweep]\ntable = "cases.csv"\n',
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    replay("run", "sim.toml", "--cycles", 1, "-o", "run.ckpt", *INTERP)
    commands = [("run", "sim.toml", "--cycles", 1, "-o", name) for name in files]
    commands.append(("fork", "run.ckpt", "--design", "sim.toml", "-o", "leaf.sv"))
    for command in commands:
        assert "is a source of the design" in replay(*command, "--force", status=2).stderr
    assert {name: (tmp_path / name).read_text() for name in files} == files
