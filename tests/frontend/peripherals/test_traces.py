"""[[trace]] and cover statements, from sim.toml to `replay log`. Expected counts come from arithmetic."""

import json
import random
from collections import Counter

import pytest
from harness import run_file
from harness.player import by_name, player, write_config
from harness.program import Replay

SOURCE = """\
module inner(input clk, input [7:0] step, output reg [99:0] wide = 0);
  always @(posedge clk) wide <= {wide[91:0], step};
endmodule
module top(input clk, input [7:0] id);
  reg [7:0] count = 0;
  reg [11:0] mem[4:7];
  reg half = 0; wire apart = count[2:1] != id[1:0], late = count > 2, absent = id == 200;
  inner deep(.clk, .step(count & 8'd3), .wide());
  always @(posedge clk) begin
    count <= count + 1;
    half <= !half;
    mem[4 + count[1:0]] <= {id[3:0], count};
    if (id == 2 && count == 20) $finish;
    low: cover (count < id);
    never: cover (id == 200);
  end
  falling: cover property (@(negedge clk) count[0]);
endmodule
"""
HEAD = '[design]\ntop = "top"\nsources = ["top.sv"]\n[[clock]]\nport = "clk"\n[inputs]\nid = "instance"\n'
TRACES = """
[[trace]]
name = "pairs"
signals = ["id[1:0]", "count"]
enable = ["count[0]", "apart"]
[[trace]]
name = "history"
signals = "deep.wide"
[[trace]]
name = "entry"
signals = ["mem[5][11:8]", "half"]
clock = "half"
enable = "late"
[[trace]]
name = "empty"
signals = "count"
enable = "absent"
"""
INSTANCES, CYCLES = 35, 50
TABLES = ["cover", "empty", "entry", "history", "pairs"]


def as_csv(heading, counts, *digits):
    """`counts` is by a tuple of numbers, which have so many hex digits."""
    rows = (
        [*(f"0x{value:0{size}x}" for value, size in zip(key, digits, strict=True)), str(count)]
        for key, count in sorted(counts.items())
    )
    return "".join(",".join(row) + "\n" for row in [[heading], *rows])


