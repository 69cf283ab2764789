"""The processes and drivers of which a testbench consists."""

from collections.abc import Sequence
from dataclasses import dataclass

from campaigns.testbenches.moments import START, Signal, Timing, Write, forbid, union
from campaigns.testbenches.scopes import Scope, packed
from campaigns.testbenches.statements import Await, Force, Loop, Series, Statement


@dataclass(eq=False)
class Part:
    scope: Scope

    def flow(self, timing: Timing) -> None:
        """Notes what it does. Raises RaceError."""
        raise NotImplementedError

    def text(self, timing: Timing) -> str:
        raise NotImplementedError


@dataclass(eq=False)
class Process(Part):
    body: Statement

    def flow(self, timing: Timing) -> None:
        self.body.flow(timing, {None: START})

    def text(self, timing: Timing) -> str:
        if not isinstance(self.body, Loop) or self.body.form != "always":
            return f"initial {self.body.text(timing)}"
        turn = self.body.body
        if isinstance(turn, Series) and len(turn.body) == 2 and isinstance(turn.body[0], Await):
            return f"always {turn.body[0].control(timing)} {turn.body[1].text(timing)}"
        return self.body.text(timing)


@dataclass(eq=False)
class Clock(Part):
    """It keeps its first level for `late + times[0]`, the other for `times[1]`, and so on."""

    signal: Signal
    times: tuple[int, int]
    late: int
    operator: str
    turns: int | None  # After which it stops.
    is_declared: bool  # Whether its declaration gives the first level, and not a statement.

    def flow(self, timing: Timing) -> None:
        period = sum(self.times)
        away, back = (timing.line.every(self.late + first, period) for first in (self.times[0], period))
        forbid(timing.changes(self.signal, but=self) & (away | back))  # It reads its own level then.
        if self.operator == "<=":
            away, back = timing.line.committed(away), timing.line.committed(back)
        if len(timing.writes.get(self.signal, {})) > 1:  # Another writer may have turned it over.
            away = back = away | back
        back |= START * (not self.is_declared)
        timing.write(self.signal, self, Write(self, *((back, away) if self.signal.start else (away, back))))

    def text(self, _timing: Timing) -> str:
        rng, delay, name, level = self.scope.rng, self.scope.delay, self.signal.name, self.signal.start
        assign = f"{name} {self.operator}"
        turn = f"begin {delay(self.times[0])} {assign} {int(not level)}; {delay(self.times[1])} {assign} {level}; end"
        if self.times[0] == self.times[1] and rng.random() < 0.8:
            other = rng.choice([f"~{name}", f"!{name}", f"{name} ^ 1'b1", f"{name} + 1"])
            turn = f"{delay(self.times[0])} {assign} {other};"
            if self.operator == "=" and rng.random() < 0.15 and self.is_declared:
                turn = f"{name} = {delay(self.times[0])} {other};"
        first = f"{name} = {level}; " * (not self.is_declared)
        if self.turns is None and self.late == 0 and rng.random() < 0.6:
            return f"initial {first}\n" * bool(first) + f"always {turn}"
        loop = rng.choice(["forever", "forever", "while (1)"]) if self.turns is None else f"repeat ({2 * self.turns})"
        return f"initial begin {first}{f'{delay(self.late)}; ' * (self.late > 0)}{loop} {turn} end"


@dataclass(eq=False)
class Gate(Part):
    """A clock gate or an inverter, whose first value is known, so that flops can use it."""

    signal: Signal
    operator: str  # and, or, not
    inputs: Sequence[Signal]

    def flow(self, timing: Timing) -> None:
        changes = [timing.changes(signal) for signal in self.inputs]
        forbid(not all(map(timing.is_clean, self.inputs)) or sum(changes) != union(changes))
        forbid(any(timing.changes(signal) & START for signal in self.inputs))
        rises, falls = (union(timing.changes(each, edge) for each in self.inputs) for edge in ("posedge", "negedge"))
        if self.operator == "not":
            rises, falls = falls, rises
        write = Write(self, rises | START * (self.signal.start == 1), falls | START * (self.signal.start == 0))
        timing.write(self.signal, self, write)

    def text(self, _timing: Timing) -> str:
        names = [self.scope.name(signal) for signal in self.inputs]
        if self.scope.rng.random() < 0.3:
            return f"{self.operator} ({self.signal.name}, {', '.join(names)});"
        value = f"~{names[0]}" if self.operator == "not" else (" & " if self.operator == "and" else " | ").join(names)
        return f"assign {self.signal.name} = {value};"


