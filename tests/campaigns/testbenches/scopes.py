"""Modules, the threads in them, and the expressions that those write."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal

from campaigns.expressions import Expressions, Vector, literal
from campaigns.testbenches.moments import START, Position, Signal, Timing, union

DEPTH = 4  # Of every memory.
# A tick is 1 ns. These are the units in ticks, with the precisions that may go with them.
TIMESCALES = {"1ns": Decimal(1), "10ns": Decimal(10), "1us": Decimal(1000), "100ps": Decimal("0.1")}


def packed(signal: Signal) -> str:
    return f"[{signal.width - 1}:0] " * (signal.width > 1)


@dataclass(eq=False)
class Scope:
    """The module `tb`, or one that it instantiates once."""

    rng: random.Random
    instance: str
    unit: str
    precision: str
    is_wired: bool = False  # Whether it reads others' signals through ports, and not by their paths.
    inputs: dict[Signal, None] = field(default_factory=dict)
    written: set[Signal] = field(default_factory=set)
    items: list[str] = field(default_factory=list)

    @property
    def path(self) -> str:
        return f"tb.{self.instance}" if self.instance else "tb"

    def target(self, signal: Signal) -> str:
        return signal.name if signal.home == self.path else f"{signal.home}.{signal.name}"

    def has_port(self, signal: Signal) -> bool:
        is_plain = signal.kind in ("variable", "wire", "follower")
        return self.is_wired and is_plain and signal.home != self.path and signal not in self.written

    def name(self, signal: Signal) -> str:
        if not self.has_port(signal):
            return self.target(signal)
        self.inputs[signal] = None
        return signal.name

    def amount(self, ticks: int) -> str:
        return f"{(ticks / TIMESCALES[self.unit]).normalize():f}"

    def delay(self, ticks: int) -> str:
        forms = [self.amount(ticks)] * 6 + [f"{ticks}ns", f"({self.amount(2 * ticks)} / 2.0)"]
        forms += [f'({self.amount(ticks)} + $test$plusargs("absent"))'] * (1 if ticks else 6)
        if self.precision == "1ns" and ticks > 0:
            forms.append(f"{(ticks + Decimal(self.rng.choice(['0.3', '-0.4']))) / TIMESCALES[self.unit]:f}")
        return f"#{self.rng.choice(forms)}"

    def operand(self, signal: Signal, others: Sequence[Signal] = ()) -> str:
        if signal.kind != "memory":
            return self.name(signal)
        return f"{self.target(signal)}[{self.address(others)}]"

    def address(self, signals: Sequence[Signal]) -> str:
        wide = [signal for signal in signals if signal.kind != "memory" and signal.width > 1]
        return f"{self.name(self.rng.choice(wide))}[1:0]" if wide else str(self.rng.randrange(DEPTH))

    def mixed(self, signals: Sequence[Signal], width: int) -> str:
        """An expression on which each of the signals has an effect."""
        text = literal(self.rng, width)
        for signal in signals:
            text = f"({text} {self.rng.choice('+-^')} {self.operand(signal, signals)})"
        return text


@dataclass(eq=False)
class Thread:
    """A process or a branch of a fork. Its tag starts the names of its private variables, and marks its lines."""

    scope: Scope
    tag: str
    signals: Sequence[Signal]  # All of the program's.
    declared: set[str] = field(default_factory=set)

    def private(self, kind: str, suffix: str, rest: str = "") -> str:
        name = f"{self.tag}_{suffix}"
        if name not in self.declared:
            self.declared.add(name)
            self.scope.items.append(f"{kind} {name}{rest};")
        return name

    def may_read(self, timing: Timing, signal: Signal, position: Position) -> bool:
        is_early = self.scope.has_port(signal) and union(position.values()) & START
        return signal.kind != "event" and not is_early and timing.may_read(signal, position, self)

    def readable(self, timing: Timing, position: Position, most: int) -> list[Signal]:
        """Prefers signals that change in the same time step, where the order of the regions decides the value."""
        rng = self.scope.rng
        steps = timing.line.whole_steps(union(position.values()))
        safe = [signal for signal in self.signals if self.may_read(timing, signal, position)]
        safe.sort(key=lambda signal: rng.random() * (1 if timing.changes(signal) & steps else 2))
        return safe[: rng.randint(1, most)]

    def value(self, timing: Timing, position: Position, width: int) -> str:
        rng = self.scope.rng
        signals = self.readable(timing, position, 3)
        text = self.scope.mixed(signals, width)
        plain = [signal for signal in signals if signal.kind != "memory" and signal.width > 1]
        if plain and rng.random() < 0.1:
            vectors = [Vector(self.scope.name(signal), signal.width) for signal in plain]
            return f"({text} + {Expressions(rng, vectors).any(1)})"
        return f"({text} + $time)" if rng.random() < 0.05 else text

    def line(self, task: str, formats: str, *values: str, suffix: str = "") -> str:
        return f'{task}("%0t {self.tag}{suffix} {formats}", {", ".join(["$realtime", *values])});'
