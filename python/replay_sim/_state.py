from dataclasses import dataclass
from typing import Any

from replay_sim import _core
from replay_sim._design import Design
from replay_sim._values import maybe_whole


@dataclass(frozen=True)
class Ending:
    """The instances that ended for one cause. `cycle` and `instance` are of the earliest."""

    failed: bool
    reason: str
    source: str
    count: int
    cycle: int
    instance: int


class Signals:
    """Reads signals by name: a number for one instance, or an array with an axis for the instances of a sweep."""

    def __init__(self, core: _core.State | _core.Simulator, design: Design, is_sweep: bool) -> None:
        self._reader = core
        self._is_sweep = is_sweep
        self.design = design

    @property
    def cycle(self) -> int:
        return self._reader.cycle()

    @property
    def instances(self) -> range:
        """Their global numbers."""
        first = self._reader.first_instance()
        return range(first, first + self._reader.instances())

    def get(self, name: str, instance: int | None = None) -> Any:
        if self.design._type(name).kind == "U":
            return self._texts(name, maybe_whole(instance, "instance"))
        words = self._reader.read(name, maybe_whole(instance, "instance"))
        count = self._reader.instances() if self._is_sweep and instance is None else None
        return self.design._type(name).decode(words, count)

    def _texts(self, name: str, instance: int | None) -> str | list[str]:
        state = self._reader if isinstance(self._reader, _core.State) else self._reader.capture(instance)
        if self._is_sweep and instance is None:
            return [state.text(name, each) for each in self.instances]
        return state.text(name, instance)

    def __getitem__(self, name: str) -> Any:
        return self.get(name)

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__} of instances {self.instances.start} to {self.instances[-1]} at cycle {self.cycle}>"
        )


class State(Signals):
    """Some instances at one cycle, from `Simulator.capture` or `Recording.at`."""

    def __init__(self, core: _core.State, design: Design) -> None:
        super().__init__(core, design, core.instances() > 1)
        self._core = core

    @property
    def digest(self) -> str:
        """As `replay info` gives it for a run that stops here."""
        return self._core.digest()
