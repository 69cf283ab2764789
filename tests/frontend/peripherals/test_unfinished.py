"""A script, a file or a schedule that a run does not get through is reported."""

from xml.etree import ElementTree

import pytest
from harness.player import by_name, write_config

INTERP = ("--backend", "interp")
ECHO = """module top(input clk, input rx, input [1:0] id, output tx, input tck, tms, tdi, output tdo, input [3:0] pins);
    assign tx = rx || id[0];
    assign tdo = tdi;
endmodule"""
UART = '[[uart]]\nname = "console"\ncycles_per_bit = 2\n' + by_name("tx", "rx")
SCRIPT = 'script = [{send = "a\\n"}, {wait = "a\\n"}, {send = "b"}, {stop = "b"}]\n'


def test_each_waiting_instance_is_counted_and_can_fail_the_run(replay, tmp_path, backend):
    config = write_config(tmp_path, ECHO, '[inputs]\nid = "instance"\n' + UART + SCRIPT)
    warnings = replay("run", config, "--cycles", 500, "--instances", 5, "--backend", backend, "-o", "run.ckpt").stderr
    line = r"""the script of 'console' is unfinished: it still waits for "a\n" (2 instances, first in instance 1)"""
    assert f"warning: {line}\n" in warnings
    assert warnings.count("unfinished") == 1
    assert (
        f"error: {line}" in replay("resume", "run.ckpt", "--cycles", 600, "--require-scripts", *INTERP, status=1).stderr
    )


def test_a_script_that_has_ended_passes(replay, tmp_path):
    config = write_config(tmp_path, ECHO, UART + SCRIPT)
    assert "unfinished" not in replay("run", config, "--cycles", 500, "--require-scripts", *INTERP).stderr


def test_a_design_that_finishes_early_leaves_its_script_unfinished(replay, tmp_path):
    config = write_config(
        tmp_path, ECHO.replace("endmodule", "always @(posedge clk) $finish; endmodule"), UART + SCRIPT
    )
    assert "still waits" in replay("run", config, "--require-scripts", "--junit", "a.xml", *INTERP, status=1).stderr
    assert "still waits" in ElementTree.parse(tmp_path / "a.xml").findtext(".//testcase[@name='scripts']/failure")


@pytest.mark.parametrize(
    ("table", "done"),
    [
        (UART.replace("console", "p") + 'input = "in.txt"\nstart_cycle = 0', "1 of its 6"),
        ('[[jtag]]\nname = "p"\ninput = "in.txt"\n' + by_name("tck", "tms", "tdi", "tdo"), "3 of its 6"),
        (
            '[[gpio]]\nname = "p"\ndrive = "pins"\nchanges = [{cycle = 9, value = 1}, {cycle = 10, value = 2}]',
            "1 of its 2",
        ),
    ],
    ids=["uart", "jtag", "gpio"],
)
def test_files_and_schedules(replay, tmp_path, table, done):
    (tmp_path / "in.txt").write_text("040404")
    first = replay("run", write_config(tmp_path, ECHO, table), "--cycles", 10, "-o", "run.ckpt", *INTERP)
    assert f"the input of 'p' is unfinished: it has got through {done}" in first.stderr
    assert "unfinished" not in replay("resume", "run.ckpt", "--cycles", 200, "--require-scripts", *INTERP).stderr


def test_an_empty_input_file_gives_a_warning(replay, tmp_path):
    (tmp_path / "in.txt").touch()
    config = write_config(tmp_path, ECHO, UART + 'input = "in.txt"')
    assert "in.txt is empty" in replay("compile", config, "-o", "top.design").stderr
