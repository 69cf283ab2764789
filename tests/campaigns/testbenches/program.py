"""Chooses the parts of a testbench, and writes it out."""

from collections.abc import Callable

from campaigns.testbenches import parts
from campaigns.testbenches import statements as st
from campaigns.testbenches.chooser import PARTS, SIMPLE, Chooser, Context
from campaigns.testbenches.moments import START, RaceError, Signal
from campaigns.testbenches.scopes import DEPTH, Scope, packed


class Builder(Chooser):
    def add(self, make: Callable[[Scope], list[parts.Part]]) -> None:
        def change() -> None:
            scope = self.scopes[0] if self.rng.random() < 0.55 else self.new_scope(self.name("u"))
            self.scopes += [scope] * bool(scope.instance)
            self.parts += make(scope)

        self.attempt(change, [])

    def clock(self, scope: Scope) -> list[parts.Part]:
        rng = self.rng
        signal = self.new_signal(scope, width=1)
        signal.start = rng.choice([0, 0, 1])
        half = self.grid * rng.choice([1, 1, 2, 3]) if rng.random() < 0.8 else rng.randint(1, 9)
        times = (half, half if rng.random() < 0.8 else rng.randint(1, 2 * half))
        late = rng.choice([0, 0, 0, rng.randint(1, 2 * half), 7 * self.grid])
        turns = None if self.finishes and rng.random() < 0.9 else rng.randint(3, 20)
        return [parts.Clock(scope, signal, times, late, rng.choice(["=", "=", "=", "<="]), turns, rng.random() < 0.7)]

    def flop(self, scope: Scope, has_reset: bool = False) -> list[parts.Part]:
        rng, thread = self.rng, self.new_thread(scope)
        clock = rng.choice(["posedge", "posedge", "negedge"]), self.known("variable", "wire", width=1)
        ticks = rng.choice(self.flop_delays)
        operator = "=" if ticks == 0 and rng.random() < 0.15 else "<="

        def assign(target: Signal, constant: int | None = None) -> st.Statement:
            return st.Assign(thread, target, operator, st.Delay(thread, [ticks]) if ticks else None, constant)

        targets = [self.new_signal(scope) for _ in range(rng.randint(1, 3))]
        if not has_reset and rng.random() < 0.5:
            targets.append(self.target(scope))
        updates = [assign(target) for target in targets]
        extra: list[parts.Part] = []
        if rng.random() < 0.3:
            updates[0] = st.Branch(thread, updates[0], st.Series(thread, []))
        if has_reset:
            reset = self.known("variable", "wire", width=1)
            edge = rng.choice(["posedge", "negedge"])
            if reset is clock[1]:
                raise RaceError
            # A reset that starts active has no edge, so there it must not matter whether its level counts.
            is_idle = reset.start == (edge == "negedge")
            values = [rng.getrandbits(each.width) if is_idle else each.start for each in targets]
            resets = st.Series(thread, list(map(assign, targets, values)))
            wait = st.Await(thread, [clock, (edge, reset)], reset=reset)
            body: st.Statement = st.Branch(thread, resets, st.Series(thread, updates), (edge, reset))
        else:
            if rng.random() < 0.3:
                extra.append(parts.Filling(scope, memory := self.new_signal(scope, "memory")))
                updates.append(assign(memory))
            if rng.random() < 0.4:
                updates.append(self.simple(Context(thread), self.pick(SIMPLE)))
            wait, body = st.Await(thread, [clock]), st.Series(thread, updates)
        return [*extra, parts.Process(scope, st.Loop(thread, "always", "", 0, st.Series(thread, [wait, body])))]

    def resettable(self, scope: Scope) -> list[parts.Part]:
        return self.flop(scope, has_reset=True)

    def stimulus(self, scope: Scope) -> list[parts.Part]:
        context = Context(self.new_thread(scope), depth=self.rng.choice([1, 2, 2, 3]))
        form = self.rng.choice(["", "", "repeat", *["always", "forever"] * self.finishes])
        series = st.Series(context.thread, [self.control(context.thread)] if form else [])
        self.growing.append((context, series))
        loop = st.Loop(context.thread, form, "", self.rng.randint(2, 9), series)
        return [parts.Process(scope, loop if form else series)]

    def observer(self, scope: Scope) -> list[parts.Part]:
        thread = self.new_thread(scope)
        body: list[st.Statement] = [self.control(thread, "" if self.finishes else "await")]
        body += self.rng.choice([[], [], [st.Delay(thread, [0])], [st.Delay(thread, [self.ticks()])]])
        body.append(st.Print(thread, self.name(".") if self.rng.random() < 0.2 else ""))
        form = self.rng.choice(self.observer_forms)
        return [parts.Process(scope, st.Loop(thread, form, "", 9, st.Series(thread, body)))]

    def operands(self, form: str) -> list[Signal]:
        kinds = ["variable", "wire", "follower", *["memory"] * (form != "@")]
        return list(dict.fromkeys(self.known(*kinds) for _ in range(self.rng.randint(1, 3))))

    def logic(self, scope: Scope) -> list[parts.Part]:
        form = self.rng.choice(["assign", "assign", "always_comb", "@*", "@"])
        inputs = self.operands(form)
        delay = self.rng.choice([0, *self.flop_delays]) * (form != "always_comb")
        operator = "<=" if form[0] == "@" and (delay or self.rng.random() < 0.2) else "="
        signal = self.new_signal(scope, "wire" if form == "assign" and not delay else "follower")
        return [parts.Logic(scope, signal, form, inputs, None, operator, delay)]

    def latch(self, scope: Scope) -> list[parts.Part]:
        form = self.rng.choice(["always_latch", "@*", "@"])
        inputs, enable = self.operands(form), self.known("variable", width=1)
        operator = self.rng.choice(["=", "<="]) if form[0] == "@" else "="
        return [parts.Logic(scope, self.new_signal(scope, "follower"), form, inputs, enable, operator)]

    def gate(self, scope: Scope) -> list[parts.Part]:
        operator = self.rng.choice(["and", "and", "or", "not"])
        inputs = [self.known("variable", width=1) for _ in range(1 if operator == "not" else 2)]
        signal = self.new_signal(scope, "wire", 1)
        levels = [each.start for each in inputs]
        signal.start = int({"and": all(levels), "or": any(levels), "not": not levels[0]}[operator])
        return [parts.Gate(scope, signal, operator, inputs)]

    def monitor(self, scope: Scope) -> list[parts.Part]:
        if any(isinstance(part, parts.Monitor) for part in self.parts):
            raise RaceError
        return [parts.Monitor(scope, [self.known("variable", "wire", "follower") for _ in range(3)])]

    # Text

    def declaration(self, signal: Signal, is_port: bool) -> str:
        rest = f"{packed(signal)}{signal.name}"
        if signal.kind in ("event", "memory"):
            return f"event {signal.name}" if signal.kind == "event" else f"reg {rest} [0:{DEPTH - 1}]"
        is_set_later = any(isinstance(p, parts.Clock) and p.signal is signal and not p.is_declared for p in self.parts)
        if signal.kind == "variable":
            rest += f" = {signal.width}'d{signal.start}" * (not is_set_later)
        return "output " * is_port + f"{({'variable': 'reg', 'wire': 'wire'}).get(signal.kind, 'bit')} {rest}"

    def ending(self) -> list[str]:
        top = self.scopes[0]
        settled = [signal for signal in self.signals if signal.kind != "event"]
        lines = []
        if self.finishes:
            ticks = self.grid * self.rng.randint(30, 120) + self.rng.choice([0, 0, 1])
            step = self.timing.line.whole_steps(self.timing.line.after(START, ticks))
            settled = [signal for signal in settled if not self.timing.changes(signal) & step]
            lines.append(f'initial begin {top.delay(ticks)} $display("%0t finish", $realtime); $finish(0); end')
        if self.rng.random() < 0.3 and settled:
            formats = " ".join(f"{signal.name}=%h" for signal in settled)
            lines.append(f'final $display("final {formats}", {", ".join(map(top.operand, settled))});')
        return lines

    def source(self) -> str:
        top = self.scopes[0]
        bodies = {
            scope: [part.text(self.timing) for part in self.parts if part.scope is scope] for scope in self.scopes
        }
        bodies[top] += self.ending()
        modules: list[str] = []
        wires: list[str] = []
        instances: list[str] = []
        outputs = [
            signal
            for signal in self.signals
            if signal.home != "tb" and any(signal in scope.inputs for scope in self.scopes) and self.rng.random() < 0.7
        ]
        for scope in reversed(self.scopes):
            own = [signal for signal in self.signals if signal.home == scope.path]
            ports = [f"input {packed(signal)}{signal.name}" for signal in scope.inputs]
            ports += [self.declaration(signal, is_port=True) for signal in own if signal in outputs]
            items = [f"{self.declaration(signal, is_port=False)};" for signal in own if signal not in outputs]
            if scope is top:
                items += wires + instances
                items += ["reg awake = 0;", "initial awake <= 1;"] * any("awake" in "".join(b) for b in bodies.values())
            else:
                wires += [f"wire {packed(signal)}{signal.name};" for signal in own if signal in outputs]
                actuals = [each.name if each in outputs else top.target(each) for each in scope.inputs]
                actuals += [signal.name for signal in own if signal in outputs]
                instances.append(f"{scope.instance}_module {scope.instance}({', '.join(actuals)});")
            self.rng.shuffle(bodies[scope])
            head = f"module {f'{scope.instance}_module' if scope.instance else 'tb'}({', '.join(ports)});"
            body = st.indented("\n".join(items + scope.items + bodies[scope]))
            modules.append(f"`timescale {scope.unit} / {scope.precision}\n{head}\n{body}\nendmodule\n")
        return "\n".join(modules)


def random_testbench(seed: int) -> str:
    builder = Builder(seed)
    builder.add(builder.clock)
    if builder.rng.random() < 0.7:
        builder.add(builder.stimulus)
    for _ in range(builder.rng.choice([3, 6, 10, 16])):
        builder.add(getattr(builder, builder.pick(PARTS)))
        for _ in range(builder.rng.randint(0, min(4, 2 * len(builder.growing)))):
            builder.extend()
    for _ in range(builder.rng.randint(1, 2)):
        builder.add(builder.observer)
    return builder.source()
