"""Between the library's 32-bit words, and Python's numbers and arrays."""

import operator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from replay_sim._core import Error


def _integer(value: SupportsIndex | float, name: str) -> int:
    """A float counts as the decimal that was typed for it, as it does in a flag."""
    if not isinstance(value, float):
        return operator.index(value)
    if not value.is_integer():
        raise Error(f"{name} must be a whole number, not {value}")
    return int(Decimal(str(value)))


def whole(value: SupportsIndex | float, name: str, bits: int = 64) -> int:
    """A count, which may be written as 1e6."""
    number = _integer(value, name)
    if number < 0 or number >> bits:
        raise Error(f"{name} must be from 0 to {2**bits - 1}, not {value}")
    return number


def maybe_whole(value: SupportsIndex | float | None, name: str) -> int | None:
    return None if value is None else whole(value, name)


class Enumerator(int):
    """The value of an enum: a number that also has its `name`."""

    name: str


@dataclass(frozen=True, slots=True)
class Type:
    name: str
    width: int
    shape: tuple[int, ...]
    kind: str  # NumPy's letter for numbers or text, or "" for a design's bits.
    enumerators: dict[str, int]

    @property
    def words(self) -> int:
        return (self.width + 31) // 32

    def decode(self, words: bytes, instances: int | None) -> Any:
        """With no count of instances, the result has no axis for them."""
        if instances is None and not self.shape and not self.kind:
            number = int.from_bytes(words, "little")
            return self.named(number) if self.enumerators else number
        values: NDArray[Any]
        if self.width > 64:
            size = 4 * self.words
            values = np.array(
                [int.from_bytes(words[i : i + size], "little") for i in range(0, len(words), size)], object
            )
        else:
            size = self.width // 8 if self.kind else 4 * self.words
            values = np.frombuffer(words, f"<u{4 * self.words}").astype(f"u{size}").view(f"{self.kind or 'u'}{size}")
        values = values.reshape(self.shape if instances is None else (instances, *self.shape))
        return values.item() if values.ndim == 0 else values

    def named(self, number: int) -> Enumerator:
        value = Enumerator(number)
        value.name = next((name for name, own in self.enumerators.items() if own == number), "")
        return value

    def value_named(self, name: str) -> int:
        if name not in self.enumerators:
            raise Error(f"{self.name} has no value named {name!r}, only {', '.join(self.enumerators)}")
        return self.enumerators[name]

    def bits(self, value: int) -> int:
        """A negative number stands for its two's complement."""
        if not -(1 << self.width - 1) <= value < 1 << self.width:
            raise Error(f"{value} does not fit the {self.width} bits of {self.name}")
        return value & (1 << self.width) - 1

    def encode(self, given: ArrayLike, instances: int) -> NDArray[np.uint32]:
        """One value or memory for all instances, or one for each."""
        # NumPy would make floats of a list that has both negative numbers and ones of 64 bits.
        values = given if isinstance(given, np.ndarray) else np.array(given, float if self.kind == "f" else object)
        if values.shape not in (self.shape, (instances, *self.shape)):
            wanted = f"the shape {self.shape}" if self.shape else "one number"
            raise Error(
                f"{self.name} takes {wanted}, or {(instances, *self.shape)} for all instances, not {values.shape}"
            )
        if self.kind == "f":
            values = values.astype(f"f{self.width // 8}").view(f"u{self.width // 8}")
        if isinstance(given, float) and self.kind != "f" and given.is_integer() and abs(given) < 2**53:
            values = np.array(int(given), object)
        if values.dtype.kind not in "biuO":
            raise TypeError(f"{self.name} takes whole numbers, not {values.dtype}")
        if values.dtype.kind == "O" or self.width > 64:
            numbers = (self.bits(operator.index(value)) for value in values.ravel().tolist())
            return np.frombuffer(b"".join(number.to_bytes(4 * self.words, "little") for number in numbers), np.uint32)
        for extreme in (values.min(), values.max()):
            self.bits(int(extreme))
        words = values.astype(f"u{4 * self.words}", order="C").ravel()
        words &= (1 << self.width) - 1
        return words.view(np.uint32)
