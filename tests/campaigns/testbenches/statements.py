"""Procedural statements. Each follows a thread through itself, and later writes its own text."""

from collections.abc import Sequence
from dataclasses import dataclass

from campaigns.testbenches.data import computation
from campaigns.testbenches.moments import (
    ROUNDS,
    START,
    YIELDS,
    Moments,
    Position,
    Signal,
    Timing,
    Write,
    forbid,
    merged,
    union,
)
from campaigns.testbenches.scopes import Thread


def indented(text: str) -> str:
    return "\n".join(f"  {line}" for line in text.splitlines())


@dataclass(eq=False)
class Statement:
    thread: Thread

    def flow(self, timing: Timing, position: Position) -> Position:
        """Where the thread may be afterwards. Raises RaceError."""
        position = self.step(timing, timing.reach(self, position))
        timing.busy |= union(position.values())
        return position

    def step(self, _timing: Timing, position: Position, /) -> Position:
        return position

    def text(self, timing: Timing) -> str:
        raise NotImplementedError

    def value(self, timing: Timing, width: int = 32) -> str:
        return self.thread.value(timing, timing.positions[self], width)

    def condition(self, timing: Timing) -> str:
        return f"^{self.value(timing, 8)}"


@dataclass(eq=False)
class Series(Statement):
    body: list[Statement]

    def step(self, timing: Timing, position: Position) -> Position:
        for statement in self.body:
            position = statement.flow(timing, position)
        return position

    def text(self, timing: Timing) -> str:
        return "\n".join(["begin", *(indented(statement.text(timing)) for statement in self.body), "end"])


@dataclass(eq=False)
class Control(Statement):
    """A timing control, which may also stand inside an assignment."""

    def control(self, timing: Timing) -> str:
        raise NotImplementedError

    def text(self, timing: Timing) -> str:
        return f"{self.control(timing)};"


@dataclass(eq=False)
class Delay(Control):
    choices: Sequence[int]  # One, or two between which the data decides.

    def step(self, timing: Timing, position: Position) -> Position:
        return {None: union(timing.line.after(union(position.values()), ticks) for ticks in self.choices)}

    def control(self, timing: Timing) -> str:
        if len(self.choices) == 1:
            return self.thread.scope.delay(self.choices[0])
        return f"#({self.condition(timing)} ? {' : '.join(map(self.thread.scope.amount, self.choices))})"


@dataclass(eq=False)
class Await(Control):
    events: Sequence[tuple[str, Signal]]
    count: int = 1
    reset: Signal | None = None  # An edge of it at time zero changes nothing.

    def step(self, timing: Timing, position: Position) -> Position:
        woken: Position = {signal: timing.changes(signal, edge) for edge, signal in self.events}
        for edge, signal in self.events:
            forbid(not timing.is_clean(signal))
            edges = woken[signal]
            # A port goes from x to its first value.
            is_quiet = (edge, signal.start) in (("posedge", 0), ("negedge", 1)) or signal is self.reset
            if self.thread.scope.has_port(signal) and not is_quiet:
                edges |= START
            waiting = merged(position, woken) if self.count > 1 else position
            forbid(edges & union(moments for cause, moments in waiting.items() if cause is not signal))
        return woken

    def control(self, _timing: Timing) -> str:
        events = [f"{edge} {self.thread.scope.name(signal)}".strip() for edge, signal in self.events]
        return f"repeat ({self.count}) " * (self.count > 1) + f"@({' or '.join(events)})"


@dataclass(eq=False)
class WaitUntil(Statement):
    signal: Signal

    def step(self, timing: Timing, position: Position) -> Position:
        forbid(not timing.is_clean(self.signal) or not self.thread.may_read(timing, self.signal, position))
        return merged(position, {self.signal: timing.changes(self.signal)})

    def text(self, _timing: Timing) -> str:
        return f"wait ({self.thread.scope.rng.choice(['^', '~^'])}{self.thread.scope.name(self.signal)});"


