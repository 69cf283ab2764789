"""Random procedural code: statements with loops and jumps, and the functions and tasks that hold them."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from campaigns.expressions import Expressions, Function, Vector, literal


@dataclass(frozen=True)
class Statements:
    """Builds statements that assign only `targets`, with `=`. All of those have a value already."""

    source: Expressions
    targets: Sequence[Vector]
    new_name: Callable[[str], str]
    tasks: Sequence[Function] = ()  # Each takes its inputs, and then an output and an inout.
    jumps: Sequence[str] = field(default=())  # The statements that leave what this code is in.

    @property
    def rng(self) -> random.Random:
        return self.source.rng

    def within(self, *jumps: str) -> "Statements":
        """For a named block. Icarus 13 crashes or goes on after any jump out of it but a plain return."""
        kept = self.jumps if len(self.jumps) == 1 and self.jumps[0].startswith("return") else []
        return replace(self, jumps=[*kept, *jumps])

    def some(self, depth: int) -> str:
        return "\n".join(self.one(depth) for _ in range(self.rng.randint(1, 2)))

    def block(self, depth: int) -> str:
        return f"begin\n{self.some(depth)}\nend"

    def one(self, depth: int) -> str:
        simple: list[Callable[[], str]] = [self.assignment, self.assignment, self.compound]
        simple += [self.call] * bool(self.tasks) + [self.jump] * bool(self.jumps)
        if depth == 0 or self.rng.random() < 0.3:
            return self.rng.choice(simple)()
        return self.rng.choice([self.branch, self.case, self.loop, self.loop, self.named_block])(depth - 1)

    def assignment(self) -> str:
        vector = self.rng.choice(self.targets)
        part = self.source.moving_select(vector, may_leave_range=True)
        return f"{self.rng.choice([vector.name, vector.name, part])} = {self.source.any(1)};"

    def compound(self) -> str:
        name, operator = self.rng.choice(self.targets).name, self.rng.choice(["+=", "-=", "^=", "|=", "++", "--"])
        return f"{name}{operator};" if operator in ("++", "--") else f"{name} {operator} {self.source.bits(64)};"

    def call(self) -> str:
        task = self.rng.choice(self.tasks)
        outputs = (vector.name for vector in self.rng.sample(self.targets, 2))
        return f"{task.name}({', '.join([*(self.source.any(0) for _ in range(task.inputs)), *outputs])});"

    def jump(self) -> str:
        return f"if ({self.source.condition(0)}) {self.rng.choice(self.jumps)}"

    def branch(self, depth: int) -> str:
        otherwise = f" else {self.block(depth)}" * self.rng.randrange(2)
        return f"if ({self.source.condition(1)}) {self.block(depth)}{otherwise}"

    def case(self, depth: int) -> str:
        labels = [f"2'd{label}" for label in self.rng.sample(range(4), 2)] + ["default"] * self.rng.randrange(2)
        arms = (f"{label}: {self.block(depth)}" for label in labels)
        return "\n".join([f"case ({self.source.bits(2)})", *arms, "endcase"])

    def loop(self, depth: int) -> str:
        """Its counter can be read within it. Some loops end early, on a signal."""
        counter, turns = Vector(self.new_name("i"), 4), self.rng.randint(1, 4)
        source = replace(self.source, vectors=[*self.source.vectors, counter])
        i, kind = counter.name, self.rng.randrange(4)
        # Icarus 13 does not count a turn of `repeat` that ends with `continue`.
        jumps = ("break;", "break;" if kind == 3 else "continue;")
        body = replace(self.within(*jumps), source=source).some(depth)
        loops = [
            f"for ({i} = 0; {i} < {turns}; {i}++) begin\n{body}\nend",
            f"{i} = 0; while ({i} < {turns} && {self.source.condition(0)}) begin\n{i}++;\n{body}\nend",
            f"{i} = 0; do begin\n{i}++;\n{body}\nend while ({i} < {turns});",
            # Icarus 13 repeats for ever if the count is x, as a net is at first.
            f"{i} = 0; repeat (int'({self.source.bits(2)})) begin\n{i}++;\n{body}\nend",
        ]
        return f"begin : {self.new_name('b')}\nreg [3:0] {i};\n{loops[kind]}\nend"

    def named_block(self, depth: int) -> str:
        name = self.new_name("b")
        return f"begin : {name}\n{self.within(f'disable {name};').some(depth)}\nend"


def declarations(vectors: Sequence[Vector]) -> str:
    return "".join(f"reg {vector.declaration()};\n" for vector in vectors)


def starts(vectors: Sequence[Vector], source: Expressions) -> str:
    return "".join(f"{vector.name} = {source.any(0)};\n" for vector in vectors)


@dataclass(frozen=True)
class Subroutines:
    """Each reads only its arguments, and may call the functions that came before it."""

    rng: random.Random
    new_name: Callable[[str], str]
    new_vector: Callable[[str], Vector]
    functions: list[Function] = field(default_factory=list)
    tasks: list[Function] = field(default_factory=list)

    def body(self, inputs: Sequence[Vector], own: Sequence[Vector], kept: Sequence[Vector], leave: str) -> str:
        source = Expressions(self.rng, [*inputs, *own, *kept], functions=list(self.functions))
        statements = Statements(source, [*own, *kept], self.new_name, jumps=[leave])
        return starts(own, Expressions(self.rng, inputs)) + statements.some(2)

    def function(self) -> str:
        inputs, own = ([self.new_vector(prefix) for _ in range(self.rng.randint(1, 2))] for prefix in "av")
        result = replace(self.new_vector("f"), low=0, ascending=False)
        body = self.body(inputs, own, [], f"return {own[-1].name};")
        self.functions.append(Function(result.name, len(inputs)))
        arguments = ", ".join(f"input {vector.declaration()}" for vector in inputs)
        head = f"function {self.rng.choice(['', 'automatic '])}{result.declaration()}({arguments});"
        return f"{head}\n{declarations(own)}{body}\nreturn {' ^ '.join(vector.name for vector in own)};\nendfunction"

    def task(self) -> str:
        given, out, both = (self.new_vector(prefix) for prefix in "aoz")
        self.tasks.append(Function(self.new_name("t"), 1))
        arguments = f"input {given.declaration()}, output {out.declaration()}, inout {both.declaration()}"
        body = self.body([given], [out], [both], "return;")
        return f"task automatic {self.tasks[-1].name}({arguments});\n{body}\nendtask"

    def counting_function(self, count: Vector) -> tuple[Function, str]:
        """Its side effect is the same in any order, so it shows only how often it was called."""
        name = self.new_name("n")
        return Function(name, 1), f"function [7:0] {name}(input [7:0] x); {count.name}++; return x; endfunction"

    def initial_block(self, vector: Vector) -> str:
        scratch = self.new_vector("v")
        source = Expressions(self.rng, [vector, scratch], functions=list(self.functions))
        first = "".join(f"{each.name} = {literal(self.rng, each.width)};\n" for each in (vector, scratch))
        body = Statements(source, [vector, scratch], self.new_name, list(self.tasks)).some(2)
        return f"initial begin : {self.new_name('b')}\n{declarations([scratch])}{first}{body}\nend"
