import json
from itertools import pairwise
from pathlib import Path

import pytest
from harness import firmware, icarus, serial
from harness.program import Replay
from harness.rtl import EXAMPLES, PICORV32, Sources

FOLDER = EXAMPLES / "flash_boot"
PRINTED = "Booted\n> echo\n"
RINGS = ("console", "debug", "apb", "wishbone", "leds", "flash")
CYCLES = 100_000  # The script stops the run long before.


def logs(replay, run_file):
    return {ring: replay("log", run_file, ring, "--json").stdout for ring in RINGS}


def entries(board, ring):
    return [json.loads(line) for line in board("log", "straight.ckpt", ring, "--json").stdout.splitlines()]


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    """`replay` in a folder that has board.design and its run, straight.ckpt."""
    replay = Replay(tmp_path_factory.mktemp("board"), {"PICORV32_RTL": str(PICORV32)}, timeout=300)
    replay("compile", FOLDER / "sim.toml", "-o", "board.design")
    assert (
        replay("run", "board.design", "--cycles", CYCLES, "--backend", "cpu", "-o", "straight.ckpt").stdout == PRINTED
    )
    return replay


@pytest.fixture(scope="module")
def image():
    return firmware.build_image(FOLDER / "flash.ld", EXAMPLES / "picorv32/start.S", FOLDER / "firmware.c")


def test_the_hex_file_is_built_from_the_source(image):
    assert firmware.as_hex(image) == (FOLDER / "firmware.hex").read_text()


def test_the_logs_agree_with_icarus(board, image, tmp_path):
    cycles = board.json("info", "straight.ckpt")["cycle"]
    console = [(entry["cycle"], entry["byte"]) for entry in entries(board, "console")]
    # The reply starts on the first bit boundary after the prompt.
    rx = [1] * (console[PRINTED.index(" ")][0] // 16 * 16 + 17)
    rx += [level for byte in b"echo\n" for level in serial.frame(byte, 16) + [1] * 160] + [1] * cycles
    (tmp_path / "rx.mem").write_text("\n".join(map(str, rx[: cycles + 1])) + "\n")
    (tmp_path / "firmware.hex").write_text("@100000\n" + (image + b"\xff" * 16).hex("\n") + "\n")
    files = [PICORV32 / f"picosoc/{name}.v" for name in ("picosoc", "spimemio", "simpleuart", "spiflash")]
    files += [PICORV32 / "picorv32.v", FOLDER / "board.sv", Path(__file__).with_name("flash_boot_bench.sv")]
    printed = icarus.simulate(
        Sources("bench", files, defines=[f"CYCLES={cycles}"]), [icarus.Clock("clk")], cycles, tmp_path
    )
    lines = [line.split() for line in printed.splitlines()]

    for bus in ("apb", "wishbone"):
        transfers = [line[1] for line in lines if line[0] == bus]
        assert board("log", "straight.ckpt", bus).stdout.splitlines()[1:] == transfers
        assert {word for line in transfers for word in line.split(",")} >= {"read", "write", "ok", "error"}
    _, tx, debug_tx, leds = zip(*(map(int, line[1:]) for line in lines if line[0] == "pins"), strict=True)
    assert console == serial.decode(tx, 16)
    assert [(entry["cycle"], entry["byte"]) for entry in entries(board, "debug")] == serial.decode(debug_tx, 25)
    assert board("log", "straight.ckpt", "debug").stdout == "up\n"
    changes = [(cycle, now) for cycle, (before, now) in enumerate(pairwise(leds), 1) if now != before]
    assert [(entry["cycle"], int(entry["fields"]["value"], 16)) for entry in entries(board, "leds")] == changes


@pytest.mark.parametrize("batch", [1, 37, 65_536])
def test_the_logs_depend_on_neither_backend_nor_batch_size(board, backend, batch):
    run_file = f"{backend}-{batch}.ckpt"
    options = ("--cycles", CYCLES, "--backend", backend, "--batch", batch, "-o", run_file)
    assert board("run", "board.design", *options).stdout == PRINTED
    assert logs(board, run_file) == logs(board, "straight.ckpt")
    assert board.digests(run_file) == board.digests("straight.ckpt")


def test_a_run_resumes_within_a_flash_address_an_apb_wait_and_a_uart_byte(board, backend):
    def at(cycle, *names):
        return list(board.show("straight.ckpt", cycle, *names).values())

    in_address = 100
    in_apb_wait = entries(board, "apb")[2]["cycle"] - 3
    in_both_bytes = entries(board, "console")[PRINTED.index("e", 7)]["cycle"] - 16
    assert at(in_address, "$flash.phase") == [1]
    assert at(in_address, "$flash.count") != [0]
    assert at(in_apb_wait, "penable") + at(in_apb_wait, "pready") == [1, 0]
    assert 0 not in at(in_both_bytes, "$console.timer", "$console.rx.bits_left")

    run_file = f"resumed-{backend}.ckpt"
    printed = board("run", "board.design", "--cycles", in_address, "--backend", "cpu", "-o", run_file).stdout
    for stop, engine in [(in_apb_wait, backend), (in_both_bytes, "cpu"), (CYCLES, backend)]:
        printed += board("resume", run_file, "--cycles", stop, "--backend", engine).stdout
    assert printed == PRINTED
    assert logs(board, run_file) == logs(board, "straight.ckpt")
    assert board.digests(run_file) == board.digests("straight.ckpt")
