"""cocotb tests for clocked.sv, which print what they see."""

import cocotb
from cocotb.triggers import ClockCycles, NextTimeStep, ReadOnly, RisingEdge, Timer
from observing import see


@cocotb.test()
async def own_clock(dut):
    for _ in range(3):
        await RisingEdge(dut.clk)
        see("at the edge", dut.count)
        await ReadOnly()
        see("settled", dut.count)
        await NextTimeStep()
        see("next")
    await Timer(1, "ms")
    dut.ram[4_000_000].value, dut.address.value = 0xCAFE, 4_000_000
    await ClockCycles(dut.clk, 2)
    see("far apart", dut.count, dut.data, dut.ram[71_000], dut.ram[4_000_000])


@cocotb.test(expect_error=cocotb.regression.SimFailure)
async def the_design_ends(dut):
    dut.stops.value = 1
    try:
        await Timer(1, "us")
    finally:
        see("ended")
