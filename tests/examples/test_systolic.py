import pytest
from harness import systolic

SIZE = 4


@pytest.fixture
def config(tmp_path):
    return systolic.write_configuration(SIZE, tmp_path / "sim.toml")


def test_the_array_multiplies_matrices(replay, config, backend):
    replay("run", config, "--cycles", 45, "--instances", 2, "--backend", backend, "-o", "run.ckpt")
    for cycle, instance in ((45, 0), (45, 1), (38, 1)):
        shown = replay.show("run.ckpt", cycle, "results", instance=instance)
        assert shown == {"results": systolic.results(SIZE, cycle, instance)}


def test_a_run_changes_its_schedule_at_a_checkpoint(replay, config, backend):
    replay("run", config, "--cycles", 20, "--backend", "interp", "-o", "run.ckpt")
    spread = ("resume", "run.ckpt", "--cycles", 50, "--backend", backend, "--schedule", "intra")
    if backend not in ("cuda", "hip"):
        assert "--schedule intra needs cuda or hip" in replay(*spread, status=2).stderr
        assert replay.json("info", "run.ckpt")["cycle"] == 20
        return
    replay(*spread)
    replay("resume", "run.ckpt", "--cycles", 90, "--backend", backend, "--schedule", "batch")
    assert [each["schedule"] for each in replay.json("info", "run.ckpt")["stretches"]][1:] == ["intra", "batch"]
    assert replay.show("run.ckpt", 90, "results") == {"results": systolic.results(SIZE, 90)}
    replay("verify", "run.ckpt", "--backend", "interp")


def test_a_misspelt_schedule_is_refused(replay, config):
    result = replay("run", config, "--cycles", 1, "--schedule", "inter", status=2)
    assert "--schedule takes batch or intra, not 'inter'" in result.stderr


@pytest.mark.parametrize("target", ["cuda:sm_90", "cuda:sm_80"])
def test_the_array_compiles_as_repeats(replay, tmp_path, target):
    config = systolic.write_configuration(12, tmp_path / "sim.toml")
    replay("compile", config, "-o", "a.design", "--for", target, "--schedule", "intra", "--emit", "out")
    assert "#define STRIDE" in next((tmp_path / "out").glob("kernel0.cu")).read_text()
