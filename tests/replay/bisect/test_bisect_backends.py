"""Bisect against a compiler that is broken on purpose: its signed shift fills with zeros."""

import json
import shlex
import shutil

import pytest
from harness.broken_shift import RIGHT, WRONG, check_shift_is_blamed, compile_design
from harness.program import Replay
from harness.report_page import show, wave

COMPILER = """\
#!/bin/sh
[ "$1" = --version ] && exec echo "{version}"
for word; do case $word in *.cpp) {edit};; esac; done
exec {real} "$@"
"""
BREAK = r"""sed -i 's/^\(#define SIGNED_SHIFT(\([a-z]*\), \([a-z]*\))\).*/\1 ((\2) >> (\3))/' "$word" """


def machine(folder, name, version, edit):
    """`replay` with a compiler and a cache of its own."""
    compiler = folder / f"{name}-c++"
    compiler.write_text(COMPILER.format(version=version, edit=edit, real=shlex.quote(shutil.which("g++"))))
    compiler.chmod(0o755)
    return Replay(folder, {"REPLAY_CXX": str(compiler), "REPLAY_CXXFLAGS": "-O0", "REPLAY_CACHE": str(folder / name)})


@pytest.fixture(scope="module")
def broken(tmp_path_factory):
    """The machine with that compiler. It has recorded "bad run" with it, and "good" with the interpreter."""
    replay = machine(tmp_path_factory.mktemp("backends"), "broken", "broken 1.0", BREAK)
    compile_design(replay.folder)
    for name, backend in (("bad run", "cpu"), ("good", "interp")):
        replay("run", "top.design", "--cycles", 1000, "--every", 128, "--backend", backend, "-o", name)
    return replay


@pytest.mark.parametrize(
    ("arguments", "a", "b"),
    [(["bad run"], WRONG, RIGHT), (["good", "bad run", "--backend", "interp"], RIGHT, WRONG)],
    ids=["one run", "two runs"],
)
def test_the_miscompiled_operation_is_named(broken, arguments, a, b):
    check_shift_is_blamed(broken.json("bisect", *arguments, status=1), a, b)


def test_a_trail_from_the_other_machine_completes_the_hunt(broken):
    here = Replay(broken.folder)
    report = here.json("bisect", "bad run", "--backend", "interp", status=1)
    assert (report["guarantee"], report["last_equal_cycle"], report["cycle"]) == ("interval", 256, 384)
    assert ([signal["name"] for signal in report["signals"]], report["reproducible"]) == (["sum"], True)
    assert report["command"] in here("bisect", "good", "bad run", "--backend", "interp", status=1).stdout

    *command, redirect, file = shlex.split(report["command"])
    assert (command[0], redirect) == ("replay", ">")
    assert "this machine does not have cpu" in here(*command[1:], status=2).stderr
    trail = broken(*command[1:]).stdout
    assert len(trail) < 4096
    (here.folder / file).write_text("\ufeff" + json.dumps(json.loads(trail), indent=1), newline="\r\n")
    check_shift_is_blamed(here.json("bisect", "bad run", file, "--backend", "interp", status=1), WRONG, RIGHT)

    assert "the trail is of another run" in here("bisect", "good", file, status=2).stderr
    (here.folder / file).write_text(trail[:-20])
    assert "not a whole trail" in here("bisect", "bad run", file, status=2).stderr
    assert "no interval of good starts at cycle 5" in here("bisect", "good", "--trail", 5, status=2).stderr


def test_the_page_shows_what_each_backend_computed(broken, browser):
    here = Replay(broken.folder)
    page = broken.folder / "out.html"
    (broken.folder / "sent.json").write_text(broken("bisect", "bad run", "--trail", 256).stdout)
    for replay, others in ((broken, []), (here, ["sent.json"]), (here, [])):
        report = replay.json("bisect", "bad run", *others, "--backend", "interp", "--report", page, status=1)
        show(browser, page)
        (signal,) = report["signals"]
        assert browser.texts("#signals code.a") == [f"a = {signal['a']}"]
        assert [signal[side][2:] in trace for side, trace in zip("ab", wave(browser, "sum"), strict=True)] == [True] * 2
    assert report["command"] in browser.texts("#obstacle pre")[0]


def test_a_build_that_does_not_repeat_its_own_result_is_not_blamed(broken):
    same_name = machine(broken.folder, "healed", "broken 1.0", ":")
    report = same_name.json("bisect", "bad run", status=1)
    assert (report["reproducible"], report["guarantee"], report["cause"]) == (False, "interval", None)
    assert "not reproducible: a disagrees with itself" in same_name("bisect", "bad run", status=1).stdout
