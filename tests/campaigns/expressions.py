"""Random Verilog expressions whose value is never x."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass

MAX_WIDTH = 600
BOUNDARIES = (1, 1, 2, 7, 8, 16, 31, 32, 33, 63, 64, 65, 96, 127, 128, 129)


@dataclass(frozen=True)
class Vector:
    name: str
    width: int
    signed: bool = False
    low: int = 0  # The smaller end of its range.
    ascending: bool = False

    def select(self, offset: int, width: int) -> str:
        """The bits from `offset` above the smaller end of the range."""
        low, high = self.low + offset, self.low + offset + width - 1
        return f"{self.name}[{low}:{high}]" if self.ascending else f"{self.name}[{high}:{low}]"

    def declaration(self) -> str:
        return f"{'signed ' * self.signed}{self.select(0, self.width).removeprefix(self.name)} {self.name}"


@dataclass(frozen=True)
class Memory:
    entry: Vector
    base: int
    depth: int


@dataclass(frozen=True)
class Function:
    name: str
    inputs: int


def random_width(rng: random.Random) -> int:
    return rng.choices(
        [rng.randint(1, 32), rng.choice(BOUNDARIES), rng.randint(33, 160), rng.randint(161, MAX_WIDTH)], [9, 7, 3, 1]
    )[0]


def literal(rng: random.Random, width: int, signed: bool = False) -> str:
    ones = (1 << width) - 1
    value = rng.choices([rng.getrandbits(width), rng.randrange(4) & ones, ones, 1 << width - 1], [4, 2, 1, 1])[0]
    return f"{width}'{'s' * signed}h{value:x}"


@dataclass(frozen=True)
class Expressions:
    """Builds expressions that read only the given vectors and memories.

    One unsigned operand makes a whole expression unsigned, so `signed` asks for one in which all are signed.
    """

    rng: random.Random
    vectors: Sequence[Vector]
    memories: Sequence[Memory] = ()
    # Only continuous assignments divide values of over 64 bits: in a procedure, Icarus 13 hangs on some of them.
    continuous: bool = False
    functions: Sequence[Function] = ()
    # It has a side effect, so it is called only where the standard says whether an operand is evaluated.
    counting: Function | None = None

    def any(self, depth: int) -> str:
        return self.value(depth, signed=self.rng.random() < 0.4)

    def value(self, depth: int, signed: bool) -> str:
        if depth == 0:
            return self.leaf(signed)
        kinds: dict[Callable[[int, bool], str], int] = {
            self.binary: 12,
            self.unary: 2,
            self.shift: 5,
            self.quotient: 4 if self.continuous else 1,
            self.power: 1,
            self.choice: 3,
            self.self_sized: 6,
            self.call: 4 * bool(self.functions),
        }
        return self.rng.choices(list(kinds), list(kinds.values()))[0](depth - 1, signed)

    def operand(self, depth: int, signed: bool) -> str:
        return self.value(self.rng.randint(0, depth), signed)

    def binary(self, depth: int, signed: bool) -> str:
        operator = self.rng.choice(["+", "+", "-", "-", "*", "&", "|", "^", "~^"])
        return f"({self.value(depth, signed)} {operator} {self.operand(depth, signed)})"

    def unary(self, depth: int, signed: bool) -> str:
        return f"({self.rng.choice('~-+')}{self.value(depth, signed)})"

    def shift(self, depth: int, signed: bool) -> str:
        count = self.rng.choices([self.bits(10), self.bits(4), str(self.rng.randrange(70)), self.any(0)], [3, 3, 2, 1])
        return f"({self.value(depth, signed)} {self.rng.choice(['<<', '>>', '<<<', '>>>', '>>>'])} {count[0]})"

    def quotient(self, depth: int, signed: bool) -> str:
        if not self.continuous:
            dividend, divisor = (self.cast(self.bits(64), signed) for _ in range(2))
            return self.cast(f"{{{divisor} == 0 ? {dividend} : {dividend} {self.rng.choice('/%')} {divisor}}}", signed)
        # Here Icarus 13 gives 0 for a value of over 64 bits, whose top bit is set, divided by 1.
        divisor, otherwise = self.leaf(signed), self.leaf(signed)
        return f"({{{divisor}}} <= 1 ? {otherwise} : {self.value(depth, signed)} {self.rng.choice('/%')} {divisor})"

    def power(self, _depth: int, signed: bool) -> str:
        """In braces, which keep it as narrow as its base."""
        base = self.bits(32)
        return self.cast(f"{{{self.cast(base, signed)} ** {self.bits(3)}}}", signed)

    def choice(self, depth: int, signed: bool) -> str:
        return f"({self.condition(depth)} ? {self.value(depth, signed)} : {self.operand(depth, signed)})"

    def call(self, depth: int, signed: bool) -> str:
        function = self.rng.choice(self.functions)
        arguments = ", ".join(self.any(self.rng.randint(0, depth)) for _ in range(function.inputs))
        return self.cast(f"{function.name}({arguments})", signed)

    def side_effect(self, counting: Function) -> str:
        first, second = (f"{counting.name}({self.bits(3)})" for _ in range(2))
        test = self.bits(1)
        return self.rng.choice(
            [f"({test} && {first})", f"({first} || {second})", f"({test} ? {first} : {self.bits(3)})"]
        )

    def self_sized(self, depth: int, signed: bool) -> str:
        kind = self.rng.randrange(4)
        if kind == 0:
            return self.cast(self.condition(depth), signed)
        if kind == 1:
            return self.cast(f"{{{self.any(depth)}, {self.bits(40)}}}", signed)
        if kind == 2:
            return self.cast(f"{{{self.rng.randint(2, 5)}{{{self.bits(40)}}}}}", signed)
        return f"{'$signed' if signed else '$unsigned'}({self.any(depth)})"

    def condition(self, depth: int) -> str:
        if self.counting and self.rng.random() < 0.3:
            return self.side_effect(self.counting)
        kind, signed = self.rng.randrange(8), self.rng.random() < 0.5
        if kind < 3:
            operator = self.rng.choice(["<", "<=", ">", ">="])
            return f"({self.operand(depth, signed)} {operator} {self.operand(depth, signed)})"
        if kind == 3:
            vector = self.rng.choice(self.vectors).name
            near = self.rng.choice([f"({vector} ^ {self.bits(1)})", self.leaf(signed)])
            return f"({vector} {self.rng.choice(['==', '!=', '===', '!=='])} {near})"
        if kind == 4:
            reduced = self.rng.choice([self.bits(3), self.operand(depth, signed)])
            return f"({self.rng.choice(['&', '|', '^', '~&', '~|', '~^', '!'])}{reduced})"
        if kind == 5:
            return f"({self.bits(2)} {self.rng.choice(['&&', '||'])} {self.operand(depth, signed)})"
        return self.bits(1)

    def leaf(self, signed: bool) -> str:
        kind = self.rng.randrange(10)
        if kind == 0:
            return literal(self.rng, self.rng.choice(BOUNDARIES), signed or self.rng.random() < 0.3)
        if kind == 1:
            return self.cast(self.bits(MAX_WIDTH), signed)
        if kind == 2:
            return self.cast(self.moving_select(self.rng.choice(self.vectors), may_leave_range=False), signed)
        if kind == 3 and self.memories:
            memory = self.rng.choice(self.memories)
            return self.cast(f"{memory.entry.name}[{memory.base} + {self.below(memory.depth)}]", signed)
        vector = self.rng.choice(self.vectors)
        return vector.name if vector.signed else self.cast(vector.name, signed)

    def bits(self, most: int) -> str:
        """An unsigned part of a vector."""
        vector = self.rng.choice(self.vectors)
        width = self.rng.randint(1, min(most, vector.width))
        return vector.select(self.rng.randint(0, vector.width - width), width)

    def below(self, limit: int) -> str:
        return f"({self.bits(10)} % {limit})"

    def moving_select(self, vector: Vector, may_leave_range: bool) -> str:
        width = self.rng.choice([1, self.rng.randint(1, vector.width)])
        offset = self.below(vector.width - width + 1 + 3 * may_leave_range)
        if self.rng.random() < 0.5:
            return f"{vector.name}[{vector.low} + {offset} +: {width}]"
        return f"{vector.name}[{vector.low + width - 1} + {offset} -: {width}]"

    @staticmethod
    def cast(text: str, signed: bool) -> str:
        return f"$signed({text})" if signed else text
