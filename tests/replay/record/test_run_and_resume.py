import itertools
import os
import pty
import re
import resource
import signal
import time

import pytest
from designs.sample import HDL, ticks, total

FOREVER = 10**15


def test_a_run_prints_the_designs_text_and_records_nothing(replay, sample, tmp_path):
    result = replay("run", sample, "--cycles", 20)
    assert result.stdout == "tick 0\ntick 8\ntick 16\n"
    assert re.search(r"auto chose \w+", result.stderr)
    assert re.search(r"20 cycles .* instance-cycles/s", result.stderr)
    assert [path.name for path in tmp_path.iterdir()] == [sample]


def test_stopping_at_every_cycle_changes_nothing(replay, sample, tmp_path, backend):
    setup = ("--init", "random", "--seed", 7, "--instances", 2, "--inject", "sum[9]@10")
    straight = replay("run", sample, "--cycles", 26, "-o", "straight.ckpt", "--backend", "interp", *setup)
    printed = replay("run", sample, "--cycles", 0, "-o", "steps.ckpt", *setup).stdout
    (tmp_path / sample).unlink()
    engines = itertools.cycle([backend, "interp"])
    for cycle, engine in zip(range(1, 27), engines, strict=False):
        printed += replay("resume", "steps.ckpt", "--cycles", cycle, "--backend", engine, "--batch", cycle).stdout

    assert printed == straight.stdout == "".join(2 * line for line in ticks(0, 26).splitlines(keepends=True))
    assert replay.digests("steps.ckpt") == replay.digests("straight.ckpt")
    assert replay("log", "steps.ckpt", "--json").stdout == replay("log", "straight.ckpt", "--json").stdout
    assert replay.json("info", "steps.ckpt")["checkpoints"] == list(range(27))
    assert replay.json("verify", "steps.ckpt", "--backend", backend)["intervals"] == 26


def test_a_run_saved_at_any_cycle_resumes_to_the_same_end(replay, sample, backend):
    replay("run", sample, "--cycles", 70, "-o", "straight.ckpt", "--backend", "interp")
    expected = replay.digests("straight.ckpt")
    for stop, batch in zip(range(18), itertools.cycle([1, 3, 37, 65536])):
        first, second = (backend, "interp") if stop % 2 else ("interp", backend)
        before = replay("run", sample, "--cycles", stop, "-o", "run.ckpt", "--force", "--backend", first)
        after = replay("resume", "run.ckpt", "--cycles", 70, "--backend", second, "--batch", batch, "--every", 9)
        assert (before.stdout, after.stdout) == (ticks(0, stop), ticks(stop, 70))
        assert replay.digests("run.ckpt") == expected


def test_resume_keeps_the_interval_unless_told(replay, sample):
    replay("run", sample, "--cycles", 25, "--every", 10, "-o", "run.ckpt")
    replay("resume", "run.ckpt", "--cycles", 42)
    replay("resume", "run.ckpt", "--cycles", 50, "--every", 4)
    replay("resume", "run.ckpt", "--cycles", 50)
    replay("resume", "run.ckpt", "--cycles", 56)
    assert replay.json("info", "run.ckpt")["checkpoints"] == [0, 10, 20, 25, 30, 40, 42, 44, 48, 50, 52, 56]


def test_the_default_interval_is_a_power_of_two(replay, sample):
    replay("run", sample, "--cycles", 1, "-o", "run.ckpt")
    assert replay.json("info", "run.ckpt")["stretches"][0]["every"] in (2**16, 2**17, 2**18)


@pytest.mark.parametrize("cycle", [0, 15, 20, 30, 35], ids=["first", "between", "checkpoint", "last", "beyond"])
def test_an_injection_flips_once(replay, sample, cycle):
    replay("run", sample, "--cycles", 30, "--every", 10, "--inject", f"sum[14]@{cycle}", "-o", "run.ckpt")
    replay("resume", "run.ckpt", "--cycles", 50)
    for at in {max(cycle - 1, 0), cycle, cycle + 1, 50}:
        assert replay.show("run.ckpt", at, "sum") == {"sum": total(at) + (2**14 if at >= cycle else 0)}
    assert replay.json("verify", "run.ckpt")["ok"]


