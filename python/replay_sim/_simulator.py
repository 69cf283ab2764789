import atexit
import codecs
import sys
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Self

from numpy.typing import ArrayLike

from replay_sim import _core
from replay_sim._design import Design, StrPath, as_list
from replay_sim._state import Ending, Signals, State
from replay_sim._values import maybe_whole, whole

type Output = Callable[[bytes], object]


class Failure(AssertionError):
    """An assertion of the design has failed, or it has called $fatal."""

    def __init__(self, ending: Ending) -> None:
        super().__init__(ending)
        self.ending = ending

    def __str__(self) -> str:
        ending = self.ending
        place = f" at {ending.source}" if ending.source else ""
        others = f", and in {ending.count - 1} more" if ending.count > 1 else ""
        return f"{ending.reason}{place} in cycle {ending.cycle} of instance {ending.instance}{others}"


def use_device(number: int) -> None:
    """From now on, every GPU backend of this process takes its device of this number."""
    _core.use_device(whole(number, "the device", 31))


def _to_stdout() -> Output:
    decode = codecs.getincrementaldecoder("utf-8")("replace").decode
    return lambda data: sys.stdout.write(decode(data))


class Simulator(Signals):
    """Instances of a design that go on when they are told to. `output` gets the bytes that they print."""

    def __init__(
        self,
        design: Design,
        *,
        instances: int | None = None,
        seed: int = 0,
        init: str = "zero",
        shard: tuple[int, int] | None = None,
        backend: str = "auto",
        output: Output | None = None,
    ) -> None:
        if instances == 0:
            raise _core.Error("instances must be at least 1")
        options = backend, whole(instances or 0, "instances", 32), whole(seed, "seed"), init, shard
        self._begin(_core.Simulator.start(design._core, *options, output or _to_stdout()), design, shard is not None)

    @classmethod
    def resume(
        cls,
        file: StrPath,
        *,
        design: Design | None = None,
        backend: str = "auto",
        output: Output | None = None,
        allow: StrPath | Sequence[StrPath] = (),
    ) -> Self:
        """Goes on from a run's last checkpoint, and appends to it. Only a model with its own kernels needs `design`."""
        core = _core.Simulator.resume(
            file, backend, design._core if design else None, output or _to_stdout(), as_list(allow)
        )
        resumed = cls.__new__(cls)
        resumed._begin(core, Design(core.design()), False)
        return resumed

    def _begin(self, core: _core.Simulator, design: Design, is_shard: bool) -> None:
        super().__init__(core, design, is_shard or core.instances() > 1)
        self._core = core
        self._note_endings()
        _open.add(self)

    def _note_endings(self) -> None:
        self._running = self._core.running()
        ended = self.endings if self._running < self._core.instances() else []
        self._failures = {(ending.reason, ending.source, ending.count) for ending in ended}

    @property
    def running(self) -> int:
        """How many instances have not ended."""
        return self._core.running()

    @property
    def endings(self) -> list[Ending]:
        """Failures first, and then the earliest first."""
        return [Ending(*fields) for fields in self._core.endings()]

    @property
    def unfinished(self) -> list[str]:
        """A line for each script, input file or schedule of a peripheral that has not got to its end."""
        return self._core.unfinished()

    def step(self, cycles: float = 1, *, check: bool = True) -> None:
        """Goes on until so many cycles have passed or all instances have ended. With `check`, it then raises Failure if
        any has failed on the way."""
        if self._core.step(whole(cycles, "cycles")) == self._running:
            return
        known = self._failures
        self._note_endings()
        for ending in self.endings if check else ():
            if ending.failed and (ending.reason, ending.source, ending.count) not in known:
                raise Failure(ending)

    def set(self, name: str, value: ArrayLike, instance: int | None = None) -> None:
        """Sets an input, a register or a memory as the next cycle starts. An array may give each instance its own."""
        kind, instance = self.design._type(name), maybe_whole(instance, "instance")
        if kind.kind == "U":
            raise _core.Error(f"cannot set {name}: only the testbench can change a string or a container")
        if isinstance(value, str) and kind.enumerators:
            value = kind.value_named(value)
        if isinstance(value, int) and kind.width <= 64 and not kind.shape and kind.kind != "f":
            self._core.set(name, kind.bits(value), instance)
        else:
            self._core.write(name, kind.encode(value, self._core.instances() if instance is None else 1), instance)

    def __setitem__(self, name: str, value: ArrayLike) -> None:
        self.set(name, value)

    def capture(self, instance: int | None = None) -> State:
        """A copy in memory of all instances or one, with what has been set."""
        return State(self._core.capture(maybe_whole(instance, "instance")), self.design)

    def restore(self, state: State, instance: int | None = None) -> None:
        """Takes a state of as many instances, or copies a state of one into each, or into the one that is named."""
        self._core.restore(state._core, maybe_whole(instance, "instance"))
        self._note_endings()

    @contextmanager
    def recording(self, file: StrPath, *, every: int | None = None, replace: bool = False) -> Iterator[None]:
        """Records the cycles of a `with` block in a run file, which is complete however the block ends."""
        self._core.record(file, whole(every or 0, "every"), replace)
        try:
            yield
        finally:
            self._core.end_recording()

    @contextmanager
    def waveform(
        self, file: StrPath, names: str | Sequence[str] = (), *, instance: int | None = None
    ) -> Iterator[None]:
        """Writes the cycles of a `with` block as VCD or FST: the signals that these names or globs select, or all."""
        self._core.write_waveform(file, as_list(names), maybe_whole(instance, "instance"))
        try:
            yield
        finally:
            self._core.end_waveform()

    def close(self) -> None:
        """Completes the file that `resume` appends to, and frees the device."""
        self._core.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()


_open: weakref.WeakSet[Simulator] = weakref.WeakSet()


@atexit.register
def _close_all() -> None:
    """Python need not destroy what is still alive as it exits, and a run would lose its last cycles."""
    for simulator in list(_open):
        simulator.close()
