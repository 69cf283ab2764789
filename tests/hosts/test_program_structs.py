"""`resume` tells the members of structs from their padding, which differs in each run of the solver."""

import shutil
import signal

import pytest

ABORTED = 128 + signal.SIGABRT


@pytest.fixture(params=["cuda", "hip", "ptx"])
def solver(request, on, ptx):
    """Only the PTX tells which bytes a kernel loads."""
    return on("cuda").with_kernels(ptx) if request.param == "ptx" else on(request.param)


def record(solver, has_finished, every=30):
    if has_finished:
        return solver.record("--every", every, "--probe", 0)
    return solver.set(CRASH_AT=35).record("--every", every, "--probe", 0, status=ABORTED)


CHANGES = {
    "a number": ({}, {"DAMPING": 0.9}, 2, "damp"),
    "a flag beside padding": ({}, {"COUNTER": 1}, 2, "damp"),
    "from a later step on": ({}, {"DAMPING_AT": 20}, 46, "damp"),
    "in a graph": ({"GRAPH": 1}, {"DAMPING": 0.9}, 1, "damp"),
    "in a kernel that runs once": ({"PRIME": 1.5}, {"PRIME": 2.5}, 1, "prime"),
    "used in one step only": ({"PULSE": 1.5}, {"PULSE": 2.5}, None, "pulse"),
    "among stale numbers": ({"TABLE": 1}, {"FACTOR": 0.5}, 1, "scale"),
    "among them for two steps": ({"TABLE": 1}, {"FACTOR": 0.5, "FACTOR_FROM": 22}, 71, "scale"),
    "in a kernel that starts late": ({"TABLE": 1, "TABLE_FROM": 16}, {"FACTOR": 0.5, "FACTOR_FROM": 16}, 35, "scale"),
    "in a kernel that races": ({"PILE": 1}, {"FACTOR": 0.5}, 1, "pile"),
}


@pytest.mark.parametrize("has_finished", [False, True], ids=["crashed", "finished"])
@pytest.mark.parametrize(
    ("name", "way"),
    [(name, way) for name in CHANGES for way in ("prove", "sample") if way == "sample" or "races" not in name],
)
def test_a_changed_member_stops_it_and_padding_does_not(solver, tmp_path, name, way, has_finished):
    recorded, changed, launch, kernel = CHANGES[name]
    solver = solver.set(**recorded)
    record(solver, has_finished)
    before = (tmp_path / "run.ckpt").read_bytes()
    refusal = solver.set(**changed)("resume", "run.ckpt", "--structs", way, status=2).stderr
    # The code shows at once that the member is one, and a trial only in the step that uses it.
    launch = launch or (1 if solver.command[-1].suffix == ".ptx" else 54)
    assert f"at launch {launch}," in refusal
    assert f"now:  {kernel}<<<" in refusal
    assert (tmp_path / "run.ckpt").read_bytes() == before
    assert solver("resume", "run.ckpt", "--structs", way).stdout == solver.alone()


# No trial falls on the step that uses these members. A download follows step 19, and a checkpoint step 21.
HIDDEN = {
    "a download": ({"SPIKE": 2, "USE_AT": 18}, {"SPIKE": 3}, "a download"),
    "the memory": ({"SPIKE": 2, "USE_AT": 21}, {"SPIKE": 3}, "the device's memory"),
    "printed text": ({"SPIKE": 2, "USE_AT": 13, "USE": 2}, {"SPIKE": 3}, "what kernels have printed"),
    "in a graph": ({"GRAPH": 1, "NODE": 2}, {"NODE": 3}, "a download"),
    "uploaded": ({"LIFT": 2, "USE_AT": 21}, {"LIFT": 3}, "the device's memory"),
}


@pytest.mark.parametrize("has_finished", [False, True], ids=["crashed", "finished"])
@pytest.mark.parametrize("name", HIDDEN)
def test_a_member_that_no_trial_shows_stops_it_too(solver, tmp_path, name, has_finished):
    recorded, changed, evidence = HIDDEN[name]
    solver = solver.set(**recorded)
    record(solver, has_finished, every=35)
    before = (tmp_path / "run.ckpt").read_bytes()
    assert solver.set(**changed).alone() != solver.alone()
    assert f"{evidence} is not as recorded" in solver.set(**changed)("resume", "run.ckpt", status=2).stderr
    assert (tmp_path / "run.ckpt").read_bytes() == before
    assert solver("resume", "run.ckpt").stdout == solver.alone()


