"""Bisect between runs of different designs, and the causes that it gives. Every value is known by arithmetic."""

import os
import shutil

import pytest
from harness.program import run

BASE = """\
module alu(input [7:0] x, y, input [1:0] op, output reg [7:0] z);
  always @* case (op)
    2'd0: z = x + y;
    2'd1: z = x ^ y;
    2'd2: z = x & 8'h7f;
    default: z = y;
  endcase
endmodule

module top(input clk, output [7:0] out, output odd);
  reg [7:0] count = 0;
  reg [7:0] acc = 0;
  reg [7:0] late = 0;
  reg [7:0] mem [0:3];
  wire [7:0] result;
  wire [7:0] operand = count + 8'd3;
  alu alu(.x(count), .y(operand), .op(count[5:4]), .z(result));
  assign out = count >= 100 ? acc : 8'd0;
  assign odd = count[0];
  always @(posedge clk) begin
    count <= count + 8'd1;
    acc <= acc + result;
    if (count == 8'd70)
      mem[count[1:0]] <= 8'd9;
  end
  always @(negedge clk) late <= count;
endmodule
"""
CONFIG = '[design]\ntop = "top"\nsources = ["top.sv"]\n[[clock]]\nport = "clk"\nperiod = "10ns"\n'


def result(count):
    return [2 * count + 3, count ^ (count + 3), count & 0x7F, count + 3][count >> 4 & 3] % 256


def acc(cycle):
    return sum(map(result, range(cycle))) % 256


def edited(text, *edits):
    for old, new in edits:
        assert text.count(old) == 1
        text = text.replace(old, new)
    return text


def line_of(text, part):
    return next(number for number, line in enumerate(text.splitlines(), 1) if part in line)


def values(differences):
    return {one["name"]: (int(one["a"], 16), int(one["b"], 16)) for one in differences}


@pytest.fixture
def record(replay, tmp_path):
    def record_one(name, text, *flags, cycles=120, every=16):
        (tmp_path / f"{name}.sv").write_text(text)
        hdl = (f"{name}.sv", "--top", "top", "--clock", "clk:10ns")
        replay("run", *hdl, "--cycles", cycles, "--every", every, "--backend", "interp", "-o", name, *flags)
        return name

    return record_one


@pytest.mark.parametrize(
    ("old", "new", "cycle", "chain"),
    [
        ("x ^ y", "x | y", 17, ["alu.z", "acc"]),
        ("8'h7f", "8'h7e", 34, ["alu.z", "acc"]),
        ("count + 8'd3", "count + (count == 8'd50 ? 8'd4 : 8'd3)", 51, ["operand", "alu.z", "acc"]),
        ("acc + result;", "acc + result;\n    if (count == 8'd41) acc <= 0;", 42, ["acc"]),
        ("<= 8'd9", "<= 8'd8", 71, ["mem[2]"]),
        ("z = y;", "z = x;", 49, ["alu.z", "acc"]),
        ("count == 8'd70", "count == 8'd65", 66, ["mem[1]"]),
        ("late <= count", "late <= count | {count[6], 7'd0}", 64, ["late"]),
    ],
    ids=[
        "operator",
        "constant",
        "two nets back",
        "added statement",
        "plain constant",
        "plain copy",
        "write enable",
        "falling edge",
    ],
)
def test_the_cause_is_the_edited_line(replay, record, old, new, cycle, chain):
    text = edited(BASE, (old, new))
    runs = record("a", BASE), record("b", text)
    report = replay.json("bisect", *runs, status=1)
    source = f"b.sv:{line_of(text, new.splitlines()[-1])}"
    assert (report["cycle"], report["last_equal_cycle"], report["time"]) == (cycle, cycle - 1, f"{10 * cycle} ns")
    assert [link["name"] for link in report["cause"]["chain"]] == chain
    assert (report["cause"]["kind"], report["cause"]["source"].rpartition("/")[2]) == ("logic", source)
    edge, time = ("falling", 10 * cycle) if chain == ["late"] else ("rising", 10 * cycle - 5)
    assert (report["cause"]["edge"], report["cause"]["time"]) == (f"the {edge} edge of clk", f"{time} ns")
    assert source in replay("bisect", *runs, status=1).stdout.splitlines()[0]


