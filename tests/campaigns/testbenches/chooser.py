"""Chooses the statements of a testbench, and keeps those that have no races."""

import contextlib
import random
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

from campaigns.testbenches import parts
from campaigns.testbenches import statements as st
from campaigns.testbenches.moments import RaceError, Signal, Timeline, Timing
from campaigns.testbenches.scopes import TIMESCALES, Scope, Thread

PARTS = {
    "flop": 6,
    "resettable": 4,
    "stimulus": 6,
    "observer": 3,
    "logic": 4,
    "latch": 2,
    "gate": 2,
    "clock": 1,
    "monitor": 1,
}
SIMPLE = {"assign": 8, "print": 5, "strobe": 1, "compute": 2, "trigger": 2, "disable": 2}
WAITING = {"delay": 6, "await": 6, "yield": 2, "wait": 2, "slow assign": 2, "force": 2}
COMPOUND = {"branch": 2, "loop": 3, "call": 2, "fork": 3, "block": 2}


@dataclass(frozen=True)
class Context:
    """Where a statement stands."""

    thread: Thread
    depth: int = 2
    is_nested: bool = False  # In a block, task or loop that hides the names of blocks.
    may_fork: bool = True  # `wait fork` and `disable fork` concern all of a thread's children.
    may_be_disabled: bool = False

    def inner(self, **changes: bool) -> "Context":
        return replace(self, depth=self.depth - 1, **changes)  # type: ignore[arg-type]


