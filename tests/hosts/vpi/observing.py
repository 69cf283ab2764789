"""cocotb tests for design.sv. They print what they see, which must be the same on every simulator."""

import os
import random

import cocotb
from cocotb.clock import Clock
from cocotb.handle import Force, Immediate, Release
from cocotb.simtime import get_sim_time
from cocotb.triggers import (
    ClockCycles,
    FallingEdge,
    First,
    NextTimeStep,
    ReadOnly,
    ReadWrite,
    RisingEdge,
    SimTimeoutError,
    Timer,
    ValueChange,
    with_timeout,
)


def see(what, *signals):
    print("seen:", what, get_sim_time(), *(f"{each._name}={each.value}" for each in signals), flush=True)


async def start(dut):
    for signal in (dut.enable, dut.drive, dut.a, dut.b, dut.wide, dut.address, dut.rst_n):
        signal.value = 0
    Clock(dut.clk, 10, "ns").start(start_high=False)
    await ClockCycles(dut.clk, 4)
    dut.rst_n.value = dut.enable.value = 1


@cocotb.test()
async def first_write(dut):
    dut.clk.value = dut.a.value = dut.b.value = 0
    await First(FallingEdge(dut.clk), Timer(1, "ns"))
    see("from nothing to 0 is a fall", dut.clk)


@cocotb.test()
async def edges(dut):
    await start(dut)
    for step in range(6):
        await RisingEdge(dut.clk)
        see("at the edge", dut.clk, dut.count, dut.sum, dut.piped, dut.half)
        dut.a.value, dut.b.value, dut.wide.value = 40 * step, 0xEE, 3**60 + step
        see("written", dut.a)
        await ReadOnly()
        see("settled", dut.a, dut.count, dut.sum, dut.wide_q, dut.late, dut.slow)
        await NextTimeStep()
        await Timer(1, "ns")
        see("after the delay", dut.late)
    dut.a.value = 0xEE
    for trigger in (RisingEdge(dut.odd), FallingEdge(dut.odd), ValueChange(dut.count), RisingEdge(dut.half)):
        await trigger
        see(type(trigger).__name__, trigger.signal, dut.slow)
        await FallingEdge(dut.clk)
    await FallingEdge(dut.clk)
    dut.rst_n.value = 0
    await ValueChange(dut.count)
    see("reset", dut.count)


@cocotb.test()
async def changes_of_one_edge(dut):
    await start(dut)
    await FallingEdge(dut.clk)
    heard = []
    for _ in range(8):
        trigger = await First(ValueChange(dut.count), ValueChange(dut.half))
        heard.append((get_sim_time(), trigger.signal._name))
    print("seen:", sorted(heard), flush=True)


@cocotb.test()
async def kinds_of_write(dut):
    await start(dut)
    await FallingEdge(dut.clk)
    dut.a.value = 1
    dut.a.value = 2
    dut.b.value = Immediate(7)
    see("at once", dut.a, dut.b)
    await ReadWrite()
    dut.b.value = 9
    await ReadOnly()
    see("the last wins", dut.a, dut.b, dut.sum)
    await Timer(1, "ns")
    dut.a[7].value = 1
    dut.a[0].value = 1
    dut.wide[70].value = 1
    await Timer(1, "ns")
    see("bits", dut.a, dut.a[7], dut.wide, dut.sum)
    dut.b.value = "01xz01xz"
    await Timer(1, "ns")
    see("unknown", dut.b)
    dut.b.value = 0


@cocotb.test()
async def inside(dut):
    await start(dut)
    await FallingEdge(dut.clk)
    dut.count.value, dut.blocking.value, dut.mixed.value, dut.loose.value = 200, 5, 77, 41
    dut.lanes[0].one.q.value, dut.memory[0].value, dut.reversed[4].value = 100, 17, 50
    dut.level.value, dut.number.value, dut.pair.value, dut.rising.value = -1.25, -70000, 0xA5, 0x7F
    dut["\\odd.name[1] "].value = 3
    await Timer(1, "ns")
    see("deposited", dut.count, dut.mixed, dut.from_loose, dut.lanes[1].one.next, dut.word, dut.taps[1])
    see("types", dut.level, dut.number, dut.pair_low, dut.first, dut.from_odd, dut.reversed)
    await FallingEdge(dut.clk)
    see("a cycle on", dut.count, dut.mixed, dut.blocking, dut.piped, dut.memory, dut.scaled, dut.negated)
    await RisingEdge(dut.lanes[1].one.clk)
    see("an inner clock", dut.count)
    dut.a.value, dut.address.value = 99, 9
    await ValueChange(dut.memory[9])
    see("an entry", dut.memory[9])