@pytest.mark.parametrize("arm", range(3))
def test_of_several_edited_arms_the_cause_is_the_one_that_ran(replay, record, arm):
    text = f"""\
module top(input clk, output logic [4:0] q);
  logic [2:0] s = {arm};
  always_ff @(posedge clk) begin
    s <= s + 1;
    case (s)
      0: q <= 31;
      1, 5: q <= 31;
      2: q <= 31;
      default: q <= q - 1;
    endcase
  end
endmodule
"""
    report = replay.json("bisect", record("a", text), record("b", text.replace("31", "30")), status=1)
    assert (report["cycle"], report["cause"]["source"].rpartition("/")[2]) == (1, f"b.sv:{6 + arm}")


CLOCKED = """\
module top(input clk);
  reg [7:0] count = 0, gated_count = 0, cleared = 0, slow = 0;
  reg open = 0, half = 0;
  wire wanted = count[1:0] == 2'd1;
  always_latch if (!clk) open = wanted;
  wire gated = clk & open;
  wire clear = count == 8'd200;
  wire [7:0] doubled = count + count;
  always @(posedge clk) {count, half} <= {count + 8'd1, !half};
  always @(posedge gated) gated_count <= gated_count + 8'd1;
  always @(posedge clk or posedge clear) if (clear) cleared <= 0; else cleared <= 8'd5;
  always @(posedge half) slow <= doubled;
endmodule
"""


@pytest.mark.parametrize(
    ("old", "new", "flags", "cycle", "chain"),
    [
        ("== 2'd1", "== 2'd2", (), 1, ["wanted", "open"]),
        ("clk & open", "clk & (open || count == 8'd7)", (), 7, ["gated", "gated_count"]),
        ("8'd200", "8'd20", (), 20, ["clear", "cleared"]),
        ("count + count", "count + (count & 8'hf7)", (), 9, ["doubled", "slow"]),
        ("{count + 8'd1,", "{count + 8'd2,", ("--only", "slow"), 1, ["count", "doubled", "slow"]),
    ],
    ids=["latch", "gated clock", "asynchronous reset", "divided clock", "an earlier edge of the cycle"],
)
def test_the_cause_is_followed_through_any_clocking(replay, record, old, new, flags, cycle, chain):
    text = edited(CLOCKED, (old, new))
    report = replay.json("bisect", record("a", CLOCKED), record("b", text), "--exhaustive", *flags, status=1)
    assert (report["cycle"], [link["name"] for link in report["cause"]["chain"]]) == (cycle, chain)
    assert report["cause"]["source"].endswith(f"b.sv:{line_of(text, new)}")


def test_another_seed_enters_through_an_input(replay, tmp_path):
    (tmp_path / "top.sv").write_text(
        "module top(input clk, input [31:0] d, output reg [31:0] q); always @(posedge clk) q <= d; endmodule"
    )
    (tmp_path / "sim.toml").write_text(CONFIG + '[inputs]\nd = "random"\n')
    for seed in (1, 2):
        replay("run", "sim.toml", "--cycles", 9, "--seed", seed, "-o", f"seed{seed}")
    report = replay.json("bisect", "seed1", "seed2", "--only", "q", status=1)
    assert (report["cycle"], report["setup"]) == (1, ["the seed is 1 in a and 2 in b"])
    assert [link["name"] for link in report["cause"]["chain"]] == ["d", "q"]
    assert replay.json("bisect", "seed1", "seed2", status=1)["cycle"] == 0