class Chooser:
    def __init__(self, seed: int) -> None:
        rng = self.rng = random.Random(seed)
        self.numbers = count()
        # Each program leaves out some constructs, so that the others meet more often, and logic can stay logic.
        self.weights = {
            kind: weight * rng.choice([0, 1, 1, 2, 3] if weight < 5 else [1, 2])
            for kind, weight in (PARTS | SIMPLE | WAITING | COMPOUND).items()
        }
        self.grid = rng.choice([1, 1, 2, 5, 5, 10])
        self.stray_delays = rng.choice([0, 0, 0.1, 0.4])
        self.flop_delays = rng.choice([[0], [0], [1], [0, 1], [0, 1, 2, self.grid, 2 * self.grid + 1]])
        self.shared_writes = rng.choice([0, 0.15, 0.4])
        self.mixes_timescales = rng.random() < 0.3
        # Without a process that wakes in every cycle, compiled code runs the cycles in between by another program.
        self.observer_forms = rng.choice([["always", "always", "forever"], ["repeat", "forever"], ["repeat"]])
        self.finishes = rng.random() < 0.7
        self.timing = Timing(Timeline(self.grid * rng.choice([12, 24] if self.grid > 2 else [60, 84])))
        self.scopes = [self.new_scope("")]
        self.signals: list[Signal] = []
        self.parts: list[parts.Part] = []
        self.blocks: list[st.Block] = []
        self.growing: list[tuple[Context, st.Series]] = []
        self.generator_user: Thread | None = None

    def pick(self, *tables: Mapping[str, int]) -> str:
        kinds = [kind for table in tables for kind in table]
        return self.rng.choices(kinds, [self.weights[kind] for kind in kinds])[0]

    def name(self, prefix: str) -> str:
        return f"{prefix}{next(self.numbers)}"

    def new_scope(self, instance: str) -> Scope:
        unit = self.rng.choice(list(TIMESCALES)) if self.mixes_timescales else "1ns"
        precision = self.rng.choice(["1ps", "100ps"] if unit == "100ps" else ["1ns", "1ns", "1ps"])
        return Scope(self.rng, instance, unit, precision, is_wired=bool(instance) and self.rng.random() < 0.7)

    def new_signal(self, scope: Scope, kind: str = "variable", width: int = 0) -> Signal:
        width = width or self.rng.choice([1, 1, 1, 2, 4, 8, 8, 32, 33, 70])
        start = self.rng.getrandbits(width) if kind == "variable" else None
        self.signals.append(Signal(self.name(kind[0]), scope.path, width, kind, start))
        return self.signals[-1]

    def known(self, *kinds: str, width: int = 0) -> Signal:
        """One that an earlier part drives."""
        found = [each for each in self.timing.writes if each.kind in kinds and width in (0, each.width)]
        if not found:
            raise RaceError
        return self.rng.choice(found)

    def ticks(self) -> int:
        if not self.finishes and self.rng.random() < 0.03:
            return self.timing.line.period * self.rng.choice([30, 1000, 20000]) + self.grid
        if self.rng.random() < self.stray_delays:
            return self.rng.randint(1, 3 * self.grid + 4)
        return self.grid * self.rng.choice([1, 1, 2, 2, 3, 4, 6])

    def attempt(self, change: Callable[[], object], bodies: list[list[st.Statement]]) -> bool:
        """Tries until a change, which only appends to lists, is free of races. Gives up after a while."""
        lists: list[list[Any]] = [self.signals, self.blocks, self.parts, self.scopes, *bodies]
        sizes = list(map(len, lists))
        for _ in range(12):
            timing = self.timing.copy()
            with contextlib.suppress(RaceError):
                change()
                timing.has_grown = True
                while timing.has_grown:
                    timing.has_grown = False
                    for part in reversed(self.parts):
                        part.flow(timing)
                self.timing = timing
                return True
            for each, size in zip(lists, sizes, strict=True):
                del each[size:]
        return False

    def extend(self) -> None:
        """Adds a statement to a process. Its kind stays the same over all attempts, or few forks would get through."""
        growing = [(context, body) for context, body in self.growing if body in self.timing.positions]
        if not growing:
            return
        context, series = self.rng.choice(growing)
        kind = self.pick(SIMPLE, WAITING, COMPOUND, COMPOUND)
        self.attempt(lambda: series.body.extend(self.statements(context, kind)), [series.body])

    def event(self) -> tuple[str, Signal]:
        if self.rng.random() < 0.65:
            return self.rng.choice(["posedge", "posedge", "negedge"]), self.known("variable", "wire", width=1)
        return "", self.known(*self.rng.choice([("event",), ("event", "variable", "wire", "follower")]))

    def control(self, thread: Thread, kind: str = "") -> st.Control:
        if (kind or self.pick({"delay": 0, "await": 0})) == "delay":
            return st.Delay(thread, [self.ticks() for _ in range(self.rng.choice([1, 1, 1, 1, 2]))])
        events = {signal: edge for edge, signal in (self.event() for _ in range(self.rng.choice([1, 1, 1, 2])))}
        return st.Await(thread, [(edge, each) for each, edge in events.items()], self.rng.choice([1, 1, 1, 1, 2, 3]))

    def target(self, scope: Scope) -> Signal:
        if self.rng.random() >= self.shared_writes:
            return self.new_signal(scope)
        signal = self.rng.choice([each for each in self.signals if each.kind in ("variable", "memory")])
        scope.written.add(signal)
        return signal

    def simple(self, context: Context, kind: str) -> st.Statement:
        rng, thread = self.rng, context.thread
        if kind == "assign":
            is_late = not context.may_be_disabled and rng.random() < 0.2
            operator = "<=" if is_late else rng.choice(["=", "<="])
            # Icarus 13 loses an assignment that waits for an event, if its automatic task returns first.
            control = self.control(thread, "delay" if context.is_nested else "") if is_late else None
            return st.Assign(thread, self.target(thread.scope), operator, control)
        if kind == "compute":
            self.generator_user = self.generator_user or thread
            return st.Compute(thread, self.generator_user is thread)
        if kind == "trigger":
            event, payload = self.new_signal(thread.scope, "event", 1), self.new_signal(thread.scope, "payload")
            payload.herald = event
            return st.Trigger(thread, event, payload)
        others = [block for block in self.blocks if block in self.timing.positions]
        if kind == "disable" and others:
            return st.Disable(thread, rng.choice(others))
        return st.Print(thread, self.name(".") if kind == "strobe" else "")

    def waiting(self, context: Context, kind: str) -> st.Statement:
        thread = context.thread
        if kind == "yield":
            return st.Delay(thread, [0])
        if kind == "wait":
            return st.WaitUntil(thread, self.known("variable", "wire", "follower"))
        if kind == "slow assign":
            return st.Assign(thread, self.target(thread.scope), "=", self.control(thread))
        if kind != "force":
            return self.control(thread, kind)
        target = self.known("variable", "wire")
        earlier = self.signals[: self.signals.index(target)]
        sources = [each for each in earlier if each.kind == "variable" and each.width == target.width]
        source = self.rng.choice(sources) if sources and self.rng.random() < 0.3 else None
        return st.Force(thread, target, source, st.Series(thread, [self.control(thread), st.Print(thread)]))

    def compound(self, context: Context, kind: str) -> st.Statement:
        rng, thread = self.rng, context.thread
        if kind == "branch":
            return st.Branch(thread, self.series(context.inner()), self.series(context.inner()))
        if kind == "loop":
            return self.loop(context, rng.choice(["repeat", "repeat", "for", "do", "recursion"]))
        if kind == "call":
            return st.Call(thread, self.name("task"), self.series(context.inner(is_nested=True)))
        if kind == "block":
            # What becomes of the children of a disabled block depends on how they were forked.
            inner = context.inner(is_nested=True, may_be_disabled=True, may_fork=False)
            block = st.Block(thread, self.name("block"), self.series(inner), self.series(inner), rng.random() < 0.5)
            self.blocks += [block] * (not context.is_nested)
            return block
        ending = rng.choice(["join", "join_any", "join_none"]) if context.may_fork else "join"
        disables = ending != "join" and rng.random() < 0.5
        inner = context.inner(is_nested=True, may_be_disabled=context.may_be_disabled or disables)
        branches = [
            self.series(replace(inner, thread=self.new_thread(thread.scope)), waits=True)
            for _ in range(rng.randint(1, 3))
        ]
        has_meanwhile = ending == "join_none" or (ending == "join_any" and not disables)
        meanwhile = self.series(context.inner(may_fork=False), waits=disables) if has_meanwhile else st.Print(thread)
        return st.Fork(thread, ending, branches, meanwhile, disables)

    def statements(self, context: Context, kind: str) -> list[st.Statement]:
        if kind in SIMPLE:
            return [self.simple(context, kind)]
        statement = self.waiting(context, kind) if kind in WAITING else self.compound(context, kind)
        return [statement, st.Print(context.thread)][: self.rng.choice([1, 2, 2])]

    def series(self, context: Context, waits: bool = False) -> st.Series:
        body: list[st.Statement] = []
        for _ in range(self.rng.randint(1, 2)):
            body += self.statements(context, self.pick(SIMPLE, WAITING, COMPOUND if context.depth > 0 else {}))
        if waits:
            body.insert(self.rng.choice([0, 0, len(body)]), self.control(context.thread))
        return st.Series(context.thread, body)

    def loop(self, context: Context, form: str) -> st.Loop:
        inner = context.inner(is_nested=context.is_nested or form in ("for", "recursion"))
        return st.Loop(context.thread, form, self.name("loop"), self.rng.randint(2, 7), self.series(inner, waits=True))

    def new_thread(self, scope: Scope) -> Thread:
        return Thread(scope, self.name("t"), self.signals)
