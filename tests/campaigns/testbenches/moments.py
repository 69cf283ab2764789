"""When things may happen in a testbench.

A moment is a time, modulo the program's period, with a place in the time step: the number of rounds of nonblocking
assignments so far, and the number of `#0` since the last round. The standard orders any two moments of a time step,
and nothing within one. With a period of 10:

    always #5 clk = ~clk;              clk rises at (5, round 0)
    always @(posedge clk) q <= d;      reads d at (5, round 0), and q changes at (5, round 1)
    initial #15 $display(q);           safe
    initial #15 d = 1;                 a race with the flop
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import or_

ROUNDS = 5
YIELDS = 3
# A set of moments has a bit for each. Time zero has bit 0 of each place to itself.
Moments = int
START: Moments = 1


class RaceError(Exception):
    """The standard would leave the outcome open."""


def union(sets: Iterable[Moments]) -> Moments:
    return reduce(or_, sets, 0)


def forbid(overlap: object) -> None:
    if overlap:
        raise RaceError


@dataclass(frozen=True)
class Timeline:
    period: int

    def places(self, moments: Moments) -> list[int]:
        size = self.period + 1
        return [moments >> shift & (1 << size) - 1 for shift in range(0, moments.bit_length(), size)]

    def after(self, moments: Moments, delay: int) -> Moments:
        if delay == 0:
            forbid(any(self.places(moments)[YIELDS - 1 :: YIELDS]))
            return moments << self.period + 1
        times = union(self.places(moments))
        turned = (times >> 1 | times & START) << delay % self.period
        return ((turned | turned >> self.period) & (1 << self.period) - 1) << 1

    def every(self, first: int, stride: int) -> Moments:
        return union(self.after(START, first + turn * stride) for turn in range(self.period))

    def committed(self, moments: Moments) -> Moments:
        """When nonblocking assignments take effect."""
        places = self.places(moments)
        forbid(len(places) > (ROUNDS - 1) * YIELDS)
        return union(times << (place // YIELDS + 1) * YIELDS * (self.period + 1) for place, times in enumerate(places))

    def whole_steps(self, moments: Moments) -> Moments:
        times = union(self.places(moments))
        return union(times << place * (self.period + 1) for place in range(ROUNDS * YIELDS))

    def repeats_in_a_step(self, moments: Moments) -> bool:
        return moments.bit_count() != union(self.places(moments)).bit_count()


@dataclass(eq=False)
class Signal:
    name: str
    home: str  # The path of the instance that declares it.
    width: int
    kind: str = "variable"  # Or event, payload, memory, wire, or follower: a variable that logic keeps up to date.
    start: int | None = None  # Its first value, where that is known.
    herald: "Signal | None" = None  # The event that is triggered just after each write.


# Where a thread may be, by the signal that has woken it. That signal does not change again within the moment.
Position = Mapping[Signal | None, Moments]


def merged(*positions: Position) -> Position:
    causes = dict.fromkeys(cause for position in positions for cause in position)
    return {cause: union(position.get(cause, 0) for position in positions) for cause in causes}


@dataclass(frozen=True)
class Write:
    """What one statement or driver does to a signal. Writes with the same `order` take effect in program order."""

    order: object
    rises: Moments
    falls: Moments
    glitches: bool = False


@dataclass
class Timing:
    """What is known so far. It only grows, so a pass that adds nothing has checked the whole program."""

    line: Timeline
    positions: dict[object, Position] = field(default_factory=dict)
    writes: dict[Signal, dict[object, Write]] = field(default_factory=dict)
    disables: dict[object, Moments] = field(default_factory=dict)
    busy: Moments = 0  # Those of the statements that have been visited.
    has_grown: bool = False

    def copy(self) -> "Timing":
        writes = {signal: dict(own) for signal, own in self.writes.items()}
        return replace(self, positions=dict(self.positions), writes=writes, disables=dict(self.disables))

    def reach(self, statement: object, position: Position) -> Position:
        before = self.positions.get(statement, {})
        now = self.positions[statement] = merged(before, position)
        self.has_grown |= now != before
        self.busy |= union(now.values())
        return now

    def write(self, signal: Signal, writer: object, write: Write) -> None:
        own = self.writes.setdefault(signal, {})
        self.has_grown |= own.get(writer) != write
        own[writer] = write
        forbid(self.changes(signal, but=write.order) & (write.rises | write.falls))

    def changes(self, signal: Signal, edge: str = "", but: object = None) -> Moments:
        return union(
            write.rises * (edge != "negedge") | write.falls * (edge != "posedge")
            for write in self.writes.get(signal, {}).values()
            if write.order is not but
        )

    def is_clean(self, signal: Signal) -> bool:
        """Whether it changes at most once in a moment, so that every simulator sees the same edges."""
        writes = self.writes.get(signal, {}).values()
        count = sum((write.rises | write.falls).bit_count() for write in writes)
        return count == self.changes(signal).bit_count() and not any(write.glitches for write in writes)

    def may_read(self, signal: Signal, position: Position, thread: object = None) -> bool:
        exposed = union(
            moments for cause, moments in position.items() if cause is None or cause not in (signal, signal.herald)
        )
        return not exposed & self.changes(signal, but=thread)
