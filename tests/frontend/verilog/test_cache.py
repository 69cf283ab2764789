"""Unchanged sources are not compiled again, and whatever could change the result makes them so."""

import os
import shutil
from pathlib import Path

import pytest
from harness.program import Replay, run

TOP = """module top #(parameter P = 0) (input clk);
  `include "value.vh"
  reg [7:0] rom[0:0];
  wire [7:0] part;
  wire unused, never = unused;
  initial $readmemh("rom.hex", rom);
  leaf leaf (part);
  always @(posedge clk) $display("%0d %0d %0d %0d %0d %0d", 1, INCLUDED, part, rom[0], `LISTED, P + `GIVEN);
endmodule
"""
LIST = "+incdir+first +incdir+second -y first -y second +define+LISTED=$LISTED src/top.sv"
BEFORE = "1 2 3 4 5 6\n"


def included(value):
    return f"localparam INCLUDED = {value};\n"


def leaf(value):
    return f"module leaf (output [7:0] value); assign value = {value}; endmodule\n"


@pytest.fixture
def work(tmp_path, monkeypatch):
    monkeypatch.setenv("REPLAY_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("LISTED", "5")
    for folder in ("src", "first", "second"):
        (tmp_path / "work" / folder).mkdir(parents=True)
    files = {"src/top.sv": TOP, "src/rom.hex": "4", "second/value.vh": included(2), "second/leaf.sv": leaf(3)}
    for name, text in {**files, "list.f": LIST}.items():
        (tmp_path / "work" / name).write_text(text)
    return tmp_path / "work"


def simulate(folder, *options, given=6, program="replay"):
    flags = ("--top", "top", "--clock", "clk", "--cycles", 1, "--backend", "interp", "-D", f"GIVEN={given}")
    return run(program, "run", "-f", "list.f", *flags, *options, cwd=folder)


def was_compiled(cache, action):
    """An entry that is made again is a new file, which a link to the old one tells."""
    links = cache.with_name("links")
    shutil.rmtree(links, ignore_errors=True)
    shutil.copytree(cache, links, copy_function=os.link)
    action()
    return {path.stat().st_ino for path in cache.iterdir()} != {path.stat().st_ino for path in links.iterdir()}


def test_a_second_run_compiles_nothing_and_warns_again(work, tmp_path):
    results = [simulate(work)]
    assert results[0].stdout == BEFORE
    assert "'unused' is never driven" in results[0].stderr
    (work / "src/top.sv").touch()
    (work / "first/other.vh").write_text("")
    assert not was_compiled(tmp_path / "cache", lambda: results.append(simulate(work, "+other")))
    assert results[1].stdout == BEFORE
    assert "'unused' is never driven" in results[1].stderr
    assert was_compiled(tmp_path / "cache", lambda: simulate(work, given=7))


@pytest.mark.parametrize(
    ("name", "text", "after"),
    [
        ("src/top.sv", TOP.replace('", 1,', '", 9,'), "9 2 3 4 5 6"),
        ("second/value.vh", included(9), "1 9 3 4 5 6"),
        ("first/value.vh", included(9), "1 9 3 4 5 6"),
        ("src/value.vh", included(9), "1 9 3 4 5 6"),
        ("second/leaf.sv", leaf(9), "1 2 9 4 5 6"),
        ("second/leaf.v", leaf(9), "1 2 9 4 5 6"),
        ("first/leaf.sv", leaf(9), "1 2 9 4 5 6"),
        ("src/rom.hex", "9", "1 2 3 9 5 6"),
        ("rom.hex", "9", "1 2 3 9 5 6"),
        ("list.f", LIST.replace("$LISTED", "9"), "1 2 3 4 9 6"),
    ],
    ids=lambda value: value if "." in value[-4:] else "",
)
def test_a_changed_or_new_file_is_seen_whatever_its_time(work, name, text, after):
    assert simulate(work).stdout == BEFORE
    file = work / name
    before = file.stat() if file.exists() else None
    file.write_text(text)
    if before:
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert simulate(work).stdout == after + "\n"


def test_a_removed_file_is_missed(work):
    (work / "first/value.vh").write_text(included(9))
    assert simulate(work).stdout == "1 9 3 4 5 6\n"
    (work / "first/value.vh").unlink()
    assert simulate(work).stdout == BEFORE


def test_options_and_the_environment_count(work, monkeypatch):
    assert simulate(work).stdout == BEFORE
    assert simulate(work, given=7).stdout == "1 2 3 4 5 7\n"
    assert simulate(work, "-G", "P=2").stdout == "1 2 3 4 5 8\n"
    monkeypatch.setenv("LISTED", "9")
    assert simulate(work).stdout == "1 2 3 4 9 6\n"


def test_a_link_to_the_same_text_elsewhere_has_other_neighbours(work):
    for value in (7, 8):
        (work / f"v{value}").mkdir()
        (work / f"v{value}/value.vh").write_text('`include "inner.vh"\n')
        (work / f"v{value}/inner.vh").write_text(included(value))
        (work / "first/value.vh").unlink(missing_ok=True)
        (work / "first/value.vh").symlink_to(f"../v{value}/value.vh")
        assert simulate(work).stdout == f"1 {value} 3 4 5 6\n"


def test_a_copy_or_another_build_compiles_for_itself(work, tmp_path):
    simulate(work)
    assert was_compiled(tmp_path / "cache", lambda: simulate(shutil.copytree(work, tmp_path / "copy")))
    assert not was_compiled(tmp_path / "cache", lambda: simulate(work))
    (tmp_path / "bin").mkdir()
    for name in ("replay", "replay-prepare"):
        shutil.copy(Path(shutil.which("replay")).with_name(name), tmp_path / "bin")
    assert was_compiled(tmp_path / "cache", lambda: simulate(work, program=tmp_path / "bin/replay"))


@pytest.fixture
def shared(work, tmp_path):
    """Runs a testbench, by its absolute path, from a folder below the test's."""
    (work / "src/tb.sv").write_text('module tb;\n`include "near.vh"\n`include "own.vh"\nendmodule')
    (work / "src/near.vh").write_text(
        'wire unused, never = unused;\ninitial begin #1 $display(OWN); $warning("late"); end'
    )

    def run_from(folder, own=1):
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
        (tmp_path / folder / "own.vh").unlink(missing_ok=True)
        (work / "first/own.vh").write_text("localparam [7:0] OWN = 1;")
        if own != 1:
            (tmp_path / folder / "own.vh").write_text(f"localparam [7:0] OWN = {own};")
        options = ("-I", ".", "-I", work / "first", "--backend", "cpu")
        result = Replay(tmp_path / folder)("run", work / "src/tb.sv", *options)
        return result.stdout, [line for line in result.stderr.splitlines() if ".vh:" in line]

    return run_from


@pytest.mark.parametrize("folder", ["b", "deep/er/b", "work/src"])
def test_other_folders_share_the_result_and_name_files_from_where_they_are(shared, tmp_path, folder):
    expected = shared(folder)
    assert os.path.relpath(tmp_path / "work/src/near.vh", tmp_path / folder) + ":1: " in expected[1][0]
    shutil.rmtree(tmp_path / "cache")
    shared("a")
    results = []
    assert not was_compiled(tmp_path / "cache", lambda: results.append(shared(folder)))
    assert results == [expected]


def test_an_include_in_the_current_folder_counts_and_each_folder_keeps_its_result(shared, tmp_path):
    def run_all():
        assert [int(shared(folder, own)[0].split()[0]) for folder, own in (("a", 1), ("b", 2), ("c", 3))] == [1, 2, 3]

    run_all()
    run_all()
    assert not was_compiled(tmp_path / "cache", run_all)


@pytest.mark.parametrize("line", ["", '`line 1 "{}" 0\n'], ids=["plain", "line"])
def test_a_file_that_prints_its_name_gives_the_way_from_each_folder(work, line):
    source = work / "src/tb.sv"
    source.write_text(line.format(source) + "module tb; initial $display(`__FILE__); endmodule")
    for folder, name in ((".", "src/tb.sv"), ("first", "../src/tb.sv"), ("src", "tb.sv")):
        assert Replay(work / folder)("run", source, "--backend", "interp").stdout == name + "\n"


CORE = """module core (input clk);
  reg [7:0] memory[{}];
  reg [31:0] at = {};
  initial begin {} $readmemh("firmware.hex", memory); {} end
  always @(posedge clk) begin $display("%0d", memory[at]); at <= at + 1; {} end
endmodule"""
WRITES = "if (at == 99) memory[at] <= 1;"
CLEARS = "for (int i = 0; i < 8; i++) memory[i] = 7;"


@pytest.mark.parametrize("instances", [1, 16])
@pytest.mark.parametrize(
    ("core", "first", "unloaded"),
    [
        pytest.param(("0:255", 0, "", "", ""), 0, 0, id="read-only"),
        pytest.param(("300:16", 16, "", "", WRITES), 16, 0, id="descending"),
        pytest.param(("0:255", 0, CLEARS, "", WRITES), 0, 7, id="filled before"),
        pytest.param(("0:2**26", 2**25 - 1, CLEARS, "", WRITES), 2**25 - 1, 0, id="sparse"),
        pytest.param(("0:2**26", 2**25 - 1, CLEARS, "", ""), 2**25 - 1, 0, id="sparse and read-only"),
        pytest.param(("0:2**26", 0, CLEARS, "", ""), 0, 7, id="large and read-only"),
    ],
)
def test_firmware_of_a_clocked_design_compiles_nothing(work, tmp_path, core, first, unloaded, instances):
    (work / "core.sv").write_text(CORE.format(*core))

    def test(folder, words):
        (work / folder / "firmware.hex").write_text(f"@{first:x} " + " ".join(f"{word:x}" for word in words))
        options = ("--clock", "clk", "--cycles", 5, "--backend", "cpu", "--instances", instances)
        Replay(work / folder)("run", work / "core.sv", *options, "-o", "run.ckpt", "--force")
        printed = Replay(work / folder)("log", "run.ckpt", "--instance", instances - 1).stdout.split()
        assert [int(word) for word in printed] == words + [unloaded] * (5 - len(words))

    test("first", [1, 2])
    assert not was_compiled(tmp_path / "cache", lambda: test("first", [3, 4, 5, 6, 200]))
    assert not was_compiled(tmp_path / "cache", lambda: test("second", [9]))


@pytest.mark.parametrize(
    ("after", "printed"), [("memory[1] = memory[0] + 1;", [0, 1, 2]), ("memory[2] <= 8;", [0, 3, None])]
)
def test_time_zero_sees_the_firmware_of_each_run(work, after, printed):
    (work / "core.sv").write_text(CORE.format("0:255", 0, "", after, ""))
    for base in (10, 20):
        (work / "firmware.hex").write_text(f"{base:x} {base + 3:x} {base + 2:x}")
        result = Replay(work)("run", "core.sv", "--clock", "clk", "--cycles", 3, "--backend", "cpu")
        assert [int(word) for word in result.stdout.split()] == [8 if one is None else base + one for one in printed]


def test_a_word_that_is_read_at_a_constant_address_follows_the_firmware(work):
    (work / "core.sv").write_text(CORE.format("0:255", 0, "", "", '$display("%0d", memory[1]);'))
    for words in ("1 2", "3 4"):
        (work / "firmware.hex").write_text(words)
        result = Replay(work)("run", "core.sv", "--clock", "clk", "--cycles", 1, "--backend", "cpu")
        assert result.stdout.split() == words.split()


def test_other_files_for_load_compile_nothing(work, tmp_path):
    (work / "core.sv").write_text(CORE.format("0:255", 0, "", "", ""))
    (work / "firmware.hex").write_text("7 7 7")

    def test(words, expected):
        (work / "other.hex").write_text(words)
        options = ("--clock", "clk", "--cycles", 3, "--backend", "cpu", "--load", "memory=other.hex")
        assert Replay(work)("run", "core.sv", *options).stdout.split() == expected.split()

    test("1", "1 7 7")
    assert not was_compiled(tmp_path / "cache", lambda: test("2 3", "2 3 7"))


def test_firmware_that_is_wrong_or_gone_is_named_though_nothing_is_compiled(work):
    (work / "core.sv").write_text(CORE.format("0:1", 0, "", "", ""))

    def told(status):
        return Replay(work)("run", "core.sv", "--clock", "clk", "--cycles", 1, status=status).stderr

    (work / "firmware.hex").write_text("1 2")
    assert "firmware.hex" not in told(0)
    (work / "firmware.hex").write_text("1 2 3")
    assert "core.sv:4: 'firmware.hex' has more words than the memory" in told(0)
    (work / "firmware.hex").write_text("@5 1")
    assert "firmware.hex:1: @5 is not an address" in told(2)
    (work / "firmware.hex").unlink()
    assert "core.sv:4: there is no memory file 'firmware.hex'" in told(2)


def test_a_damaged_entry_is_made_again(work, tmp_path):
    simulate(work)
    (entry,) = (tmp_path / "cache").iterdir()
    entry.write_bytes(entry.read_bytes()[:-40])
    assert simulate(work).stdout == BEFORE


@pytest.mark.parametrize("ending", ["initial #20 $finish;", "always @(negedge clk) if ($time > 15) $finish;"])
def test_firmware_that_a_plain_initial_block_loads_compiles_nothing(work, tmp_path, ending):
    (work / "tb.sv").write_text(f"""module tb; reg clk = 0, at = 0; always #5 clk = !clk; reg [7:0] rom[0:1];
        initial $readmemh("rom.hex", rom);
        always @(posedge clk) begin $display(rom[at]); at <= !at; end
        {ending}
        endmodule""")
    printed = []

    def test(firmware):
        (work / "rom.hex").write_text(firmware)
        printed.append(Replay(work)("run", "tb.sv", "--backend", "cpu").stdout.split())

    test("1 2")
    assert not was_compiled(tmp_path / "cache", lambda: test("3 4"))
    assert printed == [["1", "2"], ["3", "4"]]


def test_a_testbench_takes_other_plusargs_and_firmware_as_it_is(work, tmp_path):
    (work / "tb.sv").write_text("""module tb; reg [7:0] rom[0:0]; int more;
        initial begin void'($value$plusargs("more=%d", more)); $readmemh("rom.hex", rom); $display(rom[0] + more); end
        endmodule""")
    printed = []

    def test(firmware, more):
        (work / "rom.hex").write_text(firmware)
        printed.append(int(Replay(work)("run", "tb.sv", f"+more={more}", "--backend", "interp").stdout))

    test("1", 10)
    assert not was_compiled(tmp_path / "cache", lambda: test("2", 20))
    assert printed == [11, 22]