def test_injections_take_the_sources_numbering_and_reach_every_instance(replay, sample, backend):
    flips = ("--inject", "ram.mem[6][7]@9", "--inject", "blip[1]@9", "--inject", "sum[0]@9", "--inject", "sum[1]@9")
    replay("run", sample, "--cycles", 12, "--instances", 3, "--backend", backend, *flips, "-o", "run.ckpt")
    expected = {"ram.mem[6]": 0x82, "blip": 0x88, "sum": total(9) ^ 3}
    assert replay.show("run.ckpt", 9, *expected, instance=2) == expected
    assert replay.json("info", "run.ckpt")["injections"] == list(flips[1::2])


@pytest.mark.parametrize(("flip", "warning"), [("clk@3", "cycle 3 had no effect"), ("sum[1]@6", "has not reached")])
def test_an_injection_that_does_nothing_is_reported(replay, sample, flip, warning):
    assert warning in replay("run", sample, "--cycles", 5, "--inject", flip).stderr
    assert "warning" not in replay("run", sample, "--cycles", 5, "--inject", "sum[1]@5").stderr


def test_an_injection_that_ends_the_run_was_reached(replay, tmp_path):
    (tmp_path / "top.sv").write_text("""module top(input clk, output reg [7:0] n = 0, output reg a = 0);
        always @(posedge clk) begin n <= n + 1; if (n == 19) $finish; end
        always @* if (n[7]) a = ~a;
    endmodule""")
    for flips, missed in ((("n[7]@15", "n[0]@16"), "n[0]@16"), (("n[6]@20",), "n[6]@20")):
        options = [word for flip in flips for word in ("--inject", flip)]
        for command in (("run", *HDL, *options, "-o", "run.ckpt", "--force"), ("resume", "run.ckpt")):
            errors = replay(*command, "--cycles", 30, "--backend", "interp", status=None).stderr
            assert [line.split()[-1] for line in errors.splitlines() if "has not reached" in line] == [missed]


ENDINGS = """\
module check(input clk, input [7:0] count, input [7:0] id);
  always @(posedge clk) if (id[0] && count == 8'd30 - id) $fatal(1, "odd one out");
endmodule
module top(input clk, input [7:0] id);
  reg [7:0] count = 0;
  check unit(.*);
  always @(posedge clk) begin
    count <= count + 1;
    if (count == 40) $finish;
    cover (count < 5);
  end
endmodule
"""


@pytest.fixture
def endings(tmp_path):
    (tmp_path / "top.sv").write_text(ENDINGS)
    config = '[design]\ntop = "top"\nsources = ["top.sv"]\n[[clock]]\nport = "clk"\n[inputs]\nid = "instance"\n'
    (tmp_path / "sim.toml").write_text(config)
    return "sim.toml"


def test_a_finished_run_stays_as_it_is(replay, endings):
    result = replay("run", endings, "--cycles", 1000, "--every", 16, "-o", "run.ckpt")
    assert "finished at cycle 40" in result.stderr
    before = replay.json("info", "run.ckpt")
    assert before["checkpoints"] == [0, 16, 32, 41]
    replay("resume", "run.ckpt", "--cycles", 2000)
    assert replay.json("info", "run.ckpt") == before
    assert replay.show("run.ckpt", 500, "count") == {"count": 41}


def test_failures_are_grouped_and_the_other_instances_go_on(replay, endings, backend):
    run = ("run", endings, "--cycles", 35, "--instances", 6, "--backend", backend, "--every", 9, "-o", "my run.ckpt")
    result = replay(*run, status=1)
    assert re.search(r"failed at cycle 25 in instance 5: .*unit at \S*top\.sv:2 .*3 instances", result.stderr)
    assert "replay wave 'my run.ckpt' --from 0 --to 26 --instance 5 -o failure.vcd" in result.stderr
    assert [replay.show("my run.ckpt", 35, "count", instance=i)["count"] for i in (0, 1, 5)] == [35, 30, 26]
    assert replay.json("verify", "my run.ckpt", "--backend", backend)["ok"]
    assert replay("log", "my run.ckpt", "cover").stdout.endswith("top.sv:10,30\n")
    assert replay.json("log", "my run.ckpt", "cover", "--instance", 3)["count"] == 5


