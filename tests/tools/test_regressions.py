"""Runs with no stop, timeouts, JUnit reports and a log for each instance."""

import re
import shlex
import signal
import time
from xml.etree import ElementTree

import pytest
from designs.sweep import SOURCE, last_cycle, lines_of

INTERP = ("--backend", "interp")
HDL = ("top.sv", "--top", "top", "--clock", "clk")


def write_counter(folder, stop, every):
    """Returns all that the design prints."""
    (folder / "top.sv").write_text(f"""module top(input clk);
        int count = 0;
        initial $display("start");
        final $display("end");
        always @(posedge clk) begin
          count <= count + 1;
          if (count % {every} == 0) $display("%0d", count);
          if (count == {stop}) $finish;
        end
    endmodule""")
    return "".join(f"{line}\n" for line in ("start", *range(0, stop + 1, every), "end"))


def cases_of(report):
    suite = ElementTree.parse(report).find("testsuite")
    cases = suite.findall("testcase")
    assert int(suite.get("tests")) == len(cases)
    for total, element in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        assert int(suite.get(total)) == len(suite.findall(f"testcase/{element}"))
    return cases


def test_a_run_with_no_stop_goes_on_to_its_end_and_prints_the_same_in_pieces(replay, tmp_path):
    expected = write_counter(tmp_path, 300, 7)
    assert replay("run", *HDL).stdout == expected
    assert replay("run", *HDL, "-o", "straight.ckpt").stdout == expected

    printed = replay("run", *HDL, "--cycles", 0, "-o", "run.ckpt").stdout
    for stop in (1, 1, 299, 300):
        printed += replay("resume", "run.ckpt", "--cycles", stop).stdout
        assert replay.json("info", "run.ckpt")["running"] == 1
    printed += replay("resume", "run.ckpt").stdout
    assert printed == expected
    assert replay("resume", "run.ckpt").stdout == ""
    assert replay.json("info", "run.ckpt")["running"] == 0
    assert replay.digests("run.ckpt") == replay.digests("straight.ckpt")
    assert replay.digests("run.ckpt")[0] == 301


def test_a_long_run_with_no_stop_changes_to_compiled_code(replay, tmp_path):
    expected = write_counter(tmp_path, 50_000_000, 9_999_991)
    assert replay("run", *HDL, "-o", "run.ckpt").stdout == expected
    assert replay.json("info", "run.ckpt")["stretches"][-1]["backend"] == "cpu"


def test_the_hint_after_ctrl_c_completes_the_output_and_the_report(replay, start, tmp_path):
    expected = write_counter(tmp_path, 3_000_000, 1000)
    process = start("run", *HDL, "-o", "run.ckpt", "--junit", "a.xml", *INTERP)
    printed = process.stdout.readline()
    process.send_signal(signal.SIGINT)
    printed += process.stdout.read()
    assert process.wait() == 2
    assert cases_of(tmp_path / "a.xml")[0].find("error") is not None
    hint = process.stderr.read().decode().partition("to go on: replay ")[2]
    assert hint == "resume run.ckpt --junit a.xml\n"
    assert printed.decode() + replay(*hint.split()).stdout == expected
    [case] = cases_of(tmp_path / "a.xml")
    assert [child.tag for child in case] == ["properties", "system-out"]
    assert case.findtext("system-out") == expected


def test_logs_are_right_after_a_kill(replay, start, tmp_path):
    expected = write_counter(tmp_path, 3_000_000, 1000)
    log = tmp_path / "logs/instance-1.log"
    (tmp_path / "a.xml").write_text("<testsuites/>")
    flags = ("--instances", 2, "--every", 20_000, "--logs", "logs", "--junit", "a.xml", "--force")
    process = start("run", *HDL, "-o", "run.ckpt", *flags, *INTERP)
    while not log.exists() or "\n45000\n" not in log.read_text():
        assert process.poll() is None
        time.sleep(0.02)
    process.kill()
    process.wait()
    assert not (tmp_path / "a.xml").exists()
    assert replay("resume", "run.ckpt", "--logs", "logs").stdout == ""
    assert [(tmp_path / f"logs/instance-{i}.log").read_text() for i in (0, 1)] == [expected, expected]


