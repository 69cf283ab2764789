"""`replay bisect --report`: the page as headless Chromium shows it, and the files beside it."""

import shutil

import pytest
import pywellen
from designs import dumped as dump_design
from designs.sample import line_of, total
from harness.program import Replay
from harness.report_page import show, wave

INTERP = ("--backend", "interp")
FILES = ["out.a.ckpt", "out.a.vcd", "out.b.ckpt", "out.b.vcd", "out.html"]


@pytest.fixture(scope="module")
def home(tmp_path_factory, compile_sample):
    """good.ckpt, bad.ckpt whose `sum` gains 1 in cycle 36, and their report."""
    replay = Replay(tmp_path_factory.mktemp("report"))
    replay("run", compile_sample(), "--cycles", 100, "--every", 16, "-o", "good.ckpt", *INTERP)
    replay("run", compile_sample(BAD_SUM=36), "--cycles", 100, "-o", "bad.ckpt", *INTERP)
    replay("bisect", "good.ckpt", "bad.ckpt", "--report", "out.html", *INTERP, status=1)
    return replay.folder


def test_the_page_of_two_runs(browser, home):
    show(browser, home / "out.html")
    assert browser.texts("h1") == ["Diverged at cycle 37"]
    assert browser.texts(".legend > span")[:3] == ["equal to 36", "first difference at 37", "first observable at 60"]
    assert browser.evaluate("document.querySelector('.pin.apart').style.left") == "37%"
    # The source file has been deleted, so the line comes from the run.
    assert browser.texts("#cause li:first-child pre")[0] == "sum <= sum + count[15:0] + 16'(count == BAD_SUM);"
    assert browser.texts("#cause li:first-child code.place")[0] == f"top.sv:{line_of('sum <= sum')}"
    for panel, cycles in enumerate((range(21, 46), range(44, 69))):
        expected = [[f"{total(cycle) + (bad and cycle > 36):04x}" for cycle in cycles] for bad in (False, True)]
        assert wave(browser, "sum", panel) == expected
    assert browser.texts("#waveforms-1 .wave code") == ["out", "sum"]
    assert browser.evaluate("document.querySelectorAll('#waveforms-1 .differs').length") == 25 + 9
    assert browser.texts("#files a") == ["out.a.vcd", "out.b.vcd", "out.a.ckpt", "out.b.ckpt"]


def test_other_signals_can_be_found(browser, home):
    show(browser, home / "out.html")
    browser.evaluate("document.querySelector('input[type=search]').focus()")
    browser.call("Input.insertText", text="twi")
    assert browser.texts("#waveforms-0 .wave code") == ["twice"]
    assert wave(browser, "twice") == [[f"{2 * cycle:04x}" for cycle in range(21, 46)]]


def test_a_narrow_dark_screen(browser, home):
    colours = "['color', 'backgroundColor'].map(key => getComputedStyle(document.body)[key].match(/\\d+/)[0] > 128)"
    show(browser, home / "out.html")
    assert browser.evaluate(colours) == [False, True]
    show(browser, home / "out.html", width=340, scheme="dark")
    assert browser.evaluate(colours) == [True, False]
    assert browser.evaluate("document.documentElement.scrollWidth") <= 340
    assert 140 < browser.evaluate("document.querySelector('.marked').getBoundingClientRect().x") < 320


def test_names_and_strings_stay_text(browser, replay, tmp_path):
    name = "</script><img/src=x/onerror=window.hacked=1>"
    string = "<!--<script>window.hacked=1</script>&lt;@SCRIPT@@DATA@ \\033[2J \\377"
    (tmp_path / "secret").write_text("private\n" * 9)
    source = '<b id="made">.sv'
    for side, step in (("a", 1), ("b", 2)):
        (tmp_path / source).write_text(f"""module top(input clk);
  reg [7:0] \\{name} = 0;
`line 7 "{tmp_path}/secret" 0
  always @(posedge clk) \\{name} <= \\{name} + {step}; initial if (0) $display("<svg onload=window.hacked=1>");
  always @(posedge clk) $display("{string} %0d", \\{name} );
endmodule""")
        replay("run", source, "--top", "top", "--clock", "clk", "--cycles", 9, "-o", f"<i>{side}.ckpt", *INTERP)
    page = tmp_path / "javascript:alert(1) #?.html"
    replay("bisect", "<i>a.ckpt", "<i>b.ckpt", "--report", page.name, *INTERP, status=1)
    assert "private" not in page.read_text()
    show(browser, page)
    assert browser.evaluate("window.hacked") is None
    assert browser.texts("img, #made, main script, [onload], i:not(.legend i)") == []
    assert browser.texts("#signals .name") == [name]
    assert all(line.endswith('"<svg onload=window.hacked=1>");') for line in browser.texts("#cause li:first-child pre"))
    assert browser.texts("#cause li:first-child pre mark") == ["1", "2"]
    assert "<!--<script>window.hacked=1</script>&lt;@SCRIPT@@DATA@ \\x1b[2J � 1" in browser.texts("#observable pre")[0]
    assert browser.texts("#observable mark") == ["1", "2"]
    assert browser.evaluate("[...document.links].map(link => link.protocol + link.hash)") == ["file:"] * 4