def assert_resumes_exactly(replay, sample, *setup):
    cycle = replay.digests("run.ckpt")[0] + 5
    replay("resume", "run.ckpt", "--cycles", cycle)
    replay("run", sample, "--cycles", cycle, "-o", "straight.ckpt", *setup)
    assert replay.digests("run.ckpt") == replay.digests("straight.ckpt")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_commits_and_says_how_to_resume(replay, sample, start, number):
    process = start("run", sample, "--cycles", FOREVER, "--instances", 3, "--backend", "interp", "-o", "run.ckpt")
    assert process.stdout.readline() == b"tick 0\n"
    assert "in use" in replay("resume", "run.ckpt", "--cycles", FOREVER, status=2).stderr
    process.send_signal(number)
    errors = process.communicate()[1].decode()
    assert process.returncode == 2
    cycle = replay.digests("run.ckpt")[0]
    assert cycle > 0
    assert f"checkpoint at cycle {cycle}; to go on: replay resume run.ckpt --cycles {FOREVER}" in errors
    assert_resumes_exactly(replay, sample, "--instances", 3)


def test_a_killed_run_resumes_from_its_last_commit(replay, sample, start):
    process = start("run", sample, "--cycles", FOREVER, "--every", 5000, "--backend", "interp", "-o", "run.ckpt")
    process.stdout.readline()
    while replay.digests("run.ckpt")[0] == 0:
        time.sleep(0.2)
    process.kill()
    process.wait()
    assert_resumes_exactly(replay, sample)


def test_a_closed_pipe_still_commits(replay, sample, start):
    reader, writer = os.pipe()
    os.close(reader)
    process = start("run", sample, "--cycles", FOREVER, "-o", "run.ckpt", "--backend", "interp", stdout=writer)
    os.close(writer)
    assert b"cannot write to standard output" in process.communicate()[1]
    assert process.returncode == 2
    assert replay("log", "run.ckpt").stdout.startswith("tick 0\n")


def test_instances_that_a_full_ring_holds_back_catch_up_before_the_commit(replay, endings, start, tmp_path, backend):
    (tmp_path / "top.sv").write_text(
        "module top(input clk, input id); int count = 0;\n"
        'always @(posedge clk) begin count <= count + 1; if (id) $display("%0d", count); end endmodule\n'
    )
    flags = ("--instances", 2, "--batch", 100_000, "--backend", backend, "-o", "run.ckpt")
    process = start("run", endings, "--cycles", FOREVER, *flags)
    process.stdout.readline()
    process.stdout.close()
    assert process.wait() == 2
    cycle = replay.digests("run.ckpt")[0]
    assert [replay.show("run.ckpt", cycle, "count", instance=i)["count"] for i in (0, 1)] == [cycle, cycle]
    assert replay("log", "run.ckpt").stdout.split() == [str(count) for count in range(cycle)]


def test_a_terminal_shows_progress(sample, start):
    screen, terminal = pty.openpty()
    start("run", sample, "--cycles", FOREVER, "--backend", "interp", stderr=terminal)
    os.close(terminal)
    shown = b""
    while b"left" not in shown:
        shown += os.read(screen, 1000)
    os.close(screen)
    assert re.match(rb"\rsimulating \[.*\] 0% [\d.]+ \w? ?instance-cycles/s, \S+ days left", shown)


def test_a_terminal_shows_a_count_when_there_is_no_stop(sweep, start):
    screen, terminal = pty.openpty()
    start("run", sweep, "--logs", "logs", "--backend", "interp", stderr=terminal)
    os.close(terminal)
    shown = b""
    while b"cycles/s" not in shown:
        shown += os.read(screen, 1000)
    os.close(screen)
    assert re.search(rb"\rsimulating: [\d.]+ \w? ?instance-cycles so far, [\d.]+ \w? ?instance-cycles/s", shown)


def test_a_full_disk_leaves_a_file_that_resumes(replay, sample, start, tmp_path):
    replay("run", sample, "--cycles", 10, "--every", 1, "-o", "run.ckpt")
    room = (tmp_path / "run.ckpt").stat().st_size + 1000

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    process = start("resume", "run.ckpt", "--cycles", 5000, "--backend", "interp", preexec_fn=limit)
    assert b"cannot write run.ckpt" in process.communicate()[1]
    assert process.returncode == 2
    assert "torn tail" in replay("info", "run.ckpt").stderr
    assert "torn tail" in replay("verify", "run.ckpt", status=2).stderr
    assert_resumes_exactly(replay, sample)
    assert replay.json("verify", "run.ckpt")["ok"]
