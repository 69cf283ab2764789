import json
import shutil

import pytest

from campaigns import kills, logikbench, mutations, random_designs, random_testbenches, real_designs

SEEDS = range(2 * random_designs.GROUP)


@pytest.fixture(scope="module")
def random_groups(tmp_path_factory):
    folder = tmp_path_factory.mktemp("random")
    for seeds in random_designs.groups(SEEDS.start, len(SEEDS)):
        assert random_designs.prepare(seeds, folder) == []
    return sorted(folder.glob("*.design"))


def test_random_designs_match_icarus(random_groups, replay, backend):
    results = [random_designs.check(design, backend, replay) for design in random_groups]
    assert results == [(random_designs.GROUP, [])] * 2


def test_a_wrong_random_design_is_named_by_its_seed(random_groups, replay, tmp_path):
    expected = json.loads(random_groups[0].with_suffix(".json").read_text())
    (tmp_path / "0.json").write_text(json.dumps(expected | {"7": expected["8"]}))
    shutil.copy(random_groups[0], tmp_path / "0.design")
    _, failures = random_designs.check(tmp_path / "0.design", "interp", replay)
    assert failures == ["seed 7 on interp: differs from Icarus"]


@pytest.mark.parametrize("seed", range(30))
def test_random_testbenches_match_icarus(seed):
    assert random_testbenches.check(seed, ["cpu"] if seed % 10 == 0 else []) is None


def test_only_lines_that_have_no_order_may_change_places():
    printed = ["5 t1 a=1 @0", "5 t2 a=1 @0", "5 t2 b=2", "5 t3 c=3 @3", "6 t1 a=2 @0"]

    def differs(*order):
        return random_testbenches.difference("\n".join(printed), "\n".join(printed[i] for i in order)) is not None

    assert not differs(1, 2, 0, 3, 4)
    assert differs(0, 2, 1, 3, 4), "those of one thread"
    assert differs(3, 0, 1, 2, 4), "those of different regions"
    assert differs(0, 1, 2, 4, 3), "those of different times"
    assert differs(0, 1, 2, 3)


@pytest.mark.parametrize("name", ["picorv32", "vexriscv", "cv32e40p"])
def test_real_designs_match_verilator(name, replay, tmp_path):
    assert real_designs.compare(name, replay.available_backends(), tmp_path, most_interpreted=3000) == []


@pytest.mark.parametrize("name", ["memory/fifoasync", "iscas89/s298"])
@pytest.mark.caps_memory
def test_logikbench_designs_match_verilator(name, tmp_path):
    settings = logikbench.Settings(tmp_path, ("interp", "cpu"))
    assert logikbench.try_design(settings, name) == (logikbench.MATCH, "")


@pytest.mark.caps_memory
def test_icarus_decides_when_verilator_is_given_other_source(tmp_path):
    """This clock gate has a model of its own under `ifdef VERILATOR."""
    cause, _ = logikbench.try_design(logikbench.Settings(tmp_path, ("interp",)), "basic/icg")
    assert cause == logikbench.UNDEFINED


def test_killed_runs_resume_to_the_straight_digests(tmp_path):
    left, failures = kills.play_rounds(kills.Straight.record(tmp_path), tmp_path, 30, range(100))
    assert failures == []
    assert left.total() == 30


def test_bisect_locates_mutations_of_real_designs(tmp_path):
    facts, failures = mutations.play(range(4), ["picorv32"], tmp_path)
    assert failures == []
    assert [facts[kind] for kind in mutations.KINDS] == [1] * 4
    assert facts["healed unseen"] > 0
