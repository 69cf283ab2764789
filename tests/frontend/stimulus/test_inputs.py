from itertools import combinations

from harness.player import write_config


def printing(ports, *shown):
    return f"""module top(input clk, {ports});
        always @(posedge clk) $display("{"%h " * len(shown)}", {", ".join(shown)});
    endmodule"""


def values(replay, config, cycles, *options):
    printed = replay("run", config, "--cycles", cycles, "--backend", "interp", *options).stdout
    return [[int(word, 16) for word in line.split()] for line in printed.splitlines()]


def test_resets_and_constants(replay, tmp_path):
    ports = "input r, r_n, on, input [99:0] wide, input [7:0] minus, text, input [1:8] parts"
    tables = f"""
        [[reset]]
        port = "r"
        active = "high"
        cycles = 1
        [[reset]]
        port = "r_n"
        active = "low"
        cycles = 2
        [inputs]
        on = true
        wide = "{2**99 + 5}"
        minus = -128
        text = "8'b1010_0101"
        "parts[1:3]" = "0x5"
        "parts[8]" = 1
    """
    config = write_config(tmp_path, printing(ports, "r", "r_n", "on", "wide", "minus", "text", "parts"), tables)
    constants = [1, 2**99 + 5, 0x80, 0xA5, 0xA1]
    assert values(replay, config, 3) == [[1, 0, *constants], [0, 0, *constants], [0, 1, *constants]]


def test_inputs_that_nothing_drives_are_zero_and_named_once(replay, tmp_path):
    config = write_config(
        tmp_path, printing("input [3:0] first, input [1:4] second", "first", "second"), '[inputs]\n"second[2]" = 1'
    )
    result = replay("run", config, "--cycles", 1, "--init", "ones", "--backend", "interp")
    assert result.stdout == "0 4 \n"
    assert result.stderr.count("stay at 0: first, second[3:4], second[1]") == 1


def test_random_inputs_depend_on_seed_instance_and_name_alone(replay, tmp_path):
    shown = ("number", "once", "each")
    tables = '[inputs]\nnumber = "instance"\nonce = "random-once"\neach = "random"\n'
    config = write_config(tmp_path, printing("input [63:0] number, once, each", *shown), tables)
    rows = values(replay, config, 4, "--instances", 3)
    assert [row[0] for row in rows] == [0, 1, 2] * 4
    assert [row[1] for row in rows] == [row[1] for row in rows[:3]] * 4
    reseeded = values(replay, config, 4, "--instances", 3, "--seed", 2**32)
    assert len({value for row in rows + reseeded for value in row[1:]}) == 2 * (3 + 12)

    config = write_config(
        tmp_path, printing("input [63:0] added, number, once, each", *shown), tables + 'added = "random"'
    )
    assert values(replay, config, 4) == rows[::3]


def test_random_bits_are_unbiased_and_independent(replay, tmp_path):
    cycles = 2048
    config = write_config(tmp_path, printing("input [39:0] a, b", "a", "b"), '[inputs]\na = "random"\nb = "random"\n')
    rows = values(replay, config, cycles + 1, "--instances", 2)
    streams = [0]  # A bit against constant zero shows its bias.
    for samples in (rows[0:-2:2], rows[1:-2:2], rows[2::2]):  # Instance 0, instance 1, and instance 0 a cycle later.
        streams += [int("".join(column), 2) for column in zip(*(f"{a:040b}{b:040b}" for a, b in samples), strict=True)]
    deviation = cycles**0.5 / 2
    assert max(abs((x ^ y).bit_count() - cycles / 2) for x, y in combinations(streams, 2)) < 5.5 * deviation
