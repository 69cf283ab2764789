import json
import random

import pytest
from harness import serial
from harness.player import player, write_config

LOOPBACK = "module top(input clk, input rx, output tx); assign tx = rx; endmodule"


def uart(cycles_per_bit, rest=""):
    return f'[[uart]]\nname = "console"\ncycles_per_bit = {cycles_per_bit}\n{rest}\n'


def entries(replay, ring="console"):
    return [json.loads(line) for line in replay("log", "run.ckpt", ring, "--json").stdout.splitlines()]


def record(replay, config, cycles, *options, **keywords):
    return replay("run", config, "--cycles", cycles, "--backend", "interp", "-o", "run.ckpt", *options, **keywords)


def listen_to(folder, levels, cycles_per_bit, rest=""):
    rows = [{"line": level} for level in levels]
    return write_config(folder, player(folder, {"line": 1}, rows), uart(cycles_per_bit, f'tx = "line"\n{rest}'))


@pytest.mark.parametrize("cycles_per_bit", [1, 2, 7])
def test_every_byte_is_received_in_the_middle_of_its_stop_bit(replay, tmp_path, cycles_per_bit):
    draw = random.Random(cycles_per_bit)
    levels, expected = [1], []
    for byte in range(256):
        expected.append((len(levels) + 9 * cycles_per_bit + cycles_per_bit // 2, byte))
        levels += serial.frame(byte, cycles_per_bit) + [1] * draw.choice([0, 0, 1, 5])
    result = record(replay, listen_to(tmp_path, levels, cycles_per_bit), len(levels))
    assert result.stdout.encode(errors="surrogateescape") == bytes(range(256))
    assert [(entry["cycle"], entry["byte"]) for entry in entries(replay)] == expected


def test_framing_errors_are_logged_and_a_low_start_or_a_glitch_is_no_frame(replay, tmp_path):
    levels = [0] * 200 + [1] * 9 + [0, 0] + [1] * 9 + serial.frame(ord("a"), 8, stop=0) + [0] * 200 + [1]
    levels += serial.frame(ord("b"), 8)
    result = record(replay, listen_to(tmp_path, levels, 8), len(levels) + 100)
    assert result.stdout == "ab"
    assert "console: framing error in byte 0x61 at cycle 296" in result.stderr
    assert [entry["framing_error"] for entry in entries(replay)] == [True, False]


def test_a_file_is_sent_at_the_baud_rate(replay, tmp_path):
    data = b"\x00\xff\r\nU"
    (tmp_path / "in.bin").write_bytes(data)
    design = 'module top(input clk, input rx); always @(posedge clk) $write("%b", rx); endmodule'
    table = '[[uart]]\nname = "u"\nrx = "rx"\nbaud = 25_000_000\ninput = "in.bin"\nstart_cycle = 20\nidle_bits = 2\n'
    expected = [1] * 21 + [level for byte in data for level in serial.frame(byte, 4) + [1] * 8] + [1] * 50
    assert record(replay, write_config(tmp_path, design, table), len(expected)).stdout == "".join(map(str, expected))


def test_a_script_finds_text_that_begins_inside_a_failed_match(replay, tmp_path):
    steps = '{send = "aabaabaa"}, {send = "c"}, {wait = "aabaac"}, {send = "1 xx"}, {wait = "x"}, {send = "y2 more"}'
    table = uart(3, f'tx = "tx"\nrx = "rx"\nscript = [{steps}, {{stop = "xy2"}}]')
    assert record(replay, write_config(tmp_path, LOOPBACK, table), 5000).stdout == "aabaabaac1 xxy2"
    assert replay.json("info", "run.ckpt")["cycle"] == entries(replay)[-1]["cycle"] + 1


def test_a_script_sends_nothing_until_its_text_has_come(replay, tmp_path):
    table = uart(3, 'tx = "tx"\nrx = "rx"\nscript = [{send = "logan: "}, {wait = "login: "}, {send = "root"}]')
    assert record(replay, write_config(tmp_path, LOOPBACK, table), 1000).stdout == "logan: "


def test_typed_input_follows_the_script_and_replays_without_the_terminal(replay, tmp_path):
    table = uart(2, 'tx = "tx"\nrx = "rx"\nlive = true\nscript = [{send = "> "}, {wait = "> "}]')
    assert record(replay, write_config(tmp_path, LOOPBACK, table), 1000, stdin=b"typed\n").stdout == "> typed\n"
    replay("verify", "run.ckpt", "--backend", "cpu")


def test_a_batch_with_more_entries_than_the_rings_hold_loses_none(replay, tmp_path, backend):
    """A GPIO log and a UART, on a design that gives the first an entry in every cycle."""
    design = """module top(input clk, output reg [23:0] count = 1, output tx);
        reg [3:0] bit_number = 9;
        reg [7:0] data = 0;
        wire [9:0] bits = {1'b1, data, 1'b0};
        assign tx = bits[bit_number];
        always @(posedge clk) begin
            count <= count + 1;
            bit_number <= bit_number == 9 ? 0 : bit_number + 1;
            if (bit_number == 9) data <= data + 1;
        end
    endmodule"""
    cycles = 2**10 + 1 if backend == "interp" else 2**18 + 1  # The interpreter's rings have no limit.
    config = write_config(tmp_path, design, uart(1, 'tx = "tx"') + '[[gpio]]\nname = "count"\nwatch = "count"\n')
    options = ("--cycles", cycles, "--batch", 2**20, "--every", 2**20, "--backend", backend, "-o", "run.ckpt")
    printed = replay("run", config, *options).stdout.encode(errors="surrogateescape")
    assert printed == bytes((n + 1) % 256 for n in range(cycles // 10))
    lines = replay("log", "run.ckpt", "count").stdout.splitlines()[1:]
    assert [line[:-18] for line in lines] == [f"{cycle},{cycle + 1:#08x}" for cycle in range(cycles)]
