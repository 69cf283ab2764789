"""A cocotb test, which runs on any simulator."""

import os
import random
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge


@cocotb.test()
async def adds_up_the_products(dut: Any) -> None:
    dut.rst_n.value = dut.valid.value = 0
    Clock(dut.clk, 10, "ns").start()
    await ClockCycles(dut.clk, 2)
    dut.rst_n.value = dut.valid.value = 1

    numbers = random.Random(53)
    acc = product = 0
    for _ in range(int(os.environ.get("PRODUCTS", "4000"))):
        a, b = numbers.getrandbits(16), numbers.getrandbits(16)
        dut.a.value, dut.b.value = a, b
        await RisingEdge(dut.clk)
        assert dut.acc.value == acc
        acc, product = (acc + product) % 2**32, a * b
