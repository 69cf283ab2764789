"""cocotb tests for types.sv."""

import random

import cocotb
from cocotb.handle import Immediate
from cocotb.triggers import Timer, ValueChange


@cocotb.test()
async def strings(dut):
    assert dut.unused.value == b"kept"
    dut.text.value = b"x" * 5000
    await Timer(1)
    assert (dut.length.value, dut.text.value) == (5000, b"x" * 5000)
    dut.text.value = Immediate(b"four")
    assert dut.text.value == b"four"
    await Timer(1)
    dut.record.note.value = b"teen"
    await ValueChange(dut.joined)
    assert dut.joined.value == b"fourteen"


@cocotb.test()
async def aggregates(dut):
    dut.level.value = 1.75
    dut.grid.value = [[1, 2, 3], [4, 5, 6]]
    dut.bytes[2].value = 30
    dut.record.tag.value, dut.record.items[1].value = 9, 1000
    await Timer(1)
    assert (dut.doubled.value, dut.corner.value, dut.total.value) == (3.5, 36, 1009)
    assert (dut.grid[0][3].value, dut.bytes.value, dut.record.items.value) == (1, 30 << 16, [0, 1000])
    assert dut.TABLE.value == [5, 6, 7]
    assert sorted(dut.record._keys()) == ["items", "note", "tag"]


@cocotb.test()
async def names_at_random(dut):
    draw = random.Random(1)
    pieces = ("grid", "record", "items", "bytes", "TABLE", ".", "::", "[", "]", "[1]", "[-1]", "9" * 30, "\\", " ")
    names = {"".join(draw.choices(pieces, k=draw.randint(1, 5))) for _ in range(20_000)}
    found = {name for name in names if dut._handle.get_handle_by_name(name) is not None}
    assert {"grid[1][1]", "record.items", "bytes[1]", "\\grid "} <= found
    assert not any("[-1]" in name or "9" in name for name in found)
