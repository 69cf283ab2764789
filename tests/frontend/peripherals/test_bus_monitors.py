import json
import random

import pytest
from harness.player import by_name, player, write_config

HEADING = "cycle,bus,protocol,dir,addr,data,resp\n"
APB = {"psel": 1, "penable": 1, "pwrite": 1, "paddr": 12, "pwdata": 32, "prdata": 32, "pready": 1, "pslverr": 1}
WISHBONE = {"cyc": 1, "stb": 1, "we": 1, "adr": 12, "dat_w": 32, "dat_r": 32, "ack": 1, "err": 1, "rty": 1}


def noise(draw, widths, **fixed):
    """Whatever the protocol does not fix in a cycle is random."""
    return {name: draw.getrandbits(width) for name, width in widths.items()} | fixed


def line(cycle, protocol, write, address, data, response):
    return f"{cycle},bus,{protocol},{'write' if write else 'read'},{address:#05x},{data:#010x},{response}\n"


def log_of(replay, folder, kind, widths, rows, keys):
    config = write_config(folder, player(folder, widths, rows), f'[[{kind}]]\nname = "bus"\n{by_name(*keys)}')
    assert replay("run", config, "--cycles", len(rows), "--backend", "interp", "-o", "run.ckpt").stdout == ""
    return replay("log", "run.ckpt", "bus").stdout


@pytest.mark.parametrize("absent", [(), ("pready", "pslverr")])
def test_apb_transfers_with_waits_errors_and_none_between_them(replay, tmp_path, absent):
    draw = random.Random(1)
    rows, expected = [], HEADING
    for _ in range(200):
        rows += [noise(draw, APB, psel=0) for _ in range(draw.choice([0, 0, 2]))]
        held = noise(draw, {"pwrite": 1, "paddr": 12, "pwdata": 32}, psel=1)
        rows.append(noise(draw, APB, **held, penable=0))
        rows += [noise(draw, APB, **held, penable=1, pready=0) for _ in range(0 if absent else draw.randrange(3))]
        last = noise(draw, APB, **held, penable=1, pready=1)
        response = "error" if last["pslverr"] and not absent else "ok"
        data = last["pwdata" if last["pwrite"] else "prdata"]
        expected += line(len(rows), "apb", last["pwrite"], last["paddr"], data, response)
        rows.append(last)
    assert log_of(replay, tmp_path, "apb", APB, rows, APB.keys() - set(absent)) == expected

    first = json.loads(replay("log", "run.ckpt", "bus", "--json").stdout.splitlines()[0])
    assert ",".join(str(first[key]) for key in HEADING.strip().split(",")) == expected.splitlines()[1]


def responding(response):
    return {"ack": int(response == "ok"), "err": int(response == "error"), "rty": int(response == "retry")}


@pytest.mark.parametrize("absent", [(), ("ack", "err", "rty")])
def test_classic_wishbone_transfers(replay, tmp_path, absent):
    draw = random.Random(2)
    rows, expected = [], HEADING
    for _ in range(200):
        rows += [noise(draw, WISHBONE, **{draw.choice(["cyc", "stb"]): 0}) for _ in range(draw.choice([0, 0, 2]))]
        held = noise(draw, {"we": 1, "adr": 12, "dat_w": 32}, cyc=1, stb=1)
        rows += [noise(draw, WISHBONE, **held, **responding(None)) for _ in range(0 if absent else draw.randrange(3))]
        response = "ok" if absent else draw.choice(["ok", "ok", "error", "retry"])
        last = noise(draw, WISHBONE, **held, **responding(response))
        data = last["dat_w" if last["we"] else "dat_r"]
        expected += line(len(rows), "wishbone", last["we"], last["adr"], data, response)
        rows.append(last)
    assert log_of(replay, tmp_path, "wishbone", WISHBONE, rows, WISHBONE.keys() - set(absent)) == expected


def test_pipelined_wishbone_pairs_each_response_with_its_request(replay, tmp_path):
    draw = random.Random(3)
    widths = WISHBONE | {"stall": 1}
    rows, expected, outstanding = [], HEADING, []
    for cycle in range(3000):
        row = noise(draw, widths, cyc=int(draw.random() > 0.02), **responding(None))
        if not row["cyc"]:
            outstanding.clear()
        elif row["stb"] and not row["stall"]:
            outstanding.append(row)
        if outstanding and draw.random() < 0.25:
            request, response = outstanding.pop(0), draw.choice(["ok", "error"])
            row |= responding(response)
            data = request["dat_w"] if request["we"] else row["dat_r"]
            expected += line(cycle, "wishbone", request["we"], request["adr"], data, response)
        rows.append(row)
    assert log_of(replay, tmp_path, "wishbone", widths, rows, widths) == expected
