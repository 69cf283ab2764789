from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from replay_sim import _core
from replay_sim._design import Design, StrPath, as_list
from replay_sim._state import Ending, State
from replay_sim._values import maybe_whole, whole


@dataclass(frozen=True, order=True)
class Match:
    """An expression holds at every cycle from `first` to `last`."""

    instance: int
    first: int
    last: int


@dataclass(frozen=True, order=True)
class Mismatch:
    """Re-executing the cycles from `first` to `last` does not give what was recorded."""

    first: int
    last: int
    instance: int


@dataclass(frozen=True)
class Difference:
    name: str
    a: int
    b: int
    source: str
    instance_source: str = ""  # Within a library cell: where that is instantiated.
    members: tuple[str, ...] = ()  # Those of a struct that differ.


@dataclass(frozen=True)
class Bisection:
    """`cycle` is the first whose state differs, and `cause` the file and line that made it so, if that is known."""

    cycle: int | None
    instance: int
    signals: list[Difference]
    observable_cycle: int | None
    cause: str
    caveats: list[str]

    @property
    def diverged(self) -> bool:
        return self.cycle is not None


class Recording:
    """A run file, as of its last commit when `open` was called."""

    def __init__(self, core: _core.Recording) -> None:
        self._core = core
        self.design = Design(core.design())
        self.first_cycle = core.first_cycle()
        self.last_cycle = core.last_cycle()
        self.instances = range(core.first_instance(), core.first_instance() + core.instances())
        self.digest = core.digest()
        self.history = core.history()

    def __repr__(self) -> str:
        first, last = self.instances.start, self.instances[-1]
        return f"<Recording of instances {first} to {last}, cycles {self.first_cycle} to {self.last_cycle}>"

    @property
    def checkpoints(self) -> list[int]:
        return self._core.checkpoints()

    @property
    def endings(self) -> list[Ending]:
        return [Ending(*fields) for fields in self._core.endings()]

    def log(self, ring: str = "", *, instance: int | None = None) -> bytes:
        """As `replay log` prints a ring or a table. By default, it is what the run printed."""
        return self._core.log(ring, maybe_whole(instance, "instance"))

    def at(self, cycle: float, instance: int | None = None, *, backend: str = "auto") -> State:
        """All instances, or one, at any cycle."""
        return State(self._core.at(whole(cycle, "cycle"), maybe_whole(instance, "instance"), backend), self.design)

    def find(
        self,
        expression: str,
        *,
        first: float | None = None,
        last: float | None = None,
        instance: int | None = None,
        shard: tuple[int, int] = (0, 1),
        backend: str = "auto",
    ) -> Match | None:
        """The first cycle at which a Verilog expression holds, in the first instance in which it does then."""
        found = self._core.find(expression, *_limits(first, last, instance), shard, backend, False)
        return Match(*found[0]) if found else None

    def find_all(
        self,
        expression: str,
        *,
        first: float | None = None,
        last: float | None = None,
        instance: int | None = None,
        shard: tuple[int, int] = (0, 1),
        backend: str = "auto",
    ) -> list[Match]:
        """By instance, and then by cycle."""
        return [
            Match(*one) for one in self._core.find(expression, *_limits(first, last, instance), shard, backend, True)
        ]

    def verify(self, *, shard: tuple[int, int] = (0, 1), backend: str = "auto") -> Mismatch | None:
        """Re-executes the intervals, and returns the earliest that differs. It raises Error if the file is damaged."""
        found = self._core.verify(shard, backend)
        return Mismatch(*found) if found else None

    def bisect(
        self,
        other: "Recording | Design | None" = None,
        *,
        backend: str = "auto",
        exhaustive: bool = False,
        only: str | Sequence[str] = (),
        ignore: str | Sequence[str] = (),
    ) -> Bisection:
        """Compares this run (a) with a second one, with a design that is run as it was, or on another backend."""
        if not isinstance(other, Recording | Design | None):
            raise TypeError(f"bisect takes what replay_sim.open() or replay_sim.load() gives, not {other!r}")
        run = other._core if isinstance(other, Recording) else None
        design = other._core if isinstance(other, Design) else None
        found = self._core.bisect(run, design, backend, exhaustive, as_list(only), as_list(ignore))
        cycle, instance, signals, observable, cause, caveats = found
        differences = [
            Difference(name, int(a, 16), int(b, 16), source, cell, tuple(members))
            for name, a, b, source, cell, members in signals
        ]
        return Bisection(cycle, instance, differences, observable, cause, caveats)


def _limits(first: float | None, last: float | None, instance: int | None) -> tuple[int | None, int | None, int | None]:
    return maybe_whole(first, "first"), maybe_whole(last, "last"), maybe_whole(instance, "instance")


def open(file: StrPath, *, design: Design | None = None) -> Recording:
    """Opens a run file. A model with its own kernels needs `design` for all but its checkpoints and logs."""
    return Recording(_core.Recording.open(file, design._core if design else None))


def merge(shards: Iterable[StrPath], file: StrPath, *, replace: bool = False) -> Recording:
    """Joins the shards of a sweep, given in any order, into the run that they make together."""
    _core.merge(list(shards), file, replace)
    return open(file)