@cocotb.test()
async def driven_nets(dut):
    await start(dut)
    await FallingEdge(dut.clk)
    see("off", dut.bus, dut.pulled)
    dut.sum.value, dut.bus.value, dut.pulled.value = 300, 5, 0
    await FallingEdge(dut.clk)
    see("held", dut.sum, dut.bus, dut.pulled)
    dut.a.value, dut.drive.value = 1, 1
    await FallingEdge(dut.clk)
    see("taken over", dut.sum, dut.bus, dut.pulled)
    dut.a.value, dut.drive.value = 0, 0
    await FallingEdge(dut.clk)
    see("not back", dut.sum, dut.bus, dut.pulled)


@cocotb.test()
async def forces(dut):
    await start(dut)
    await FallingEdge(dut.clk)
    forced = (dut.count, dut.sum, dut.lanes[0].one.next, dut.b, dut.mixed)
    for value, signal in enumerate(forced, 60):
        signal.value = Force(value)
    see("read back", *forced)
    dut.a.value = 3
    await ClockCycles(dut.clk, 3, FallingEdge)
    see("forced", *forced, dut.piped, dut.odd)
    for signal in forced[:3] + forced[4:]:
        signal.value = Release()
    await Timer(1, "ns")
    see("released", *forced)
    dut.b.value = Release()
    dut.b.value = 4
    await ClockCycles(dut.clk, 3, FallingEdge)
    see("free", *forced, dut.piped)


@cocotb.test()
async def declarations(dut):
    await Timer(1, "ns")
    see("parameters", dut.WIDTH, dut.GAIN, dut.NAME, dut.BIAS, dut.lanes[1].TWICE, dut.lanes[1].one.STEP)
    see("a package", cocotb.packages.shapes.SIDES)
    for signal in (dut.a, dut.rising, dut.memory, dut.reversed, dut.taps):
        print("seen:", signal._path, type(signal).__name__, signal.range, len(signal))
    for signal in (dut.clk, dut.number, dut.negated, dut.level, dut.pair, dut.lanes[0], dut.lanes[0].one):
        print("seen:", signal._path, type(signal).__name__)
    print("seen:", [lane._name for lane in dut.lanes])
    print("seen:", sorted(dut.lanes[0].one._keys()), dut._def_name, hasattr(dut, "absent"), dut.BIAS.is_signed)


@cocotb.test()
async def timers(dut):
    for time, unit in ((1, "ps"), (3, "us"), (2, "sec")):
        await Timer(time, unit)
        see("timer")
    try:
        await with_timeout(RisingEdge(dut.clk), 25, "ns")
    except SimTimeoutError:
        see("timeout")


@cocotb.test()
async def at_random(dut):
    """Writes come between the edges or at them, and never with a timer that races with the clock."""
    draw = random.Random(int(os.environ.get("SEED", "1")))
    inputs = (dut.a, dut.b, dut.address, dut.enable, dut.drive)
    registers = (dut.count, dut.slow, dut.wide_q, dut.lanes[1].one.q, dut.memory[3], dut.reversed[6])
    forcible = (dut.sum, dut.count, dut.word, dut.lanes[1].one.next)
    shown = (*inputs, *registers, *forcible, dut.blocking, dut.piped, dut.late, dut.odd, dut.mixed, dut.bus)

    async def monitor(signal):
        while True:
            await ValueChange(signal)
            await ReadOnly()
            changes.append((get_sim_time(), signal._name, str(signal.value)))

    changes = []
    await start(dut)
    for signal in (dut.half, dut.slow, dut.late):
        cocotb.start_soon(monitor(signal))
    for _ in range(400):
        await draw.choice((RisingEdge(dut.clk), FallingEdge(dut.clk), RisingEdge(dut.half)))
        if draw.random() < 0.5:
            await Timer(draw.choice((1, 3, 4)), "ns")
            for signal in draw.sample(forcible, draw.randrange(2)):
                signal.value = draw.choice((Release(), Release(), Force(draw.getrandbits(len(signal)))))
        for signal in draw.sample(inputs + registers, 3):
            signal.value = draw.getrandbits(len(signal))
        await ReadOnly()
        see("random", *shown)
    print("seen:", sorted(changes), flush=True)