def test_state_is_matched_by_name_and_the_rest_is_listed(replay, record, backend):
    other = edited(
        BASE,
        ("output odd", "output [3:0] extra"),
        (
            "assign odd = count[0];",
            "reg [3:0] added = 0; always @(posedge clk) added <= added + 1; assign extra = added;",
        ),
        ("reg [7:0] late", "reg [8:0] late"),
        ("acc + result;", "acc + result + 8'(count == 8'd44);"),
    )
    runs = record("a", BASE, every=8), record("b", other, every=12, cycles=110)
    report = replay.json("bisect", *runs, "--backend", backend, status=1)
    assert (report["cycle"], values(report["signals"])) == (45, {"acc": (acc(45), (acc(45) + 1) % 256)})
    assert (report["observable_cycle"], values(report["outputs"])) == (100, {"out": (acc(100), (acc(100) + 1) % 256)})
    matched = report["matched"]
    assert (matched["only_a"], matched["only_b"]) == (["odd"], ["added", "extra"])
    assert (matched["resized"], matched["outputs"], report["agrees_again"]) == (["late"], 1, None)
    assert report["compared"] == {"from": 0, "to": 110, "instances": 1}


def test_an_output_that_differs_for_one_cycle_is_found_among_other_outputs(replay, record):
    other = edited(
        BASE, (", output odd", ""), ("assign odd = count[0];", ""), ("count >= 100", "count >= 100 || count == 77")
    )
    report = replay.json("bisect", record("a", BASE), record("b", other), status=1)
    assert (report["cycle"], report["signals"], values(report["outputs"])) == (77, [], {"out": (0, acc(77))})
    assert report["cause"]["source"].endswith(f"b.sv:{line_of(other, 'assign out')}")


def test_globs_choose_what_is_compared(replay, record):
    other = edited(
        BASE, ("late <= count", "late <= ~count"), ("<= 8'd9", "<= 8'd8"), ("+ result;", "+ result + 8'(count == 90);")
    )
    runs = record("a", BASE), record("b", other)

    def first(*flags):
        report = replay.json("bisect", *runs, *flags, status=None)
        return report["cycle"], list(values(report["signals"])), report["observable_cycle"]

    assert first() == (1, ["late"], 100)
    assert first("--ignore", "l*") == (71, ["mem[2]"], 100)
    assert first("--ignore", "late", "--ignore", "mem[2]") == (91, ["acc"], 100)
    assert first("--only", "a?c") == (91, ["acc"], None)
    assert first("--only", "out") == (100, [], 100)
    assert first("--only", "count", "--only", "odd", "--only", "mem[1]", "--exhaustive") == (None, [], None)
    assert "--only 'acd' matches no register" in replay("bisect", *runs, "--only", "acd", status=2).stderr
    assert "nothing to compare" in replay("bisect", *runs, "--ignore", "*", status=2).stderr
    assert "--ignore 'acd' matches nothing" in replay("bisect", *runs, "--ignore", "acd", status=1).stdout


def test_exhaustive_sees_what_heals_between_checkpoints(replay, record, backend):
    other = edited(BASE, ("late <= count", "late <= count ^ 8'(count == 8'd75)"))
    runs = record("a", BASE, "--instances", 2, every=8), record("b", other, "--instances", 2, every=12)
    assert "may have differed and healed unseen" in replay("bisect", *runs).stdout
    report = replay.json("bisect", *runs, "--exhaustive", "--backend", backend, status=1)
    assert (report["cycle"], values(report["signals"])) == (75, {"late": (75, 74)})
    assert (report["agrees_again"], report["guarantee"]) == (76, "every-cycle")
    assert replay.json("bisect", "a", "a", "--exhaustive", "--backend", backend)["guarantee"] == "every-cycle"


def test_a_difference_that_heals_many_intervals_later(replay, record):
    runs = record("a", BASE, cycles=400), record("b", BASE, "--inject", "mem[2][0]@80", cycles=400)
    report = replay.json("bisect", *runs, status=1)
    assert (report["cycle"], report["cause"]["kind"], report["agrees_again"]) == (80, "injection", 256 + 71)


def synthesise(tmp_path, text, passes):
    (tmp_path / "rtl.sv").write_text(text)
    run(
        "yosys",
        "-q",
        "-p",
        f"read_verilog -sv rtl.sv; synth -flatten -top top; {passes}; write_verilog -noattr gates.v",
        cwd=tmp_path,
    )
    return (tmp_path / "gates.v").read_text()


