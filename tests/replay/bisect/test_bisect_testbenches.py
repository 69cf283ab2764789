"""Each edit first matters in a pass of the testbench's loop that follows from its text."""

import pytest
from designs.testbench import line, write
from harness.report_page import show

INTERP = ("--backend", "interp")


@pytest.fixture
def good(replay, tmp_path):
    write(tmp_path)
    replay("run", "tb.sv", "--every", 16, "-o", "good.ckpt", *INTERP)
    return "good.ckpt"


@pytest.mark.parametrize(
    ("old", "new", "cycle", "name"),
    [
        ("sum + a;", "sum + a + (a == 21);", 22, "dut.sum"),
        ("a = i;", "a = i == 19 ? 7 : i;", 20, "a"),
        ("level + 0.25", "level + (i == 5 ? 0.5 : 0.25)", 6, "level"),
        ('"pass %0d", i', '"pass %0d", i == 18 ? 99 : i', 19, "name"),
        ("(i * i)", "(i == 23 ? 1 : i * i)", 24, "recent"),
        ("] += 1", "] += i == 9 ? 2 : 1", 10, "counts"),
        ('"tag";', 'i == 33 ? "gat" : "tag";', 34, "item"),
        ("i == 10", "i == 11", 11, "tenth"),
        ('"thirty"', '"forty"', 30, "ring display"),
        ("#40;", "#60;", 17, "served"),
        # Logic that differs only for a moment, into an automatic variable and into a thread's way.
        ("a + 8'd1", "a + 8'd1 + (a == 20)", 26, "late"),
        ("8'd200", "8'd12", 17, "served"),
    ],
)
def test_an_edit_is_bisected_to_its_line(replay, good, tmp_path, old, new, cycle, name):
    found = replay.json("bisect", good, write(tmp_path / "bad", old, new), "--exhaustive", *INTERP, status=1)
    assert found["cycle"] == cycle
    assert found["cause"]["kind"] == "logic"
    assert found["cause"]["source"].endswith(line(old))
    assert name in [link["name"] for link in found["cause"]["chain"] + found["signals"]]
    assert "$machine" not in str(found)


def test_containers_differ_by_their_contents(replay, good, tmp_path):
    bad = write(tmp_path / "bad", "(i * i)", "(i == 23 ? 1 : i * i)")
    (queue,) = replay.json("bisect", good, bad, "--exhaustive", *INTERP, status=1)["signals"]
    assert (queue["a_text"], queue["b_text"]) == ("'{441, 484, 529}", "'{441, 484, 1}")
    assert [member["name"] for member in queue["members"]] == ["recent[2]"]


def test_other_handles_and_plusargs_that_change_nothing_are_no_divergence(replay, good, tmp_path):
    replay("run", "tb.sv", "+limit=3", "+unused=" + "x" * 99, "-o", "other.ckpt", *INTERP)
    assert replay("bisect", good, "other.ckpt", "--exhaustive", *INTERP).stdout.startswith("no divergence\n")


def test_a_plusarg_is_followed_to_the_statement_that_reads_it(replay, good):
    replay("run", "tb.sv", "+limit=5", "-o", "other.ckpt", *INTERP)
    found = replay.json("bisect", good, "other.ckpt", *INTERP, status=1)
    assert (found["cycle"], [one["name"] for one in found["signals"]]) == (0, ["limit"])
    assert (found["cause"]["kind"], found["cause"]["source"]) == ("input", line("$value$plusargs"))


def test_control_alone_is_a_note(replay, tmp_path):
    for name, delay in (("a", "#40;"), ("b", "#60;")):
        replay("run", write(tmp_path / name, "#40;", delay), "--cycles", 15, "-o", f"{name}.ckpt", *INTERP)
    (note,) = replay.json("bisect", "a.ckpt", "b.ckpt", *INTERP)["notes"]
    assert f"{line('#40;')} until 164 ns" in note
    assert f"{line('#40;')} until 184 ns" in note


def test_a_dump_is_refused(replay, good):
    replay("wave", good, "-o", "own.vcd")
    assert "cannot be compared with a dump" in replay("bisect", good, "own.vcd", status=2).stderr


def test_the_report_shows_a_string(replay, good, tmp_path, browser):
    bad = write(tmp_path / "bad", '"pass %0d", i', '"pass %0d", i == 18 ? 99 : i')
    replay("bisect", good, bad, "--exhaustive", "--report", "out.html", *INTERP, status=1)
    show(browser, tmp_path / "out.html")
    assert 'b = "pass 99"' in browser.evaluate("document.body.innerText")