@dataclass(eq=False)
class Assign(Statement):
    target: Signal
    operator: str
    control: Control | None = None
    constant: int | None = None

    def step(self, timing: Timing, position: Position) -> Position:
        before = union(position.values())
        busy = timing.busy
        later = self.control.flow(timing, position) if self.control else position
        moments = union(later.values())
        if self.operator == "=":
            self.note(timing, self.thread, moments, glitches=False)
            return later
        timing.busy = busy
        if isinstance(self.control, Await):
            # Icarus 13 assigns as soon as the event comes, in the active region.
            self.note(timing, self, timing.line.whole_steps(moments), glitches=True)
            return position
        piles_up = isinstance(self.control, Delay) and len(self.control.choices) > 1
        # Assignments that wait for different things have no order that simulators agree on.
        order = self if self.control else self.thread.tag
        self.note(timing, order, timing.line.committed(moments), piles_up or timing.line.repeats_in_a_step(before))
        return position

    def note(self, timing: Timing, order: object, moments: Moments, glitches: bool) -> None:
        level = self.constant if self.target.width == 1 else None
        timing.write(self.target, self, Write(order, moments * (level != 0), moments * (level != 1), glitches))

    def text(self, timing: Timing) -> str:
        scope, position, width = self.thread.scope, timing.positions[self], self.target.width
        place = scope.target(self.target)
        value = self.value(timing, width)
        if self.constant is not None:
            value = f"{width}'d{self.constant}"
        elif self.target.kind == "memory":
            place += f"[{scope.address([] if self.control else self.thread.readable(timing, position, 3))}]"
        elif self.thread.may_read(timing, self.target, position) and scope.rng.random() < 0.6:
            value = f"~{place}" if width == 1 else f"{place} + 1'b1 + {value}"
        elif width > 2 and scope.rng.random() < 0.2:
            place += f"[{scope.rng.randrange(1, width)}:1]"
        return f"{place} {self.operator} {f'{self.control.control(timing)} ' if self.control else ''}{value};"


@dataclass(eq=False)
class Trigger(Statement):
    event: Signal
    payload: Signal

    def step(self, timing: Timing, position: Position) -> Position:
        moments = union(position.values())
        for signal in (self.payload, self.event):
            timing.write(signal, self, Write(self.thread, moments, moments))
        return position

    def text(self, timing: Timing) -> str:
        return f"begin {self.payload.name} = {self.value(timing)}; -> {self.event.name}; end"


@dataclass(eq=False)
class Force(Statement):
    target: Signal
    source: Signal | None
    meanwhile: Statement

    def step(self, timing: Timing, position: Position) -> Position:
        later = self.meanwhile.flow(timing, position)
        first, last = union(position.values()), union(later.values())
        follows = timing.changes(self.source) if self.source else 0
        glitches = bool(first & last or follows & (first | last)) or not (
            self.source is None or timing.is_clean(self.source)
        )
        forbid(follows & last)
        moments = first | last | follows
        timing.write(self.target, self, Write(self, moments, moments, glitches))
        return later

    def text(self, timing: Timing) -> str:
        scope = self.thread.scope
        place = scope.target(self.target)
        value = scope.target(self.source) if self.source else scope.mixed([], self.target.width)
        return f"begin\n  force {place} = {value};\n{indented(self.meanwhile.text(timing))}\n  release {place};\nend"


@dataclass(eq=False)
class Print(Statement):
    """Its line ends with its place in the time step, if that is always the same."""

    strobe: str = ""  # What sets its lines apart, as strobes have no order.

    def text(self, timing: Timing) -> str:
        scope = self.thread.scope
        signals = self.thread.readable(timing, timing.positions[self], 6)
        if self.strobe:
            plain = [signal for signal in self.thread.signals if signal.kind not in ("event", "memory")]
            signals = scope.rng.sample(plain, min(len(plain), 5))
        formats = " ".join(f"{signal.name}=%h" for signal in signals)
        places = timing.line.places(union(timing.positions[self].values()))
        if self.strobe or sum(map(bool, places)) == 1:
            formats += f" @{ROUNDS * YIELDS if self.strobe else len(places) - 1}"
        values = [scope.operand(signal, signals) for signal in signals]
        return self.thread.line("$strobe" if self.strobe else "$display", formats, *values, suffix=self.strobe)


@dataclass(eq=False)
class Compute(Statement):
    has_generator: bool  # Whether this is the one thread that calls `$random` with no seed.

    def text(self, timing: Timing) -> str:
        return computation(self.thread, self.value(timing), self.has_generator)


@dataclass(eq=False)
class Branch(Statement):
    taken: Statement
    otherwise: Statement
    reset: tuple[str, Signal] | None = None

    def step(self, timing: Timing, position: Position) -> Position:
        forbid(self.reset and not self.thread.may_read(timing, self.reset[1], position))
        return merged(self.taken.flow(timing, position), self.otherwise.flow(timing, position))

    def text(self, timing: Timing) -> str:
        condition = self.condition(timing)
        if self.reset:
            condition = "!" * (self.reset[0] == "negedge") + self.thread.scope.name(self.reset[1])
        return f"if ({condition}) {self.taken.text(timing)}\nelse {self.otherwise.text(timing)}"