@pytest.mark.parametrize(
    "passes",
    ["opt_clean", "splitnets -ports", "dfflegalize -cell $_DFF_?_ 1; opt_clean"],
    ids=["as it is", "split into bits", "inverted and renamed"],
)
def test_a_synthesised_netlist_against_its_rtl(replay, record, tmp_path, passes):
    rtl = edited(
        BASE,
        ("count[0];", "count[0] ^ late[7] ^ (^mem[count[3:2]]);"),
        ("== 8'd70", "> 8'd20"),
        ("<= 8'd9", "<= operand"),
    )
    rtl = edited(rtl, ("reg [7:0] mem [0:3];", "reg [7:0] mem [0:3]; initial for (int i = 0; i < 4; i++) mem[i] = 0;"))
    runs = record("a", rtl), record("b", synthesise(tmp_path, rtl, passes))
    report = replay.json("bisect", *runs, "--exhaustive")
    assert (report["matched"]["state"], report["matched"]["outputs"], report["matched"]["only_a"]) == (5, 2, [])

    wrong = record("c", synthesise(tmp_path, edited(rtl, ("x ^ y", "x | y")), passes))
    report = replay.json("bisect", "a", wrong, status=1)
    expected = {"acc": (acc(17), (acc(16) + (16 | 19)) % 256)}
    assert (report["cycle"], values(report["signals"]), report["observable_cycle"]) == (17, expected, 100)
    assert report["cause"]["kind"] == "logic"


def test_registers_that_are_nets_on_one_side_are_compared_by_every_backend(replay, record, backend):
    other = edited(
        BASE,
        ("reg [7:0] late = 0;", "reg [7:0] early = 8'hff; wire [7:0] late = ~early;"),
        ("late <= count", "early <= ~count ^ 8'(count == 8'd37)"),
    )
    report = replay.json(
        "bisect", record("a", BASE), record("b", other), "--exhaustive", "--backend", backend, status=1
    )
    assert (report["cycle"], values(report["signals"])) == (37, {"late": (37, 36)})
    assert report["cause"]["source"].endswith(f"b.sv:{line_of(other, 'early <=')}")


PRINTER = """\
module top #(parameter PACE = 4, WRONG = -1, HANG = -1, END = -1) (input clk);
  int count = 0, sent = 0;
  always @(posedge clk) begin
    count <= count + 1;
    if (count % PACE == 0 && sent != HANG) begin
      $display("item\\t%0d", sent + 32'(sent == WRONG));
      sent <= sent + 1;
    end
    if (count == END) $finish;
  end
endmodule
"""


def test_rings_by_content_ignore_latency(replay, record):
    record("a", PRINTER, cycles=400)
    slower = record("slower", PRINTER, "-GPACE=5", cycles=400)
    assert replay.json("bisect", "a", slower, status=1)["observable_cycle"] == 4
    text = replay("bisect", "a", slower, "--ring-content").stdout
    assert "80 equal ring entries" in text
    assert "b stops before it has the last 20 entries that a has in ring display" in text

    report = replay.json("bisect", "a", record("wrong", PRINTER, "-GPACE=5", "-GWRONG=7"), "--ring-content", status=1)
    entries = {"a": {"cycle": 28, "text": "item\t7\n"}, "b": {"cycle": 35, "text": "item\t8\n"}}
    assert (report["guarantee"], report["entries"]) == ("ring-content", [{"ring": "display", **entries}])

    for name, flag in (("hung", "-GHANG=9"), ("ended", "-GEND=34")):
        report = replay.json("bisect", record(name, PRINTER, flag, cycles=400), "a", "--ring-content", status=1)
        assert report["entries"] == [{"ring": "display", "a": None, "b": {"cycle": 36, "text": "item\t9\n"}}]


