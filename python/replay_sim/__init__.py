"""Simulates Verilog designs and GPU kernels, records the run, and goes back to any cycle of it."""

from importlib import import_module
from typing import TYPE_CHECKING

# The library and NumPy are loaded at their first use, since `replay_sim.cocotb` and the commands need neither.
if TYPE_CHECKING:
    from replay_sim._public import *  # noqa: F403
    from replay_sim._public import __version__ as __version__
else:

    def __dir__() -> list[str]:
        return [*import_module("replay_sim._public").__all__, "__version__"]

    def __getattr__(name: str) -> object:
        # `from replay_sim import _core` asks here first, and then imports that module.
        is_private = name.startswith("_") and name not in ("__all__", "__version__")
        if is_private or name == "cocotb" or not hasattr(public := import_module("replay_sim._public"), name):
            raise AttributeError(f"module 'replay_sim' has no attribute {name!r}")
        return globals().setdefault(name, getattr(public, name))