@pytest.mark.parametrize("member", ["SPIKE", "LIFT"])
def test_a_member_that_matters_only_after_the_checkpoint_has_its_new_value(solver, member):
    old, new = (solver.set(USE_AT=37, **{member: value}) for value in (2, 3))
    assert old.alone() != new.alone()
    old.set(CRASH_AT=15).record("--every", 30, "--probe", 0, status=ABORTED)
    assert "is done again" in new.set(CRASH_AT=35)("resume", "run.ckpt", status=ABORTED).stderr
    # The file now has checkpoints from both, and either may go on from the last.
    for one in (old, new):
        shutil.copy(solver.folder / "run.ckpt", solver.folder / "copy.ckpt")
        assert one("resume", "copy.ckpt").stdout == one.alone()
        assert one("resume", "copy.ckpt").stdout == one.alone()


@pytest.mark.parametrize("vendor", ["cuda", "hip"])
def test_a_graph_s_member_that_an_earlier_resume_changed_is_not_taken_for_the_first_run_s(on, vendor):
    """The graph is made before the first checkpoint, and its member matters between the second and the third."""
    old, new = (on(vendor).set(GRAPH=1, STALE=0, FILL=1, NODE=value) for value in (2, 3))
    old.set(CRASH_AT=10).record("--every", 8, "--probe", 0, status=ABORTED)
    new.set(CRASH_AT=35)("resume", "run.ckpt", status=ABORTED)
    assert old.alone() != new.alone()
    assert "is not as recorded" in old("resume", "run.ckpt", status=2).stderr
    assert new("resume", "run.ckpt").stdout == new.alone()


def test_bytes_that_first_differ_where_the_work_was_skipped_stop_it(on, ptx):
    solver = on("cuda").with_kernels(ptx).set(SPIKE=2, STALE=0, USE_AT=-1)
    record(solver, has_finished=False)
    refusal = solver.set(SPIKE=3, SPIKE_FROM=25)("resume", "run.ckpt", status=2).stderr
    assert "at launch 80," in refusal
    assert "cannot be tested" in refusal


def test_stale_bytes_beside_a_race_cannot_be_proved_harmless(on):
    solver = on("cuda").set(PILE=1)
    solver.set(CRASH_AT=35).record("--every", 7, "--probe", 0, status=ABORTED)
    assert "for a race, add --structs sample" in solver("resume", "run.ckpt", status=2).stderr


def test_only_the_work_beside_stale_bytes_is_done_again(on, ptx):
    solver = on("cuda").with_kernels(ptx).set(STEPS=400, TABLE=1, TABLE_FROM=200, TABLE_TO=210)
    solver.record("--every", 50, "--probe", 0)
    # Of 890 launches, those from 400 to 500 and the first 30, and a few dozen trials.
    resumed = solver.set(MOCK_LAUNCHES=200)("resume", "run.ckpt")
    assert resumed.stdout == solver.alone()
    assert "at launch 441, scale has other bytes" in resumed.stderr


@pytest.mark.parametrize(("bits", "changed"), [(8, 1), (32, 1000)], ids=["flag", "count"])
def test_an_uploaded_member_beside_a_stale_address(on, bits, changed):
    solver = on("cuda").set(MEMBER_BITS=bits)
    record(solver, has_finished=False)
    assert "with other bytes" in solver.set(MEMBER=changed)("resume", "run.ckpt", status=2).stderr
    # A longer environment moves the stack.
    assert solver.set(FILLER="x" * 5000)("resume", "run.ckpt").stdout == solver.alone()


def test_it_runs_only_the_launches_that_it_needs(on, ptx):
    solver = on("cuda").with_kernels(ptx).set(STEPS=400)
    solver.record("--probe", 0)
    # Of 880 launches, the 21st is the last that is a kernel's first with a struct. A hundredth of the run follows it.
    assert solver.set(MOCK_LAUNCHES=30)("resume", "run.ckpt").stdout == solver.alone()


def test_a_trial_needs_no_room_on_the_device(on):
    solver = on("cuda").set(TABLE=1)
    record(solver, has_finished=True)
    full = solver.set(MOCK_HIDDEN_MEMORY=1 << 30)
    assert full("resume", "run.ckpt").stdout == solver.alone()
    assert "at launch 1," in full.set(FACTOR=0.5)("resume", "run.ckpt", status=2).stderr


@pytest.mark.parametrize("vendor", ["cuda", "hip"])
def test_padding_that_a_kernel_copies_can_be_vouched_for(on, vendor):
    solver = on(vendor)
    record(solver.set(PADDING=1), has_finished=False)
    assert "--structs trust" in solver("resume", "run.ckpt", status=2).stderr
    assert solver("resume", "run.ckpt", "--structs", "trust").stdout == solver.alone()