def test_runs_that_differ_only_in_when_they_finish_name_no_ring(replay, record):
    runs = record("a", PRINTER, "-GEND=41"), record("b", PRINTER, "-GEND=42")
    report = replay.json("bisect", *runs, status=1)
    assert (report["cycle"], report["observable_cycle"], report["rings"]) == (42, 41, [])
    assert (report["status"], report["cause"]["chain"][-1]["name"]) == (["finished", "running"], "$finish")
    text = replay("bisect", *runs, status=1).stdout
    assert "a has finished, and b still runs" in text
    assert "ring display" not in text


def test_two_firmware_builds_differ_at_once_and_show_it_later(replay, record, tmp_path):
    text = """module top(input clk, output reg [7:0] out);
      reg [7:0] rom [0:63]; reg [7:0] ram [0:63]; reg [5:0] pc = 0;
      initial begin out = 0; $readmemh("image.hex", rom); $readmemh("image.hex", ram); end
      always @(posedge clk) begin pc <= pc + 1; out <= rom[pc]; ram[0] <= 0; end
    endmodule"""
    for name, byte in (("a", "11"), ("b", "13")):
        (tmp_path / "image.hex").write_text("00\n" * 40 + f"{byte}\n" + "00\n" * 23)
        record(name, text)
    report = replay.json("bisect", "a", "b", status=1)
    assert (report["cycle"], values(report["signals"])) == (0, {"ram[40]": (0x11, 0x13)})
    assert (report["observable_cycle"], report["signals"][0]["bits"]) == (41, "1")
    assert "rom is loaded with other contents, first at rom[40]" in report["setup"]
    cause = replay.json("bisect", "a", "b", "--ignore", "ram", status=1)["cause"]
    assert [link["name"] for link in cause["chain"]] == ["rom[40]", "out"]


RESETS = """\
module top(input clk, output [7:0] out);
  reg [7:0] count = 0, sum, harmless, scratch [0:15];
  reg armed, fused;
  reg [3:0] mode;
  always @(posedge clk) begin
    count <= count + 1;
    harmless <= harmless + 1;
    scratch[count[2:0]] <= count;
    sum <= count < 4 ? 8'd0 : sum + 8'd1;
    {armed, fused, mode} <= {armed, fused, mode};
  end
  assign out = count < 30 ? 8'd0 : sum + SHOWN;
endmodule
"""


@pytest.mark.parametrize(
    ("shown", "responsible"),
    [("8'(mode)", ["mode"]), ("8'(armed && fused)", ["armed", "fused"]), ("scratch[11]", ["scratch[11]"])],
    ids=["one register", "only both together", "a memory entry"],
)
def test_a_missing_reset_is_named(replay, record, shown, responsible):
    text = RESETS.replace("SHOWN", shown)
    runs = record("a", text), record("b", text, "--init", "ones")
    report = replay.json("bisect", *runs, status=1)
    assert (report["cycle"], report["observable_cycle"]) == (0, 30)
    assert [one["name"] for one in report["uninitialised"]] == responsible
    declared = line_of(text, responsible[0].partition("[")[0])
    assert replay("bisect", *runs, status=1).stdout.splitlines()[0].endswith(f"a.sv:{declared}")


def test_a_missing_reset_is_named_between_seeds_on_every_backend(replay, record, backend):
    text = RESETS.replace("SHOWN", "scratch[12]")
    runs = [record(f"seed{seed}", text, "--init", "random", "--seed", seed) for seed in (1, 2)]
    report = replay.json("bisect", *runs, "--backend", backend, status=1)
    expected = tuple(replay.show(one, 0, "scratch[12]")["scratch[12]"] for one in runs)
    assert values(report["uninitialised"]) == {"scratch[12]": expected}


def test_nothing_compared_is_never_agreement(replay, record, tmp_path):
    record("a", BASE)
    stranger = record("stranger", "module top(input clk); reg [3:0] r = 0; always @(posedge clk) r <= r + 1; endmodule")
    assert "nothing to compare" in replay("bisect", "a", stranger, status=2).stderr
    assert "no whole cycle in common" in replay("bisect", "a", record("empty", BASE, cycles=0), status=2).stderr
    assert "no ring entries" in replay("bisect", "a", "a", "--ring-content", status=2).stderr

    short = record("short", BASE, cycles=50)
    assert replay("bisect", "a", short).stdout.startswith("no divergence up to cycle 50, where b stops")
    whole = (tmp_path / short).stat().st_size
    replay("resume", short, "--cycles", 120)
    os.truncate(tmp_path / short, whole + 9)
    assert "short is cut short at cycle" in replay("bisect", "a", short, status=2).stderr
    hdl = ("a.sv", "--top", "top", "--clock", "clk:10ns")
    assert "short is cut short at cycle" in replay("bisect", short, *hdl, status=2).stderr