@dataclass(eq=False)
class Loop(Statement):
    """Its body always waits."""

    form: str
    name: str
    count: int
    body: Statement

    def step(self, timing: Timing, position: Position) -> Position:
        while True:
            end = self.body.flow(timing, position)
            before, position = position, timing.reach(self, end)
            if position == before:
                return end

    def text(self, timing: Timing) -> str:
        body, name, count = self.body.text(timing), self.name, self.count
        if self.form in ("always", "forever"):
            return f"{self.form} {body}"
        if self.form == "repeat":
            return f"repeat ({count}) {body}"
        if self.form == "for":
            return f"for (int {name} = 0; {name} < {count}; {name}++) {body}"
        if self.form == "do":
            counter = self.thread.private("integer", name)
            return f"begin {counter} = 0; do begin {counter}++; {body} end while ({counter} < {count}); end"
        unwinding = self.thread.line("$display", "%0d", "n")
        self.thread.scope.items.append(
            f"task automatic {name}(input int n);\n  if (n > 0) begin\n{indented(indented(body))}\n"
            f"    {name}(n - 1);\n    {unwinding}\n  end\nendtask"
        )
        return f"{name}({count});"


@dataclass(eq=False)
class Call(Statement):
    name: str
    body: Statement

    def step(self, timing: Timing, position: Position) -> Position:
        return self.body.flow(timing, position)

    def text(self, timing: Timing) -> str:
        scope = self.thread.scope
        scope.items.append(
            f"task {scope.rng.choice(['', 'automatic '])}{self.name}(input [31:0] a, output [31:0] b);\n"
            f"  b = a + 1;\n{indented(self.body.text(timing))}\n  b = b ^ (a << 3);\nendtask"
        )
        result = self.thread.private("reg [31:0]", self.name, " = 0")
        return f"begin {self.name}({self.value(timing)}, {result}); {self.thread.line('$display', '%h', result)} end"


@dataclass(eq=False)
class Fork(Statement):
    ending: str  # join, join_any or join_none
    branches: Sequence[Statement]
    meanwhile: Statement
    disables: bool  # Whether `disable fork` follows, and not `wait fork`.

    def step(self, timing: Timing, position: Position) -> Position:
        ends, busy, outer = [], [], timing.busy
        for branch in self.branches:
            timing.busy = 0
            ends.append(branch.flow(timing, position))
            busy.append(timing.busy)
        timing.busy = outer | union(busy)
        if self.ending == "join":
            return merged(*ends)
        if not self.disables:
            return merged(*ends, self.meanwhile.flow(timing, position if self.ending == "join_none" else merged(*ends)))
        if self.ending == "join_none":
            later = self.meanwhile.flow(timing, position)
            forbid(union(later.values()) & union(busy))
            return later
        for index, end in enumerate(ends):
            forbid(union(end.values()) & union(busy[:index] + busy[index + 1 :]))
        return merged(*ends)

    def text(self, timing: Timing) -> str:
        lines = ["fork", *(indented(branch.text(timing)) for branch in self.branches), self.ending]
        if self.ending == "join":
            return "\n".join(lines)
        if self.meanwhile in timing.positions:
            lines.append(self.meanwhile.text(timing))
        lines.append("disable fork;" if self.disables else "wait fork;")
        return "\n".join(["begin", indented("\n".join(lines)), "end"])


@dataclass(eq=False)
class Block(Statement):
    """A named block, which may leave itself between its halves, and which other threads may disable."""

    name: str
    first: Statement
    second: Statement
    leaves: bool

    def step(self, timing: Timing, position: Position) -> Position:
        outer, timing.busy = timing.busy, 0
        middle = timing.reach(self.name, self.first.flow(timing, position))
        end = self.second.flow(timing, middle)
        disabled = timing.disables.get(self, 0)
        forbid(disabled & timing.busy)
        timing.busy |= outer
        return merged(end, middle if self.leaves else {}, {None: disabled})

    def text(self, timing: Timing) -> str:
        condition = self.thread.value(timing, timing.positions[self.name], 8)
        leaving = f"if (^{condition}) disable {self.name};\n" * self.leaves
        return (
            f"begin : {self.name}\n{indented(f'{self.first.text(timing)}\n{leaving}{self.second.text(timing)}')}\nend"
        )


@dataclass(eq=False)
class Disable(Statement):
    block: Block

    def step(self, timing: Timing, position: Position) -> Position:
        before = timing.disables.get(self.block, 0)
        timing.disables[self.block] = before | union(position.values())
        timing.has_grown |= timing.disables[self.block] != before
        return position

    def text(self, _timing: Timing) -> str:
        return f"disable {self.block.thread.scope.path}.{self.block.name};"
