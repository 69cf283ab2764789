"""8N1 frames as the level of a line in each cycle."""

from collections.abc import Sequence


def frame(byte: int, cycles_per_bit: int, stop: int = 1) -> list[int]:
    bits = [0, *(byte >> bit & 1 for bit in range(8)), stop]
    return [bit for bit in bits for _ in range(cycles_per_bit)]


def decode(levels: Sequence[int], cycles_per_bit: int) -> list[tuple[int, int]]:
    """Each byte, after the cycle in the middle of its stop bit."""
    found = []
    cycle = 1
    while (stop := cycle + cycles_per_bit // 2 + 9 * cycles_per_bit) < len(levels):
        if levels[cycle - 1] and not levels[cycle]:
            found.append((stop, sum(levels[stop - (8 - bit) * cycles_per_bit] << bit for bit in range(8))))
            cycle = stop
        cycle += 1
    return found
