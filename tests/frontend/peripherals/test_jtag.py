import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness.player import by_name, write_config
from harness.program import run

IDCODE = 0x1BADC0D3
IDCODE_BITS = f"{IDCODE:032b}"[::-1]


def tap_config(folder, source):
    table = f'[[jtag]]\nname = "jtag"\nstop_on_quit = true\n{source}\n' + by_name("tck", "tms", "tdi", "tdo", "trst_n")
    return write_config(folder, Path(__file__).with_name("tap.sv").read_text(), table)


def clocks(*tms_values):
    return "".join(f"{2 * tms}{4 + 2 * tms}" for tms in tms_values)


def test_commands_from_a_file_reset_the_tap_and_read_its_idcode(replay, tmp_path):
    lost, reset, to_shift = clocks(0, 1, 1, 0, 0), "tr", clocks(0, 1, 0, 0)
    (tmp_path / "scan.txt").write_text(f"\ufeffB{lost}\r\n{reset} {to_shift}\r\n{'0R4' * 32}bQ0R", newline="")
    replay("run", tap_config(tmp_path, 'input = "scan.txt"'), "--cycles", 9999, "--backend", "interp", "-o", "run.ckpt")
    assert replay("log", "run.ckpt", "jtag").stdout == IDCODE_BITS


def test_a_file_of_other_text_is_refused(replay, tmp_path):
    (tmp_path / "scan.txt").write_text("04\nSIR 4 TDI (1);\n")
    error = replay("compile", tap_config(tmp_path, 'input = "scan.txt"'), "-o", "x.design", status=2).stderr
    assert "scan.txt:2: the byte 0x53 is not a JTAG command" in error


@pytest.mark.skipif(shutil.which("openocd") is None, reason="OpenOCD is not installed")
def test_openocd_reads_the_idcode_and_the_recording_replays_without_it(replay, tmp_path):
    command = ["replay", "run", tap_config(tmp_path, "port = 0"), "--cycles", str(10**12), "--backend", "cpu"]
    with subprocess.Popen([*command, "-o", "run.ckpt"], cwd=tmp_path, stderr=subprocess.PIPE, text=True) as server:
        try:
            port = next(found[1] for line in server.stderr if (found := re.search(r"on 127\.0\.0\.1:(\d+)", line)))
            script = f"""adapter driver remote_bitbang; remote_bitbang host 127.0.0.1; remote_bitbang port {port}
                gdb_port disabled; tcl_port disabled; telnet_port disabled
                jtag newtap chip tap -irlen 4; init
                irscan chip.tap 15; echo "bypass [drscan chip.tap 8 0x35]"
                irscan chip.tap 1; echo "idcode [drscan chip.tap 32 0]"
                shutdown"""
            report = run("openocd", "-c", script, timeout=120).stderr
            assert server.wait(timeout=120) == 0
        finally:
            server.kill()
    assert f"tap/device found: {IDCODE:#x}" in report
    assert "bypass 6a" in report
    assert f"idcode {IDCODE:x}" in report

    replay("verify", "run.ckpt", "--backend", "cpu")
    assert replay("log", "run.ckpt", "jtag").stdout.endswith(IDCODE_BITS)