def expected(instances, cycles=CYCLES, first=0):
    steps = [(i, t) for i in instances for t in range(first, min(cycles, 21 if i == 2 else cycles))]
    # Instance 2 ends on the rising edge of cycle 20, and later edges do not count.
    whole = [step for step in steps if step != (2, 20)]
    pairs = Counter((i % 4, t) for i, t in steps if t % 2 and t // 2 % 4 != i % 4)
    history = Counter((sum((k % 4) << 8 * (t - 1 - k) for k in range(t)) % 2**100,) for _, t in steps)
    # `half` rises after the flops of even cycles have turned.
    entry = Counter((i % 16, 1) for i, t in whole if t % 2 == 0 and t + 1 > 2)
    points = {"low": (14, sum(t < i for i, t in steps)), "never": (15, 0)}
    points["falling"] = (17, sum((t + 1) % 2 for _, t in whole))
    return {
        "cover": {name: (f"top.sv:{line}", count) for name, (line, count) in points.items()},
        "empty": "top.count,count\n",
        "entry": as_csv("mem[5][11:8],half,count", entry, 1, 1),
        "history": as_csv("deep.wide,count", history, 25),
        "pairs": as_csv("id[1:0],top.count,count", pairs, 1, 2),
    }


def tables_of(replay, *options):
    tables = {name: replay("log", "run.ckpt", name, *options).stdout for name in TABLES}
    heading, *rows = (line.split(",") for line in tables["cover"].splitlines())
    assert heading == ["name", "source", "count"]
    return tables | {"cover": {name: (source, int(count)) for name, source, count in rows}}


def configure(folder, traces):
    (folder / "top.sv").write_text(SOURCE)
    (folder / "sim.toml").write_text(HEAD + traces)
    return "sim.toml"


@pytest.fixture(scope="module")
def design(tmp_path_factory):
    folder = tmp_path_factory.mktemp("traces")
    Replay(folder)("compile", configure(folder, TRACES), "-o", "top.design")
    return folder / "top.design"


def record(replay, design, cycles, *options):
    return replay("run", design, "--instances", INSTANCES, "--cycles", cycles, "-o", "run.ckpt", *options)


def test_tables_add_up_over_instances_intervals_and_resumes(replay, design, backend):
    record(replay, design, 13, "--backend", backend, "--every", 5, "--batch", 3)
    assert tables_of(replay) == expected(range(INSTANCES), 13)
    replay("resume", "run.ckpt", "--cycles", 30, "--backend", "interp")
    replay("resume", "run.ckpt", "--cycles", CYCLES, "--backend", backend, "--every", 1000)
    assert tables_of(replay) == expected(range(INSTANCES))


def test_work_after_the_last_commit_is_counted_once(replay, design, tmp_path):
    record(replay, design, 20, "--backend", "interp")
    replay("resume", "run.ckpt", "--cycles", 40, "--backend", "interp")
    run = tmp_path / "run.ckpt"
    run.write_bytes(run.read_bytes()[:-1])
    replay("resume", "run.ckpt", "--cycles", CYCLES, "--backend", "interp")
    assert replay.json("verify", "run.ckpt", "--backend", "interp")["ok"]
    assert tables_of(replay) == expected(range(INSTANCES))


def test_repair_counts_a_lost_interval_again_and_prune_adds_intervals_up(replay, design, tmp_path):
    record(replay, design, 15, "--backend", "interp", "--every", 2)
    for stop in (35, CYCLES):
        replay("resume", "run.ckpt", "--cycles", stop, "--backend", "interp")
    run = tmp_path / "run.ckpt"
    run_file.erase(run, run_file.records(run, "DATA")[-2])
    assert "damaged" in replay("log", "run.ckpt", "pairs", status=2).stderr
    replay("repair", run.rename(tmp_path / "damaged.ckpt"), "-o", "run.ckpt", "--backend", "interp")
    assert tables_of(replay) == expected(range(INSTANCES))

    before = replay.json("info", "run.ckpt")["checkpoints"]
    replay("prune", "run.ckpt", "--max-size", run.stat().st_size * 3 // 4)
    assert len(replay.json("info", "run.ckpt")["checkpoints"]) < len(before)
    assert tables_of(replay) == expected(range(INSTANCES))


def test_a_sweep_in_cohorts_has_the_same_tables(design, tmp_path):
    replay = Replay(tmp_path, env={"REPLAY_LANE_MEMORY": "1000"})
    record(replay, design, CYCLES, "--backend", "interp", "--every", 16)
    assert tables_of(replay) == expected(range(INSTANCES))


def test_a_fork_counts_from_its_first_cycle(replay, design):
    replay("run", design, "--instances", 12, "--cycles", 8, "--backend", "interp", "-o", "sweep.ckpt")
    replay("fork", "sweep.ckpt", "--at", 5, "--instance", 9, "-o", "run.ckpt")
    replay("resume", "run.ckpt", "--cycles", CYCLES, "--backend", "interp")
    assert tables_of(replay) == expected([9], first=5)


def test_a_size_budget_keeps_the_counts(replay, design, tmp_path):
    run = tmp_path / "run.ckpt"
    record(replay, design, 25, "--backend", "interp", "--every", 1)
    replay("resume", run, "--cycles", CYCLES, "--backend", "interp", "--max-size", run.stat().st_size)
    assert len(replay.json("info", run)["checkpoints"]) < CYCLES
    assert tables_of(replay) == expected(range(INSTANCES))


def test_one_instance_is_counted_again_with_its_injections(replay, design):
    record(replay, design, CYCLES, "--backend", "interp", "--every", 16)
    for instance in (2, 9):
        assert tables_of(replay, "--instance", instance) == expected([instance])
    record(replay, design, CYCLES, "--backend", "interp", "--force", "--inject", "count[7]@4")
    assert tables_of(replay, "--instance", 9)["cover"]["low"][1] == 4


def test_info_and_json(replay, design):
    record(replay, design, 4, "--backend", "interp")
    assert replay.json("info", "run.ckpt")["tables"] == TABLES
    assert "table        pairs\n" in replay("info", "run.ckpt").stdout
    first = json.loads(replay("log", "run.ckpt", "pairs", "--json").stdout.splitlines()[0])
    assert first == {"table": "pairs", "fields": {"id[1:0]": "0x0", "top.count": "0x03"}, "count": 9}
    points = [json.loads(line) for line in replay("log", "run.ckpt", "cover", "--json").stdout.splitlines()]
    assert {"name": "never", "source": "top.sv:15", "count": 0} in points
    assert "it has: display, cover, empty, entry, history, pairs" in replay("log", "run.ckpt", "pair", status=2).stderr


def test_a_run_that_is_not_recorded_says_that_it_counts_nothing(replay, design):
    assert "without -o, these tables are not counted: cover, empty" in replay("run", design, "--cycles", 1).stderr
    assert "not counted" not in record(replay, design, 1).stderr


def test_traces_change_no_digest(replay, design, tmp_path):
    record(replay, design, CYCLES, "--backend", "interp")
    traced = replay.digests("run.ckpt")
    record(replay, configure(tmp_path, ""), CYCLES, "--backend", "interp", "--force")
    assert replay.digests("run.ckpt") == traced


APB = {"psel": 1, "penable": 1, "pwrite": 1, "paddr": 12, "pwdata": 2, "prdata": 2, "pready": 1, "pslverr": 1}
WISHBONE = {"cyc": 1, "stb": 1, "we": 1, "adr": 2, "ack": 1, "err": 1, "rty": 1}
BUSES = f"""
[[apb]]
name = "apb"
log = false
{by_name(*APB)}
[[wishbone]]
name = "wb"
dat_r = "prdata"
{by_name(*WISHBONE)}
[[trace]]
name = "pages"
bus = "apb"
fields = ["addr[11:10]", "dir", "data"]
signals = ["cyc"]
enable = "!pslverr"
[[trace]]
name = "transfers"
bus = "wb"
"""


def test_bus_transfers(replay, tmp_path):
    draw = random.Random(1)
    rows = [{name: draw.getrandbits(width) for name, width in (APB | WISHBONE).items()} for _ in range(1500)]
    config = write_config(tmp_path, player(tmp_path, APB | WISHBONE, rows), BUSES)
    replay("run", config, "--cycles", len(rows), "--instances", 2, "--backend", "interp", "-o", "run.ckpt")

    pages, transfers = Counter(), Counter()
    for row in rows:
        if row["psel"] and row["penable"] and row["pready"] and not row["pslverr"]:
            pages[row["paddr"] >> 10, row["pwrite"], row["pwdata" if row["pwrite"] else "prdata"], row["cyc"]] += 2
        if row["cyc"] and row["stb"] and (row["ack"] or row["err"] or row["rty"]):
            transfers[row["we"], row["adr"], 0 if row["we"] else row["prdata"], row["err"] or 2 * row["rty"]] += 2
    way, response = ("read", "write"), ("ok", "error", "retry")
    assert replay("log", "run.ckpt", "pages").stdout.splitlines() == [
        "addr[11:10],dir,data,cyc,count",
        *(f"{a:#x},{way[w]},{d:#x},{c:#x},{count}" for (a, w, d, c), count in sorted(pages.items())),
    ]
    assert replay("log", "run.ckpt", "transfers").stdout.splitlines() == [
        "dir,addr,data,resp,count",
        *(f"{way[w]},{a:#x},{d:#x},{response[r]},{count}" for (w, a, d, r), count in sorted(transfers.items())),
    ]
    assert replay.json("info", "run.ckpt")["rings"] == ["wb"]
    assert replay("log", "run.ckpt", "wb").stdout.count("\n") == 1 + transfers.total()


BUS = '[[apb]]\nname = "apb"\npsel = "half"\npenable = "half"\npaddr = "id"\npwdata = "id"\n'


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("", "has nothing to count"),
        ('signals = "deep.wid"', "top has no signal 'deep.wid'; did you mean 'deep.wide'?"),
        ('signals = ["id", "id"]', "'id' is listed twice"),
        ('signals = "mem[3]"', "mem has no address 3, only 4 to 7"),
        ('signals = "id"\nenable = "halt"', "did you mean 'half'?"),
        ('fields = "addr"', "'fields' are those of a 'bus'"),
        ('bus = "abp"\n' + BUS, "no [[apb]] or [[wishbone]] is named 'abp'; did you mean 'apb'?"),
        ('bus = "apb"\nfields = "address"\n' + BUS, "but no 'address'"),
        ('bus = "apb"\nfields = "addr[8:0]"\n' + BUS, "addr has no bit 8, only 0 to 7"),
        (f"signals = {[f'deep.wide[99:{low}]' for low in range(60)]}", "have 4230 bits, and a trace may have 4096"),
    ],
)
def test_mistakes_are_named_with_their_place(replay, tmp_path, keys, message):
    error = replay(
        "compile", configure(tmp_path, f'[[trace]]\nname = "t"\n{keys}\n'), "-o", "x.design", status=2
    ).stderr
    assert "sim.toml:" in error
    assert message in error