def test_sources_are_run_with_the_other_sides_setup(replay, record, tmp_path):
    setup = ("--seed", 5, "--init", "random", "--instances", 3, "--inject", "acc[2]@9")
    record("a", BASE, *setup, every=2)
    hdl = ("b.sv", "--top", "top", "--clock", "clk:10ns")
    (tmp_path / "b.sv").write_text(BASE)
    assert replay.json("bisect", "a", *hdl)["compared"] == {"from": 0, "to": 120, "instances": 3}
    (tmp_path / "b.sv").write_text(edited(BASE, ("8'h7f", "8'h7e")))
    report = replay.json("bisect", "a", *hdl, status=1)
    assert (report["cycle"], report["observable_cycle"], report["setup"]) == (34, 100, ["the designs differ"])


def test_a_fork_is_compared_from_its_first_cycle(replay, record, tmp_path):
    replay("fork", record("a", BASE), "--at", 21, "-o", "fork")
    replay("resume", "fork", "--cycles", 120)
    assert replay.json("bisect", "a", "fork", "--exhaustive")["compared"]["from"] == 21
    (tmp_path / "b.sv").write_text(edited(BASE, ("8'h7f", "8'h7e")))
    report = replay.json("bisect", "fork", "b.sv", "--top", "top", "--clock", "clk:10ns", status=1)
    assert (report["cycle"], report["compared"]["from"]) == (34, 21)


def test_git_bisect_run_finds_the_revision(replay, record, tmp_path):
    record("good", BASE)
    repository = tmp_path / "repository"
    repository.mkdir()
    (repository / "sim.toml").write_text(CONFIG)
    alone = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}

    def git(*args, status=0):
        return run(
            "git",
            "-c",
            "user.name=A",
            "-c",
            "user.email=a@example.com",
            *args,
            cwd=repository,
            env=alone,
            status=status,
        )

    grown = edited(
        BASE, ("  wire [7:0] result;", "  wire [7:0] result; reg spare = 0; always @(posedge clk) spare <= !spare;")
    )
    buggy = edited(grown, ("x ^ y", "x | y"))
    git("init", "-q")
    for number, text in enumerate([BASE, "module top(", "module top(;", grown, buggy, buggy + "// later\n"]):
        (repository / "top.sv").write_text(text)
        git("add", ".")
        git("commit", "-qm", f"revision {number}")
    git("bisect", "start", "HEAD", "HEAD~5")
    log = git("bisect", "run", "replay", "bisect", "../good", "sim.toml", "--git").stdout + git("bisect", "log").stdout
    assert git("show", "-s", "--format=%s", "refs/bisect/bad").stdout == "revision 4\n"
    assert "first bad commit" in log
    assert "git bisect skip" in log


def test_the_tools_own_trouble_aborts_git_bisect(replay, record, tmp_path):
    record("good", BASE)
    hdl = ("--top", "top", "--clock", "clk:10ns", "--git")
    replay("bisect", "good", "absent.sv", *hdl, status=125)
    replay("bisect", "good", "absent.sv", *hdl[:-1], status=2)
    replay("bisect", "absent.ckpt", "good.sv", *hdl, status=128)
    replay("bisect", "good", "good.sv", "--git", status=128)
    replay("bisect", "good", "good.sv", *hdl, "--no-such-flag", status=128)
    alone = shutil.copy(shutil.which("replay"), tmp_path)
    assert "replay-prepare" in run(alone, "bisect", "good", "good.sv", *hdl, cwd=tmp_path, status=128).stderr
