"""All that the package has at its top."""

from replay_sim import _core
from replay_sim._core import Error
from replay_sim._design import Design, load
from replay_sim._recording import Bisection, Difference, Match, Mismatch, Recording, merge, open
from replay_sim._simulator import Failure, Simulator, use_device
from replay_sim._state import Ending, State

__version__ = _core.version()
__all__ = [
    "Bisection",
    "Design",
    "Difference",
    "Ending",
    "Error",
    "Failure",
    "Match",
    "Mismatch",
    "Recording",
    "Simulator",
    "State",
    "load",
    "merge",
    "open",
    "use_device",
]
