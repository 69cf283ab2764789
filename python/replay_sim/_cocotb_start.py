"""cocotb calls this in the simulator, through PYGPI_USERS, in place of its own first steps."""

import gc
import os
from importlib import import_module


def main() -> None:
    # A short test is mostly these imports. The collector would search them again and again, and once more at the end.
    gc.disable()
    import_module("cocotb.regression")
    gc.freeze()
    gc.enable()
    del os.environ["PYGPI_USERS"]
    import_module("pygpi.entry").load_entry()