def test_a_timeout_fails_the_unfinished_and_the_run_goes_on(replay, sweep, tmp_path):
    flags = ("--instances", 8, *INTERP)
    first = replay("run", sweep, *flags, "--timeout", "1us", "-o", "run.ckpt", "--junit", "out/a.xml", status=1)
    assert "instances 8: 0 running, 2 finished, 6 failed" in first.stderr
    assert "failed at cycle 100 in instance 0: timeout after 1us (the first of 4 instances)" in first.stderr
    cases = cases_of(tmp_path / "out/a.xml")
    kinds = [getattr(case.find("failure"), "attrib", {}).get("type") for case in cases]
    assert kinds == ["timeout", "timeout", None, "failed"] * 2
    assert [case.get("name") for case in cases] == [f"instance-{i}" for i in range(8)]
    for command in re.search(r"timeout after.*\n  to reproduce: (.*)", first.stderr)[1].split(" && "):
        alone = replay(*shlex.split(command)[1:], status=None)
    assert (alone.returncode, "timeout after 1us" in alone.stderr) == (1, True)

    stops = ("--cycles", 200, "--timeout", 201)
    replay("resume", "run.ckpt", *stops, "--junit", "out/a.xml", "--logs", "logs", *INTERP, status=1)
    straight = replay("run", sweep, *flags, "--cycles", 200, status=1).stdout
    for instance, case in enumerate(cases_of(tmp_path / "out/a.xml")):
        assert case.findtext("system-out") == (tmp_path / f"logs/instance-{instance}.log").read_text()
        assert case.findtext("system-out").splitlines() == lines_of(straight, instance)
        cycle = int(case.find("properties/property[@name='cycle']").get("value"))
        assert cycle == (last_cycle(instance) or 200)
        assert (case.find("skipped") is not None) == (last_cycle(instance) is None)
        assert (case.find("failure") is not None) == (instance % 2 == 1)
        if statement := (None, "assert", "$finish", "$fatal")[instance % 4]:
            assert case.get("file").endswith("top.sv")
            assert statement in SOURCE.splitlines()[int(case.get("line")) - 1]


@pytest.mark.parametrize(("timeout", "status"), [(30, 1), (31, 0)])
def test_an_instance_may_finish_in_the_last_cycle_before_its_timeout(replay, sweep, timeout, status):
    replay("run", sweep, "--instance", 2, "--timeout", timeout, *INTERP, status=status)


def test_any_bytes_stay_text_in_a_report(replay, tmp_path):
    text = '<a b="c">&amp;]]>\r\n\té€𝄞'
    junk = b"\x01\x1b\x7f\xff\xc0\x80\xed\xa0\x80\xef\xbf\xbf\xf4\x90\x80\x80\xe2\x82"
    data = text.encode() + junk
    (tmp_path / "a&b.sv").write_text(f"""module top(input clk);
        int count = 0;
        wire [{8 * len(data) - 1}:0] data = {8 * len(data)}'h{data[::-1].hex()};
        always @(posedge clk) begin
          count <= count + 1;
          if (count == {len(data)}) $finish; else $write("%c", data[8 * count +: 8]);
        end
    endmodule""")
    replay("run", "a&b.sv", *HDL[1:], "--junit", "a.xml", "--logs", "logs", "--batch", 1, *INTERP)
    [case] = cases_of(tmp_path / "a.xml")
    assert case.get("file").endswith("a&b.sv")
    assert case.findtext("system-out") == text + "".join(f"\\x{byte:02x}" for byte in junk)
    assert (tmp_path / "logs/instance-0.log").read_bytes() == data


def test_a_report_keeps_the_end_of_long_output(replay, tmp_path):
    expected = write_counter(tmp_path, 200_000, 1)
    replay("run", *HDL, "--junit", "a.xml", "--logs", "logs", "--batch", 10_000)
    kept = f"[the first {len(expected) - 2**20} bytes are left out]\n{expected[-(2**20) :]}"
    assert cases_of(tmp_path / "a.xml")[0].findtext("system-out") == kept


def test_other_files_are_not_replaced(replay, sample, tmp_path):
    run = ("run", sample, "--cycles", 1, *INTERP)
    theirs = {"instance-0.log": "theirs", "theirs.xml": "<testsuites/>", "top.sv": "module top; endmodule"}
    for name, text in theirs.items():
        (tmp_path / name).write_text(text)
    assert "--force" in replay(*run, "--logs", ".", status=2).stderr
    assert "--force" in replay(*run, "--junit", "theirs.xml", status=2).stderr
    assert "not a JUnit report" in replay(*run, "--junit", "top.sv", "--force", status=2).stderr
    assert {name: (tmp_path / name).read_text() for name in theirs} == theirs
    replay(*run, "--logs", ".", "--force")
    assert (tmp_path / "instance-0.log").read_text() == "tick 0\n"
