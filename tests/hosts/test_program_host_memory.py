"""`resume` of a program whose kernels get numbers from the host in other ways than by a plain upload."""

import signal

import pytest

ABORTED = 128 + signal.SIGABRT
ARGUMENT, STRUCT, UPLOADED, KEPT, CHAINED, GRAPH, COPIED, COPIED_LATE, ARRAY, TABLE = range(1, 11)
FIXED, STATIC, ANYWHERE = range(1, 4)
PAGEABLE_WAYS = {
    "argument": ARGUMENT,
    "struct": STRUCT,
    "upload": UPLOADED,
    "kept": KEPT,
    "chained": CHAINED,
    "table": TABLE,
}
IN_PLACE = {
    "an argument": {"HOST": ARGUMENT},
    "a struct": {"HOST": STRUCT},
    "an uploaded pointer": {"HOST": UPLOADED},
    "a pointer that a kernel has kept": {"HOST": KEPT},
    "a pointer in another block": {"HOST": CHAINED},
    "a graph": {"HOST": GRAPH},
    "too large for digests": {"HOST": ARGUMENT, "HOST_BYTES": 32 << 20},
    **{
        f"pageable, {place}, {name}": {"HOST": way, "PAGEABLE": number, "MOCK_PAGEABLE": 1}
        for place, number in {"fixed": FIXED, "static": STATIC}.items()
        for name, way in PAGEABLE_WAYS.items()
    },
}


@pytest.fixture
def solver(solver):
    """With the same padding in each run, nothing else makes a resume do the GPU's work."""
    return solver.set(FILL=1)


def record(solver, has_finished=False):
    options = ("--every", 20, "--probe", 0)
    return solver.record(*options) if has_finished else solver.set(CRASH_AT=35).record(*options, status=ABORTED)


def refusal_of(changed, *options):
    before = (changed.folder / "run.ckpt").read_bytes()
    refusal = changed("resume", "run.ckpt", *options, status=2).stderr
    assert (changed.folder / "run.ckpt").read_bytes() == before
    return refusal


@pytest.mark.parametrize("has_finished", [False, True], ids=["crashed", "finished"])
@pytest.mark.parametrize("way", IN_PLACE)
def test_other_data_in_place_stops_it(solver, way, has_finished):
    solver = solver.set(**IN_PLACE[way])
    assert "cannot be resumed" not in record(solver, has_finished).stderr
    assert solver.set(HOST_AT=25).alone() != solver.alone()
    assert "in place" in refusal_of(solver.set(HOST_AT=25))
    assert solver("resume", "run.ckpt").stdout == solver.alone()


@pytest.mark.parametrize("way", [STRUCT, KEPT], ids=["used", "kept"])
def test_pageable_memory_behind_a_struct_whose_code_loads_the_pointer(on, ptx, way):
    solver = on("cuda").with_kernels(ptx).set(HOST=way, PAGEABLE=FIXED, MOCK_PAGEABLE=1)
    record(solver)
    assert "is not as recorded" in refusal_of(solver.set(HOST_AT=25))
    assert solver("resume", "run.ckpt").stdout == solver.alone()


@pytest.mark.parametrize("way", [ARGUMENT, STRUCT, UPLOADED], ids=["argument", "struct", "upload"])
def test_pageable_memory_that_moves(solver, way):
    solver = solver.set(HOST=way, PAGEABLE=ANYWHERE, MOCK_PAGEABLE=1)
    record(solver)
    assert "is not as recorded" in refusal_of(solver.set(HOST_AT=25))
    assert solver("resume", "run.ckpt").stdout == solver.alone()


def test_the_host_sees_what_a_kernel_writes_to_pageable_memory(solver):
    solver = solver.set(HOST=STRUCT, PAGEABLE=FIXED, MOCK_PAGEABLE=1, HOST_WRITE_AT=25)
    record(solver)
    assert "written" in solver.alone()
    assert solver("resume", "run.ckpt").stdout == solver.alone()


def test_pageable_memory_is_still_compared_in_a_second_resume(solver):
    solver = solver.set(HOST=UPLOADED, PAGEABLE=FIXED, MOCK_PAGEABLE=1)
    solver.set(CRASH_AT=15).record("--every", 20, "--probe", 0, status=ABORTED)
    solver.set(CRASH_AT=35)("resume", "run.ckpt", "--every", 20, status=ABORTED)
    assert "in place" in refusal_of(solver.set(HOST_AT=25))
    assert solver("resume", "run.ckpt").stdout == solver.alone()


def test_a_program_with_pageable_memory_is_verified_and_bisected(solver):
    solver = solver.set(HOST=UPLOADED, PAGEABLE=FIXED, MOCK_PAGEABLE=1)
    solver.record()
    solver("verify", "run.ckpt")
    found = solver.set(HOST_AT=25).bisect()
    assert (found["cycle"], found["launch"]["name"]) == (80, "absorb_stored")