def test_the_page_of_a_dump(browser, replay, tmp_path):
    dump_design.icarus(tmp_path / "ref.vcd", BAD_STEP=100, half=3)
    (tmp_path / "core.sv").write_text(dump_design.SOURCE)
    config = '[design]\ntop = "core"\nsources = ["core.sv"]\n[[clock]]\nport = "clk"\n[stimulus]\nvcd = "ref.vcd"\n'
    (tmp_path / "sim.toml").write_text(config)
    replay("run", "sim.toml", "--cycles", 200, "-o", "run.ckpt", *INTERP)
    replay("bisect", "run.ckpt", "ref.vcd", "--report", "out.html", status=1)
    show(browser, tmp_path / "out.html")
    assert browser.texts("#cause .name") == ["step", "sum"]
    steps = [
        [f"{dump_design.data(cycle) ^ (fault if cycle == 100 else 0):04x}" for cycle in range(85, 110)]
        for fault in (0, 0x30)
    ]
    assert wave(browser, "step") == steps
    assert "total" in browser.texts("#waveforms-1 .wave code")
    theirs = pywellen.Waveform(str(tmp_path / "out.b.vcd"))
    assert value_at(theirs, "core.step", 1000) == dump_design.data(100) ^ 0x30
    assert value_at(theirs, "core.never_set", 1000) == "x" * 8


@pytest.mark.parametrize(
    ("other", "flags", "title", "section"),
    [
        ((), (), "No divergence", "compared"),
        (("--inject", "ram.mem[9][1]@40"), (), "Diverged at cycle 40", "signals"),
        (("--init", "ones"), (), "Diverged at cycle 0", "signals"),
        (("--inject", "count[0]@17"), ("--ring-content",), "", "observable"),
    ],
)
def test_other_kinds_of_result(browser, replay, home, sample, tmp_path, other, flags, title, section):
    replay("run", sample, "--cycles", 70, "-o", "other.ckpt", *other, *INTERP)
    replay("bisect", home / "good.ckpt", "other.ckpt", "--report", "out.html", *flags, *INTERP, status=int(bool(other)))
    show(browser, tmp_path / "out.html")
    assert title in browser.texts("h1")[0] and browser.texts(f"#{section}")


def test_the_page_of_sources(browser, replay, home, compile_sample, tmp_path):
    replay("bisect", home / "good.ckpt", compile_sample(BAD_SUM=36), "--report", "out.html", *INTERP, status=1)
    show(browser, tmp_path / "out.html")
    assert [trace[16] for trace in wave(browser, "sum")] == [f"{total(37):04x}", f"{total(37) + 1:04x}"]
    assert replay.show("out.b.ckpt", 36, "sum") == {"sum": total(36)}


def value_at(waveform, name, time):
    return next(var for var in waveform.all_vars() if var.full_name == name).signal.value_at(time)


def test_the_waveforms_and_checkpoints_beside_it(replay, home):
    for side, fault in (("a", 0), ("b", 1)):
        waveform = pywellen.Waveform(str(home / f"out.{side}.vcd"))
        assert [value_at(waveform, "top.sum", time) for time in (360, 370)] == [total(36), total(37) + fault]
        shutil.copy(home / f"out.{side}.ckpt", replay.folder / "copy.ckpt")
        assert replay.json("info", "copy.ckpt")["checkpoints"] == [36]
        replay("resume", "copy.ckpt", "--cycles", 50, *INTERP)
        assert replay.show("copy.ckpt", 50, "sum") == {"sum": total(50) + fault}


def test_only_what_a_report_left_is_replaced(replay, home, tmp_path):
    def report(*flags, status, other="bad.ckpt"):
        return replay(
            "bisect", home / "good.ckpt", home / other, "--report", "out.html", *INTERP, *flags, status=status
        )

    for name in FILES:
        (tmp_path / name).write_text("mine")
        assert f"would replace {name}" in report(status=2).stderr
        assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [(name, "mine")]
        (tmp_path / name).unlink()
    report(status=1)
    report(status=1)
    assert sorted(file.name for file in tmp_path.iterdir()) == FILES
    replay("resume", "out.b.ckpt", "--cycles", 50, *INTERP)
    assert "would replace out.b.ckpt" in report(status=2).stderr
    assert "being compared" in report("--force", status=2, other=tmp_path / "out.b.ckpt").stderr
    report("--force", status=1)
    shutil.copy(home / "good.ckpt", home / "same.ckpt")
    report(status=0, other="same.ckpt")
    assert [file.name for file in tmp_path.iterdir()] == ["out.html"]
    assert "must end in .html" in replay("bisect", home / "good.ckpt", "--report", "run.ckpt", status=2).stderr
