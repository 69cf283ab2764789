"""Forks of all instances, of one, and of one into many."""

import os
import resource
import subprocess

import pytest
from designs.sweep import lines_of
from harness.player import write_config

INTERP = ("--backend", "interp")
SETUP = ("--seed", 5, "--init", "random", "--inject", "sum[3]@37", "--inject", "sum[4]@70", *INTERP)


@pytest.fixture
def printed(replay, sweep):
    """What run.ckpt printed: 6 instances, of which 2 finishes in cycle 30, and 3 fails in cycle 57."""
    return replay(
        "run", sweep, "--cycles", 100, "--instances", 6, "--every", 16, "-o", "run.ckpt", *SETUP, status=1
    ).stdout


@pytest.mark.parametrize("at", [0, 37, 61, 100])
def test_a_fork_of_all_instances_goes_on_as_its_parent_did(replay, printed, at):
    replay("fork", "run.ckpt", "--at", at, "-o", "new.ckpt")
    assert replay.json("info", "new.ckpt")["checkpoints"] == [at]
    resumed = replay("resume", "new.ckpt", "--cycles", 100, *INTERP, status=1).stdout
    assert replay.digests("new.ckpt") == replay.digests("run.ckpt")
    assert printed.endswith(resumed)
    assert len(lines_of(resumed, 0)) == len([cycle for cycle in range(at, 100) if cycle % 16 == 0])
    assert replay.json("info", "new.ckpt")["checkpoints"] == sorted(
        {at, *(c for c in range(0, 100, 16) if c > at), 100}
    )


def test_one_instance_keeps_its_number_and_history_and_every_command_works(replay, sweep, printed, backend, tmp_path):
    replay("fork", "run.ckpt", "--at", 41, "--instance", 4, "-o", "new.ckpt", "--backend", backend)
    assert replay.json("verify", "new.ckpt")["ok"]
    resumed = replay("resume", "new.ckpt", "--cycles", 100, "--backend", backend).stdout
    replay("run", sweep, "--cycles", 100, "--instance", 4, "-o", "alone.ckpt", *SETUP)
    assert replay.digests("new.ckpt") == replay.digests("alone.ckpt")
    assert resumed.splitlines() == lines_of(printed, 4)[3:]

    fork = {"from": "run.ckpt", "cycle": 41, "instance": 4, "seed": 5, "redrawn": False, "edited": False}
    assert replay.json("info", "new.ckpt")["forks"] == [fork]
    assert "run.ckpt at cycle 41, instance 4" in replay("info", "new.ckpt").stdout
    assert replay("log", "new.ckpt").stdout == resumed
    for at in (41, 43, 70):
        assert replay.show("new.ckpt", at, "*") == replay.show("run.ckpt", at, "*", instance=4)
    assert "holds cycles 41 to 100" in replay("show", "new.ckpt", "--at", 40, status=2).stderr
    replay("wave", "new.ckpt", "-o", "new.vcd")
    replay("wave", "run.ckpt", "--from", 41, "--instance", 4, "-o", "run.vcd")
    assert (tmp_path / "new.vcd").read_text() == (tmp_path / "run.vcd").read_text()
    assert replay.json("verify", "new.ckpt", "--backend", backend)["ok"]
    assert not replay.json("bisect", "new.ckpt")["diverged"]
    assert not replay.json("bisect", "run.ckpt", "new.ckpt")["diverged"]

    replay("run", sweep, "--cycles", 100, "--instance", 4, "-o", "flipped.ckpt", *SETUP, "--inject", "product[0]@44")
    assert replay.json("bisect", "new.ckpt", "flipped.ckpt", status=1)["cycle"] == 44


def test_an_instance_that_has_ended_stays_so(replay, printed):
    result = replay("fork", "run.ckpt", "--at", 90, "--instance", 3, "-o", "new.ckpt")
    assert "no instance is still running" in result.stderr
    assert "failed at cycle 57 in instance 3" in replay("resume", "new.ckpt", "--cycles", 99, status=1).stderr
    assert replay.show("new.ckpt", 99, "count") == {"count": 58}

    replay("fork", "run.ckpt", "--at", 90, "-o", "late.ckpt")
    command = replay.json("info", "late.ckpt")["endings"][0]["command"]
    assert subprocess.run(command, shell=True, cwd=replay.folder, capture_output=True).returncode == 1
    refused = replay("fork", "run.ckpt", "--at", 90, "--instance", 3, "--instances", 2, "-o", "x.ckpt", status=2)
    assert "instance 3 has ended by cycle 58" in refused.stderr


def test_fanning_out_draws_the_inputs_again_and_keeps_the_state(replay, sweep, printed, backend):
    replay("fork", "run.ckpt", "--at", 21, "--instance", 5, "--instances", 33, "--seed", 9, "-o", "new.ckpt")
    replay("resume", "new.ckpt", "--cycles", 27, "--backend", backend)
    replay("run", sweep, "--cycles", 27, "--instances", 33, "--seed", 9, "-o", "fresh.ckpt", *INTERP)
    booted = replay.show("run.ckpt", 21, "sum", "loose", instance=5)
    for instance in (0, 5, 32):
        start, fresh_start = (replay.show(name, 21, "*", instance=instance) for name in ("new.ckpt", "fresh.ckpt"))
        end, fresh_end = (replay.show(name, 27, "*", instance=instance) for name in ("new.ckpt", "fresh.ckpt"))
        assert all(start[name] == fresh_start[name] for name in ("id", "once", "each"))
        assert start["loose"] == booted["loose"]
        assert end["product"] == 21 * 5 + 6 * instance
        assert end["sum"] == booted["sum"] + fresh_end["sum"] - fresh_start["sum"]
    assert replay.json("verify", "new.ckpt", *INTERP)["ok"]

    replay("fork", "new.ckpt", "--instance", 7, "-o", "grandchild.ckpt")
    info = replay.json("info", "grandchild.ckpt")
    assert (info["seed"], info["injections"]) == (9, ["sum[3]@37", "sum[4]@70"])
    assert [(fork["from"], fork["cycle"], fork["redrawn"]) for fork in info["forks"]] == [
        ("run.ckpt", 21, True),
        ("new.ckpt", 27, False),
    ]


