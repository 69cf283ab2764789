import pytest
from designs.sample import line_of, total


@pytest.fixture
def record(replay, compile_sample):
    """Records the sample, with some parameters changed, and gives the run file's name."""

    def record_one(name, *flags, cycles=100, every=16, **parameters):
        replay("run", compile_sample(**parameters), "--cycles", cycles, "--every", every, "-o", name, *flags)
        return name

    return record_one


def differences(report):
    return {signal["name"]: (int(signal["a"], 16), int(signal["b"], 16)) for signal in report["signals"]}


def test_a_flipped_bit_is_named_with_its_cycle_and_line(replay, record, backend):
    runs = record("a", every=16), record("b", "--inject", "sum[12]@37", every=7, cycles=90)
    report = replay.json("bisect", *runs, "--backend", backend, status=1)
    assert (report["diverged"], report["cycle"], report["observable_cycle"]) == (True, 37, 60)
    assert differences(report) == {"sum": (total(37), total(37) + 2**12)}
    assert report["signals"][0]["source"].endswith(f"top.sv:{line_of('reg [15:0] sum')}")
    assert [output["name"] for output in report["outputs"]] == ["out"]

    text = replay("bisect", *runs, "--backend", backend, status=1).stdout
    assert text.startswith("diverged at cycle 37\n  sum  a = 0x029a  b = 0x129a  ")
    assert "only b flips sum[12]@37" in text
    assert "cycles 0 to 90 of 1 instance" in text


@pytest.mark.parametrize(
    ("flip", "cycle", "expected", "observable"),
    [
        ("sum[0]@0", 0, {"sum": (0, 1)}, 60),
        ("sum[15]@32", 32, {"sum": (total(32), total(32) + 2**15)}, 60),
        ("sum[15]@100", 100, {"sum": (total(100), total(100) + 2**15)}, 100),
        ("blip[8]@21", 21, {"blip": (20, 21)}, None),
        ("ram.mem[12][7]@41", 41, {"ram.mem[12]": (40, 168)}, None),
    ],
    ids=["first cycle", "checkpoint", "last cycle", "heals at once", "memory"],
)
def test_a_flip_is_found_wherever_it_is(replay, record, flip, cycle, expected, observable):
    report = replay.json("bisect", record("a"), record("b", "--inject", flip), status=1)
    assert (report["cycle"], differences(report), report["observable_cycle"]) == (cycle, expected, observable)


def test_a_difference_that_heals_comes_before_one_that_lasts(replay, record, backend):
    runs = record("a", every=50), record("b", every=50, BAD_BLIP=55, BAD_SUM=90)
    report = replay.json("bisect", *runs, "--backend", backend, status=1)
    assert (report["cycle"], differences(report), report["observable_cycle"]) == (56, {"blip": (55, 54)}, 91)
    assert report["guarantee"] == "first-in-interval"


def test_a_difference_that_heals_in_an_earlier_interval_is_outside_the_guarantee(replay, record):
    runs = record("a"), record("b", BAD_BLIP=55, BAD_SUM=90)
    assert replay.json("bisect", *runs, status=1)["cycle"] == 91
    assert "from 80 on. Before that, it may have differed and healed" in replay("bisect", *runs, status=1).stdout


def test_the_same_flip_on_both_sides_is_passed(replay, record):
    flip = ("--inject", "sum[3]@85")
    report = replay.json("bisect", record("a", *flip), record("b", *flip, BAD_BLIP=55, BAD_SUM=90), status=1)
    assert (report["cycle"], list(differences(report))) == (91, ["sum"])


@pytest.mark.parametrize(
    ("parameters", "cycle", "outputs", "rings"),
    [({"BAD_OUT": 21}, 21, ["out"], []), ({"BAD_TEXT": 24}, 24, [], ["display"])],
)
def test_outputs_or_rings_alone_may_differ(replay, record, parameters, cycle, outputs, rings):
    report = replay.json("bisect", record("a"), record("b", **parameters), status=1)
    assert (report["cycle"], report["observable_cycle"], report["signals"]) == (cycle, cycle, [])
    assert ([output["name"] for output in report["outputs"]], report["rings"]) == (outputs, rings)


def test_state_that_differs_after_the_outputs_did_is_still_found(replay, record):
    report = replay.json("bisect", record("a"), record("b", "--inject", "sum[2]@70", BAD_OUT=21), status=1)
    assert (report["cycle"], report["observable_cycle"]) == (70, 21)


def test_equal_runs_agree_whatever_their_shape(replay, record):
    runs = record("a", "--instances", 3, "--seed", 1), record("b", "--instances", 2, every=7, cycles=75)
    report = replay.json("bisect", *runs)
    assert (report["diverged"], report["cycle"], report["signals"]) == (False, None, [])
    assert report["compared"] == {"from": 0, "to": 75, "instances": 2}


def test_seeds_of_uninitialised_state_differ_at_cycle_0(replay, record):
    runs = (record(f"seed{seed}", "--init", "random", "--seed", seed) for seed in (1, 2))
    report = replay.json("bisect", *runs, status=1)
    assert (report["cycle"], report["observable_cycle"]) == (0, None)
    assert {name.partition("[")[0] for name in differences(report)} == {"ram.mem"}


def test_one_run_is_re_executed_on_another_backend(replay, record, backend):
    run = record("a", "--backend", backend, "--instances", 3, "--inject", "count[1]@20")
    text = replay("bisect", run).stdout
    assert text.startswith("no divergence\n")
    assert "--exhaustive" in text.splitlines()[1]
    assert f"recorded on {backend}\n" in text
    assert f"re-execution on {backend}\n" not in text
    assert "re-execution on" in text