@dataclass(eq=False)
class Logic(Part):
    """Combinational logic, or a latch if it has an enable."""

    signal: Signal
    form: str  # assign, always_comb, always_latch, or always with a list that is implicit or explicit
    inputs: Sequence[Signal]
    enable: Signal | None = None
    operator: str = "="
    delay: int = 0

    def flow(self, timing: Timing) -> None:
        line = timing.line
        changes = [timing.changes(signal) for signal in self.inputs]
        if self.enable:
            forbid(not timing.is_clean(self.enable) or union(changes) & timing.changes(self.enable) & ~START)
            forbid(timing.changes(self.enable) & line.whole_steps(START))
            changes.append(timing.changes(self.enable))
        glitches = sum(changes) != union(changes) or not all(map(timing.is_clean, self.inputs))
        glitches |= any(signal.kind == "memory" for signal in self.inputs)
        moments = union(changes) | START | line.after(START, 0)
        if self.form.startswith("@"):
            moments |= line.committed(START)
        if self.delay:
            forbid(self.form == "assign" and (glitches or line.after(moments, self.delay) & moments))
            glitches |= line.repeats_in_a_step(union(changes))
            moments = line.after(moments, self.delay)
        if self.operator == "<=":
            glitches |= line.repeats_in_a_step(union(changes))
            moments = line.committed(moments)
        timing.write(self.signal, self, Write(self, moments, moments, glitches))

    def text(self, _timing: Timing) -> str:
        scope, name = self.scope, self.signal.name
        value = scope.mixed(self.inputs, self.signal.width)
        delay = f"{scope.delay(self.delay)} " * (self.delay > 0)
        if self.form == "assign" and self.delay:
            # It is x until the first delay is over.
            wire = f"wire {packed(self.signal)}{name}_late;"
            return (
                f"{wire} assign {delay}{name}_late = {value}; assign {name} = ^{name}_late === 1'bx ? 0 : {name}_late;"
            )
        if self.form == "assign":
            return f"assign {name} = {value};"
        conditions = [scope.name(self.enable)] if self.enable else []
        if not self.form.startswith("@"):
            return f"{self.form} {''.join(f'if ({each}) ' for each in conditions)}{name} = {value};"
        # Only a change starts such a block, and `awake` makes one in time zero.
        listed = ", ".join(["tb.awake", *conditions, *map(scope.name, self.inputs)])
        head = "always @*" if self.form == "@*" else f"always @({listed})"
        assign = f"{name} {self.operator} {delay}"
        if self.enable:
            return f"{head} if (tb.awake && {conditions[0]}) {assign}{value};"
        return f"{head} {assign}tb.awake ? {value} : 0;"


@dataclass(eq=False)
class Monitor(Part):
    signals: Sequence[Signal]

    def flow(self, timing: Timing) -> None:
        forbid(not all(map(timing.is_clean, self.signals)))
        # In Icarus 13, a force counts as a change even if the value stays.
        forbid(any(isinstance(writer, Force) for each in self.signals for writer in timing.writes[each]))
        forbid(any(timing.line.repeats_in_a_step(timing.changes(each) & ~START) for each in self.signals))

    def text(self, _timing: Timing) -> str:
        formats = " ".join(f"{signal.name}=%h" for signal in self.signals)
        return f'initial $monitor("%0t monitor {formats}", $realtime, {", ".join(map(self.scope.name, self.signals))});'


@dataclass(eq=False)
class Filling(Part):
    memory: Signal

    def flow(self, timing: Timing) -> None:
        timing.write(self.memory, self, Write(self, START, START))

    def text(self, _timing: Timing) -> str:
        name = self.memory.name
        return f"initial foreach ({name}[i]) {name}[i] = i + {self.scope.mixed([], self.memory.width)};"
