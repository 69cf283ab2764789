"""Seeded random modules that are free of races and of x, and print all their values at each rise of clk0.

A flop on a primary or gated clock acts before anything has changed, so it may read anything. A flop on a divided clock,
and a latch that a flop opens, act just as other values change. They read only flops, which all change at once.
"""

import random
from dataclasses import dataclass, replace

from harness.icarus import Clock

from campaigns.expressions import Expressions, Memory, Vector, literal, random_width
from campaigns.procedures import Statements, Subroutines, declarations, starts


def random_clocks(seed: int) -> list[Clock]:
    rng = random.Random(seed)
    others = [Clock(f"clk{i}", 2 * rng.randint(2, 12), rng.choice([0, rng.randrange(20)])) for i in (1, 2)]
    return [Clock("clk0"), *others]


@dataclass(frozen=True)
class Domain:
    event: str
    divided: bool = False


class Module:
    def __init__(self, seed: int) -> None:
        self.seed, self.rng = seed, random.Random(seed)
        self.lines: list[str] = []
        self.names = 0
        self.flops: list[Vector] = []
        self.vectors: list[Vector] = []
        self.memories: list[Memory] = []
        self.subroutines = Subroutines(self.rng, self.new_name, self.new_vector)
        self.from_flops = Expressions(self.rng, self.flops)
        self.from_all = Expressions(self.rng, self.vectors, self.memories, functions=self.subroutines.functions)

    def text(self) -> str:
        rng = self.rng
        for _ in range(2):
            self.add_source()
        self.lines += [self.subroutines.function() for _ in range(rng.choice([0, 1, 1, 2]))]
        self.lines += [self.subroutines.task() for _ in range(rng.randrange(2))]
        registers = [self.declare_flop(self.new_vector("r")) for _ in range(rng.randint(2, 4))]
        if rng.random() < 0.5:
            self.declare_memory()
        for _ in range(rng.randint(2, 4)):
            kinds = [self.add_wire, self.add_case_logic, self.add_latch, self.add_struct, self.add_procedure]
            rng.choices(kinds, [5, 2, 1, 1, 3])[0]()
        domains = [Domain("posedge clk0")] + [self.add_domain() for _ in range(rng.choice([0, 0, 1, 2, 3]))]
        for register in registers:
            self.drive_register(register, rng.choice(domains))
        for memory in self.memories:
            self.drive_memory(memory, [domain for domain in domains if not domain.divided])
        shown = [vector.name for vector in self.vectors]
        shown += [f"{memory.entry.name}[{memory.base} + scan % {memory.depth}]" for memory in self.memories]
        return "\n".join(
            [
                f"module design{self.seed}(input clk0, input clk1, input clk2);",
                "reg started = 0;",
                "reg [7:0] scan = 0;",
                *self.lines,
                "always @(posedge clk0) begin",
                "started <= 1;",
                "scan <= scan + 8'd1;",
                f'$display("{self.seed}{" %h" * len(shown)}", {", ".join(shown)});',
                "end",
                "endmodule\n",
            ]
        )

    def new_name(self, prefix: str) -> str:
        self.names += 1
        return f"{prefix}{self.names}"

    def new_vector(self, prefix: str) -> Vector:
        rng = self.rng
        low = rng.choice([0, 0, 0, rng.randrange(40)])
        return Vector(self.new_name(prefix), random_width(rng), rng.random() < 0.4, low, rng.random() < 0.1)

    def declare_flop(self, vector: Vector) -> Vector:
        if self.rng.random() < 0.2:
            self.lines += [f"reg {vector.declaration()};", self.subroutines.initial_block(vector)]
        else:
            self.lines.append(f"reg {vector.declaration()} = {literal(self.rng, vector.width)};")
        self.flops.append(vector)
        self.vectors.append(vector)
        return vector

    def add_source(self) -> None:
        """A register that keeps changing, so that the module does not come to rest."""
        vector = self.declare_flop(Vector(self.new_name("s"), max(random_width(self.rng), 12), self.rng.random() < 0.4))
        turn = self.rng.randrange(1, vector.width)
        rotated = f"{{{vector.select(0, turn)}, {vector.select(turn, vector.width - turn)}}}"
        step = f"{vector.width}'h{self.rng.getrandbits(vector.width) | 1:x}"
        self.lines.append(f"always @(posedge clk0) {vector.name} <= {rotated} + {step};")

    def add_wire(self) -> None:
        vector = self.new_vector("w")
        value = replace(self.from_all, continuous=True).any(self.rng.randint(1, 3))
        self.lines.append(f"wire {vector.declaration()} = {value};")
        self.vectors.append(vector)

    def add_case_logic(self) -> None:
        vector = self.new_vector("c")
        body = f"{vector.name} = {self.from_all.any(0)};\n{self.case(vector, '=', self.from_all)}"
        self.lines += [f"reg {vector.declaration()};", f"always_comb begin\n{body}\nend"]
        self.vectors.append(vector)

    def add_struct(self) -> None:
        """Its members are assigned one by one, and read both that way and as a whole."""
        name = self.new_name("u")
        members = [Vector(self.new_name("p"), random_width(self.rng)) for _ in range(self.rng.randint(2, 3))]
        swapped = ", ".join(f"{name}.{member.name}" for member in reversed(members))
        whole = Vector(self.new_name("w"), sum(member.width for member in members))
        self.lines.append(f"struct packed {{\n{declarations(members)}}} {name} = 0;")
        for member in members:
            assignment = f"if ({self.from_all.condition(0)}) {name}.{member.name} <= {self.from_all.any(1)};"
            self.add_process(Domain("posedge clk0"), assignment)
        self.lines.append(f"wire {whole.declaration()} = {name} + {{{swapped}}};")
        self.vectors.append(whole)

    def add_procedure(self) -> None:
        """A clocked block that works in its own variables. One of them keeps its value, and one counts calls."""
        result, count = self.new_vector("r"), Vector(self.new_name("q"), 8)
        kept, scratch = self.new_vector("v"), self.new_vector("v")
        counting, text = self.subroutines.counting_function(count)
        self.lines += [f"reg {vector.declaration()} = 0;" for vector in (count, kept, result)]
        source = replace(self.from_all, vectors=[*self.vectors, kept, scratch], counting=counting)
        body = Statements(source, [kept, scratch], self.new_name, self.subroutines.tasks).some(3)
        first = f"{declarations([scratch])}{starts([scratch], self.from_all)}"
        last = f"{result.name} <= {kept.name} + {scratch.name} + {count.name};"
        self.lines += [text, f"always @(posedge clk0) begin : {self.new_name('b')}\n{first}{body}\n{last}\nend"]
        self.vectors.append(result)

    def add_latch(self) -> None:
        vector = self.new_vector("l")
        if self.rng.random() < 0.5:
            enable, data = self.rng.choice(["", "!"]) + self.primary_clock(), self.from_all.any(1)
        else:
            enable, data = self.from_flops.bits(1), self.from_flops.any(1)
        self.lines.append(f"reg {vector.declaration()} = {literal(self.rng, vector.width)};")
        self.lines.append(f"always_latch if ({enable}) {vector.name} <= {data};")
        self.vectors.append(vector)

    def primary_clock(self) -> str:
        return f"clk{self.rng.randrange(3)}"

    def add_control_flop(self, initial: int, data: str) -> str:
        """`data` may name the flop itself as SELF."""
        name = self.new_name("k")
        self.lines.append(f"reg {name} = {initial};")
        self.lines.append(f"always @(posedge {self.primary_clock()}) {name} <= {data.replace('SELF', name)};")
        return name

    def add_domain(self) -> Domain:
        edge, kind = self.rng.choice(["posedge", "posedge", "negedge"]), self.rng.randrange(4)
        clock = self.primary_clock()
        if kind == 0:
            data = self.rng.choice(["!SELF", f"SELF ^ {self.from_all.bits(1)}"])
            return Domain(f"{edge} {self.add_control_flop(0, data)}", divided=True)
        if kind == 1:
            enable, gated = self.new_name("e"), self.new_name("g")
            self.lines += [
                f"reg {enable} = 0;",
                f"always_latch if (!{clock}) {enable} <= {self.from_all.condition(0)};",
                f"wire {gated} = {clock} & {enable};",
            ]
            clock = gated
        return Domain(f"{edge} {clock}")

    def add_process(self, domain: Domain, body: str, reset_event: str = "", reset_branch: str = "") -> None:
        # Icarus sees a fall, from x, at time 0.
        guard = "if (started) " if domain.event.startswith("negedge") else ""
        self.lines.append(f"always @({domain.event}{reset_event}) {reset_branch}{guard}begin\n{body}\nend")

    def drive_register(self, vector: Vector, domain: Domain) -> None:
        source = self.from_flops if domain.divided else self.from_all
        body = "\n".join(self.statement(vector, source) for _ in range(self.rng.randint(1, 2)))
        if self.rng.random() < 0.75:
            self.add_process(domain, body)
            return
        edge, negation, idle = self.rng.choice([("posedge", "", 0), ("negedge", "!", 1)])
        rarely = f"{self.from_all.bits(1)} & {self.from_all.bits(1)}"
        reset = self.add_control_flop(idle, f"{negation}({rarely})")
        branch = f"if ({negation}{reset}) {vector.name} <= {literal(self.rng, vector.width)}; else "
        self.add_process(domain, body, f" or {edge} {reset}", branch)

    def assignment(self, vector: Vector, operator: str, source: Expressions, depth: int) -> str:
        width = self.rng.randint(1, vector.width)
        part = vector.select(self.rng.randint(0, vector.width - width), width)
        target = self.rng.choices([vector.name, part, source.moving_select(vector, may_leave_range=True)], [5, 1, 1])[0]
        return f"{target} {operator} {source.any(depth)};"

    def statement(self, vector: Vector, source: Expressions) -> str:
        kind = self.rng.randrange(6)
        if kind == 0:
            return self.case(vector, "<=", source)
        if kind == 1:
            return f"if ({source.condition(1)}) {self.assignment(vector, '<=', source, 2)}"
        return self.assignment(vector, "<=", source, 2)

    def case(self, vector: Vector, operator: str, source: Expressions) -> str:
        """Its arms may overlap, and need not cover every value."""
        keyword, digits = self.rng.choice([("case", "01"), ("casez", "01?"), ("casex", "01x")])
        labels = [f"3'b{''.join(self.rng.choices(digits, k=3))}" for _ in range(self.rng.randint(1, 3))]
        labels += ["default"] * self.rng.randrange(2)
        arms = [f"{label}: {self.assignment(vector, operator, source, 1)}" for label in labels]
        return "\n".join([f"{keyword} ({{{source.bits(2)}, {source.bits(1)}}})", *arms, "endcase"])

    def declare_memory(self) -> None:
        entry = Vector(self.new_name("m"), random_width(self.rng))
        memory = Memory(entry, self.rng.choice([0, 0, self.rng.randrange(100)]), self.rng.choice([2, 3, 4, 5, 8, 11]))
        first, last = memory.base, memory.base + memory.depth - 1
        fill = f"{entry.name}[i] = {literal(self.rng, entry.width)} + i"
        self.lines.append(f"reg {entry.declaration()} [{first}:{last}];")
        self.lines.append(f"initial for (int i = {first}; i <= {last}; i++) {fill};")
        self.memories.append(memory)

    def drive_memory(self, memory: Memory, domains: list[Domain]) -> None:
        """Two clocks may have an edge at once, so each writes bits of its own."""
        width = memory.entry.width
        split = self.rng.choice([width, self.rng.randint(1, width)])
        for low, high in ((0, split), (split, width)):
            if low < high:
                ports = [self.write_port(memory, low, high) for _ in range(self.rng.randint(1, 2))]
                self.add_process(self.rng.choice(domains), "\n".join(ports))

    def write_port(self, memory: Memory, low: int, high: int) -> str:
        if self.rng.random() < 0.5:
            low = self.rng.randrange(low, high)
            high = self.rng.randint(low + 1, high)
        mask = "" if high - low == memory.entry.width else f"[{high - 1}:{low}]"
        address = f"{memory.base} + {self.from_all.below(memory.depth + 2)}"
        return f"if ({self.from_all.condition(0)}) {memory.entry.name}[{address}]{mask} <= {self.from_all.any(1)};"


def random_source(seeds: range) -> str:
    """The modules of these seeds, side by side in `top`."""
    instances = [f"design{seed} d{seed}(clk0, clk1, clk2);" for seed in seeds]
    top = ["module top(input clk0, input clk1, input clk2);", *instances, "endmodule\n"]
    return "".join(Module(seed).text() for seed in seeds) + "\n".join(top)