@pytest.mark.parametrize(("booted", "flags", "seed"), [(1, ("--instances", 3), 0), (3, ("--seed", 8), 8)])
def test_drawing_again_at_cycle_0_gives_a_fresh_sweep(replay, sweep, booted, flags, seed):
    replay("run", sweep, "--cycles", 0, "--instances", booted, "--seed", 4, "-o", "run.ckpt", *INTERP)
    replay("fork", "run.ckpt", *flags, "-o", "new.ckpt")
    replay("run", sweep, "--cycles", 0, "--instances", 3, "--seed", seed, "-o", "fresh.ckpt", *INTERP)
    assert replay.digests("new.ckpt") == replay.digests("fresh.ckpt")


@pytest.mark.caps_memory
def test_a_fork_holds_few_of_its_images_at_a_time(replay, tmp_path):
    source = """module top(input clk, input [15:0] id);
        reg [31:0] mem [0:262143];
        always @(posedge clk) mem[id] <= mem[id] + id + 1;
    endmodule"""
    config = write_config(tmp_path, source, '[inputs]\nid = "instance"\n')
    replay("run", config, "--cycles", 2, "-o", "run.ckpt", *INTERP)
    limit = 400 << 20  # The 600 images have 1 MiB each.
    subprocess.run(
        ["replay", "fork", "run.ckpt", "--instances", "600", "-o", "new.ckpt"],
        cwd=tmp_path,
        env={**os.environ, "MALLOC_ARENA_MAX": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (limit, limit)),
        check=True,
    )
    assert replay.show("new.ckpt", 2, "id", "mem[0]", instance=599) == {"id": 599, "mem[0]": 2}


def test_live_input_that_is_still_to_come_arrives_in_the_fork(replay, tmp_path):
    uart = '[[uart]]\nname = "console"\nrx = "rx"\ntx = "tx"\ncycles_per_bit = 4\nlive = true\n'
    config = write_config(tmp_path, "module top(input clk, input rx, output tx); assign tx = rx; endmodule", uart)
    (tmp_path / "first").write_text("abc")
    (tmp_path / "second").write_text("xyz")

    def typing(name, *arguments):
        with (tmp_path / name).open() as keys:  # Unlike a pipe, a file is ready from the start.
            return subprocess.run(["replay", *map(str, arguments), *INTERP], cwd=tmp_path, stdin=keys, check=True)

    typing("first", "run", config, "--cycles", 300, "--instances", 2, "-o", "run.ckpt")
    typing("second", "resume", "run.ckpt", "--cycles", 600)
    for number, flags in enumerate(((), ("--design", config))):
        replay("fork", "run.ckpt", "--at", 65, "--instance", 1, "-o", f"{number}.ckpt", *flags)
        assert replay("resume", f"{number}.ckpt", "--cycles", 600, *INTERP).stdout == "bcxyz"
        assert not replay.json("bisect", "run.ckpt", f"{number}.ckpt")["diverged"]

    config.write_text(config.read_text() + 'input = "second"\n')  # A script would have come before all that was typed.
    replay("fork", "run.ckpt", "--at", 65, "--instance", 1, "--design", config, "-o", "scripted.ckpt")
    assert replay("resume", "scripted.ckpt", "--cycles", 600, *INTERP).stdout == "bcxyz"

    config.write_text(config.read_text().replace("console", "tty").replace('input = "second"', ""))
    notes = replay("fork", "run.ckpt", "--at", 65, "--design", config, "-o", "renamed.ckpt").stderr
    assert all(line in notes for line in ("dropped ring console", "added ring tty", "dropped input ring $console.rx"))
    assert replay("resume", "renamed.ckpt", "--cycles", 600, *INTERP).stdout == ""


def test_refusals_leave_every_file_as_it_was(replay, printed, tmp_path):
    (tmp_path / "link.ckpt").symlink_to("run.ckpt")
    (tmp_path / "other").write_bytes((tmp_path / "run.ckpt").read_bytes()[:100])
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for flags, message in (
        (("-o", "other"), "--force"),
        (("-o", "run.ckpt", "--force"), "is the run itself"),
        (("-o", "link.ckpt", "--force"), "is the run itself"),
        (("-o", "other", "--force", "--at", 101), "holds cycles 0 to 100"),
        (("-o", "other", "--force", "--instance", 6), "only instances 0 to 5"),
        (("-o", "new.ckpt", "--instances", 0), "at least 1"),
        (("-o", "new.ckpt", "top.sv"), "follows --design"),
    ):
        assert message in replay("fork", "run.ckpt", *flags, status=2).stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    replay("fork", "run.ckpt", "-o", "other", "--force")
    assert replay.digests("other") == replay.digests("run.ckpt")
