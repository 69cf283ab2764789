"""`record` and `resume` of a GPU program, on the mock of each vendor's driver."""

import os
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest
from harness.solver import relax_at, require_right_sums

ABORTED = 128 + signal.SIGABRT
WAYS = [{}, {"GRAPH": 1}, {"THREADS": 3}, {"REST": 2}, {"RESERVED": 1}, {"HELPER": 1}]


@contextmanager
def paused(solver, *options, **settings):
    """`replay record`, once the program waits before step 25."""
    command = map(str, ("replay", "record", "-o", "run.ckpt", *options, "--", *solver.command))
    env = os.environ | solver.set(PAUSE_AT=25, **settings).env
    with subprocess.Popen(
        command, cwd=solver.folder, env=env, stderr=subprocess.PIPE, text=True, process_group=0
    ) as one:
        try:
            assert one.stderr.readline() == "paused\n"
            yield one
        finally:
            one.kill()


def wait_until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def crash(solver):
    """It leaves a checkpoint after launch 60, and a log that goes on to 76."""
    return solver.set(CRASH_AT=35).record("--every", 30, status=ABORTED)


def test_a_program_prints_the_right_sums_and_gives_its_status(solver, replay):
    recorded = solver.set(STATUS=7).record(status=7)
    assert len(recorded.stdout.splitlines()) == 4
    require_right_sums(recorded.stdout)
    info = replay.json("info", "run.ckpt")
    assert (info["cycle"], info["status"], info["running"], info["backend"]) == (88, 7, 0, solver.command[1])


@pytest.mark.parametrize("way", WAYS, ids=str)
def test_it_resumes_after_a_crash_without_the_launches_before_its_checkpoint(solver, replay, way):
    solver = solver.set(**way)
    ordered = sorted if "THREADS" in way else list
    expected = ordered(solver.alone().splitlines())
    assert "was ended by a signal (Aborted)" in crash(solver).stderr
    assert replay.json("info", "run.ckpt")["checkpoints"][0] == 30
    assert ordered(solver("resume", "run.ckpt").stdout.splitlines()) == expected
    assert replay.json("info", "run.ckpt")["status"] == 0
    assert ordered(solver("resume", "run.ckpt").stdout.splitlines()) == expected
    # Only its structs make a finished run launch anything, and the mock would lose its device at the first launch.
    trusting = solver.set(MOCK_LAUNCHES=0)("resume", "run.ckpt", "--structs", "trust")
    assert ordered(trusting.stdout.splitlines()) == expected
    assert solver("verify", "run.ckpt").stdout.startswith("verified")


@pytest.mark.parametrize(("vendor", "way"), [("cuda", "PER_THREAD"), ("hip", "REGISTERED")])
def test_the_other_entry_points_of_each_vendor(on, replay, vendor, way):
    solver = on(vendor).set(**{way: 1})
    crash(solver)
    assert replay.json("info", "run.ckpt")["checkpoints"] == [30, 60]
    assert solver("resume", "run.ckpt").stdout == solver.alone()


def test_an_autotuner_is_told_the_recorded_time(solver):
    solver = solver.set(TUNE=1)
    crash(solver)
    assert solver("resume", "run.ckpt").stdout == solver.alone()
    assert not solver.bisect(status=0)["diverged"]


@pytest.mark.parametrize(("then", "now"), [(300, 1), (1, 300)])
def test_addresses_repeat_however_long_another_thread_captures(solver, then, now):
    crash(solver.set(CAPTURE_FOR=then))
    assert solver.set(CAPTURE_FOR=now)("resume", "run.ckpt").stdout == solver.alone()


@pytest.mark.parametrize("paddings", [(1, 2, 3), (1, 2, 1), (1, 2, 2), (1, 1, 2)], ids=str)
def test_a_resumed_run_can_crash_and_be_resumed_again(solver, replay, paddings):
    first, second, third = (solver.set(FILL=fill) for fill in paddings)
    first.set(CRASH_AT=20).record("--every", 30, status=ABORTED)
    second.set(CRASH_AT=35)("resume", "run.ckpt", status=ABORTED)
    assert "up to launch 60" in (resumed := third("resume", "run.ckpt")).stderr
    assert resumed.stdout == solver.alone()
    assert len(replay("log", "run.ckpt").stdout.splitlines()) == 88


def test_a_killed_recorder_takes_its_program_along_and_resumes_from_a_timed_checkpoint(solver, replay):
    with paused(solver, REPLAY_UNSAVED_SECONDS=0) as recorder:
        child = Path(f"/proc/{recorder.pid}/task/{recorder.pid}/children").read_text().strip()
        wait_until(lambda: "to 54" in replay("info", "run.ckpt", status=None).stdout)
        recorder.kill()
        assert recorder.stderr.read() == ""  # It ends only once the program has closed it too.
    assert child
    assert solver("resume", "run.ckpt").stdout == solver.alone()


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_sigterm_commits_a_checkpoint(solver, replay, send):
    with paused(solver) as recorder:
        send(recorder.pid, signal.SIGTERM)
        assert "goes on from launch 54" in recorder.stderr.read()
        assert recorder.wait() == 128 + signal.SIGTERM
    assert replay.json("info", "run.ckpt")["checkpoints"] == [relax_at(25) - 1]
    assert solver("resume", "run.ckpt").stdout == solver.alone()


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"RATE_FROM": 12, "RATE": 0.5}, ["at launch 27,", "1024, 0.25, 12)", "1024, 0.5, 12)"]),
        ({"OFFSET": 1}, ["after launch 0,", "an upload of 4096 bytes to buffer1, with other bytes"]),
        ({"EXTRA_AT": 3}, ["at launch 7,", "now:  nudge<<<"]),
        ({"DAMPING": 0.9}, ["at launch 2,", "with other bytes in argument 1"]),
        ({"STEPS": 5}, ["after launch 10,", "now:  the release of buffer1"]),
        ({"CRASH_AT": 5}, ["(Aborted) before it had done what it did"]),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_a_program_that_does_something_else_is_stopped_and_the_file_stays(solver, tmp_path, change, told):
    crash(solver)
    before = (tmp_path / "run.ckpt").read_bytes()
    refusal = solver.set(**change)("resume", "run.ckpt", status=2).stderr
    assert [part for part in told if part not in refusal] == [], refusal
    assert (tmp_path / "run.ckpt").read_bytes() == before