def test_indices_that_look_like_addresses_are_skipped(solver):
    """In each run one pair of them happens to point into the program's memory."""
    solver = solver.set(STEPS=400, MOCK_PAGEABLE=1)
    solver.set(INDEXED=0x4321).record("--probe", 0)
    resumed = solver.set(INDEXED=0x4567, MOCK_LAUNCHES=60)("resume", "run.ckpt")
    assert resumed.stdout == solver.alone()
    assert "in place" in solver.set(INDEXED=0x4321)("resume", "run.ckpt").stderr


@pytest.mark.parametrize("setting", ["TEXTURE", "FORMAT", "ADDRESS_MODE", "FILTER", "READ_MODE"])
def test_another_texture_stops_it(solver, setting):
    solver = solver.set(TEXTURE=16)
    record(solver)
    assert "with other settings" in refusal_of(solver.set(**{setting: 1}))
    assert solver("resume", "run.ckpt").stdout == solver.alone()


@pytest.mark.parametrize(
    "settings",
    [
        {"GRAPH_WRITES": 2},
        {"GRAPH_WRITES": 2, "PAGEABLE": FIXED, "MOCK_PAGEABLE": 1},
        {"GRAPH_WRITES": 3},
        {"GRAPH_WRITES": 4},
    ],
    ids=["fills pinned memory", "fills pageable memory", "copies on the host", "copies to an array"],
)
def test_a_graph_that_writes_beside_the_device_is_named_at_once(solver, settings):
    solver, reason = solver.set(**settings), "has a graph that writes to an array, or from the host to the host"
    recorded = solver.record()
    assert reason in recorded.stderr
    assert recorded.stdout == solver.alone()
    assert reason in refusal_of(solver)


def test_a_graph_that_fills_the_device_is_resumed(solver):
    solver = solver.set(GRAPH_WRITES=1)
    assert "cannot be resumed" not in record(solver).stderr
    assert solver("resume", "run.ckpt").stdout == solver.alone()


def test_another_place_in_the_same_block_stops_it(solver):
    solver = solver.set(HOST=ARGUMENT)
    record(solver)
    assert "at launch 80," in refusal_of(solver.set(HOST_SHIFT_AT=25))
    assert "in place" in refusal_of(solver.set(HOST_AT=25), "--structs", "sample")


@pytest.mark.parametrize("way", [COPIED, COPIED_LATE, ARRAY], ids=["pinned", "by a function of a stream", "array"])
def test_other_data_in_a_copy_stops_it(solver, way):
    solver = solver.set(HOST=way)
    record(solver)
    assert "after launch 79," in refusal_of(solver.set(HOST_AT=25))
    assert solver("resume", "run.ckpt").stdout == solver.alone()


@pytest.mark.parametrize("way", [{"HOST": ARGUMENT}, {"HOST": COPIED, "HOST_BYTES": 200 << 20}], ids=str)
def test_equal_data_and_buffers_for_copies_are_skipped(solver, way):
    solver = solver.set(STEPS=400, **way)
    solver.record("--probe", 0)
    assert solver.set(MOCK_LAUNCHES=60)("resume", "run.ckpt").stdout == solver.alone()


@pytest.mark.parametrize("way", [ARGUMENT, STRUCT, CHAINED], ids=["argument", "struct", "chained"])
def test_the_driver_may_pin_it_elsewhere(solver, way):
    solver = solver.set(HOST=way)
    record(solver)
    assert solver.set(MOCK_PINNED_FROM=77)("resume", "run.ckpt").stdout == solver.alone()


def test_bytes_that_no_kernel_reads_may_differ(solver):
    solver = solver.set(HOST=ARGUMENT)
    record(solver)
    resumed = solver.set(HOST_UNUSED=1)("resume", "run.ckpt")
    assert resumed.stdout == solver.alone()
    assert "is done again" in resumed.stderr


@pytest.mark.parametrize("step", [19, 25])
def test_the_host_sees_what_a_late_launch_writes(solver, step):
    """A checkpoint follows that launch of step 19 before the host has waited for it."""
    solver = solver.set(HOST=STRUCT, HOST_WRITE_AT=step)
    solver.set(CRASH_AT=35).record("--every", 20, "--probe", 0, status=ABORTED)
    assert "written" in solver.alone()
    assert solver("resume", "run.ckpt").stdout == solver.alone()


def test_bisect_names_the_data(solver):
    solver = solver.set(HOST=ARGUMENT)
    solver.record()
    found = solver.set(HOST_AT=25).bisect()
    assert (found["cycle"], found["launch"]["name"], found["launch"]["kind"]) == (80, "absorb", "inputs")
    assert "in place" in found["launch"]["detail"]