@pytest.mark.parametrize("probed", [0, 1000])
def test_what_kernels_print_is_printed_again_in_its_place(solver, probed):
    solver = solver.set(PRINT=1)
    expected = solver.alone()
    assert expected.count("the host has launched\nthe kernel has") == 40
    assert solver.record("--probe", probed, name="whole.ckpt").stdout == expected
    # Launch 28 prints, and the checkpoint comes before the program has waited for it.
    solver.set(CRASH_AT=15).record("--every", 28, "--probe", probed, status=ABORTED)
    assert solver("resume", "run.ckpt").stdout == expected
    assert solver("resume", "run.ckpt").stdout == expected
    assert not solver.bisect(status=0)["diverged"]


def test_a_rebuilt_kernel_is_not_resumed(solver, kernels):
    crash(solver)
    assert (
        "with other machine code"
        in solver.with_kernels(kernels("-DEDIT_FROM=3"))("resume", "run.ckpt", status=2).stderr
    )


def test_a_variable_that_starts_with_another_value_is_not_resumed(solver, kernels):
    crash(solver)
    refusal = solver.with_kernels(kernels("-DVISITS=1"))("resume", "run.ckpt", status=2).stderr
    assert "loads the variable visits with another value" in refusal


@pytest.mark.parametrize(
    ("setting", "reason"),
    [("MANAGED", "managed memory"), ("MAPPED", "mapped host memory"), ("MOCK_NO_VIRTUAL_MEMORY", "the driver chooses")],
)
def test_what_cannot_be_resumed_is_named_at_once_and_still_bisects(solver, setting, reason):
    solver = solver.set(**{setting: 1})
    recorded = solver.record()
    assert reason in recorded.stderr
    assert recorded.stdout == solver.alone()
    assert reason in solver("resume", "run.ckpt", status=2).stderr
    assert not solver.bisect(status=0)["diverged"]
    assert solver.set(RATE_FROM=12, RATE=0.5).bisect()["cycle"] == relax_at(12)


def test_a_second_process_is_named(solver, replay):
    twice = replace(solver, command=("sh", "-c", '"$@" && "$@"', "sh", *solver.command))
    recorded = twice.record()
    assert recorded.stdout == 2 * solver.alone()
    assert "several processes" in recorded.stderr
    assert not replay.json("info", "run.ckpt")["resumable"]


def test_the_environment_is_not_stored_and_the_stored_command_is_never_run(solver, replay, tmp_path):
    marking = replace(solver, command=("sh", "-c", 'touch mark && exec "$@"', "sh", *solver.command))
    marking.set(SECRET="hunter2").record()
    (tmp_path / "mark").unlink()
    assert "hunter2" not in replay("info", "run.ckpt", "--json").stdout
    for command in ("resume", "verify", "bisect", "find"):
        assert "give the program after --" in replay(command, "run.ckpt", status=2).stderr
    assert not (tmp_path / "mark").exists()


def test_a_program_that_uses_no_gpu_or_is_missing_leaves_a_recording_whole(solver, replay, tmp_path):
    crash(solver)
    before = (tmp_path / "run.ckpt").read_bytes()
    for command in (("record", "-o", "run.ckpt", "--force"), ("resume", "run.ckpt"), ("bisect", "run.ckpt")):
        assert "never used a GPU" in replace(solver, command=("true",))(*command, status=2).stderr
        assert "no such program" in replace(solver, command=("./missing",))(*command, status=2).stderr
    assert "--force" in solver("record", "-o", "run.ckpt", status=2).stderr
    assert [file.name for file in tmp_path.iterdir()] == ["run.ckpt"]
    assert (tmp_path / "run.ckpt").read_bytes() == before


def test_a_missing_driver_is_named(on, backends, tmp_path):
    if backends["cuda"]["available"]:
        pytest.skip("this machine has a driver")
    refusal = on("cuda").set(LD_LIBRARY_PATH="", ROCM_PATH="").record(status=2).stderr
    assert "this machine has none that works" in refusal
    assert "libcuda.so.1" in refusal
    assert list(tmp_path.iterdir()) == []


def test_a_lost_device_is_the_program_s_to_hear_of(solver):
    failed = solver.set(MOCK_LAUNCHES=70).record("--every", 10, "--probe", 0, status=4)
    assert "failed with 719" in failed.stderr
    assert solver("resume", "run.ckpt").stdout == solver.alone()


def test_commands_for_designs_refuse_a_recording(on, replay):
    on("cuda").record()
    assert "recording of a program" in replay("wave", "run.ckpt", "-o", "out.vcd", status=2).stderr


def test_an_installation_whose_path_has_a_space_records(on, build, tmp_path):
    """The loader splits its list of preloaded libraries at spaces."""
    folder = tmp_path / "my tools/bin"
    folder.mkdir(parents=True)
    for name in ("replay", "replay-stand-in.so"):
        shutil.copy(build / "bin" / name, folder)
    require_right_sums(on("cuda").set(PATH=f"{folder}:{os.environ['PATH']}").record().stdout)
