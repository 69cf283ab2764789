"""What the benchmark runs. Building it needs Yosys and Verilator, and running it needs neither."""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness import sorter, verilator
from harness.program import Replay
from harness.rtl import EXAMPLES


def servant_configurations() -> dict[str, str]:
    """The Servant example running Zephyr's dining philosophers, which never stop printing."""
    example = (EXAMPLES / "servant/sim.toml").read_text()
    with_uart = example.replace('zephyr_hello.hex"', 'zephyr_phil.hex", memsize = 32768')
    monitor = Path(__file__).with_name("wishbone_monitor.toml").read_text()
    return {"bare": with_uart.partition("[[uart]]")[0], "uart": with_uart, "monitored": with_uart + monitor}


@dataclass(frozen=True)
class Inputs:
    folder: Path

    @property
    def baseline(self) -> Path:
        return self.folder / "sorter-verilator"

    @property
    def baseline_description(self) -> Path:
        return self.baseline.with_suffix(".txt")

    def design(self, name: str) -> Path:
        return self.folder / f"{name}.design"

    def build(self, processor: str) -> None:
        """`processor` is a value for -march."""
        flags = ("-O3", f"-march={processor}", "-fno-stack-protector", "-fcf-protection=none")
        with tempfile.TemporaryDirectory() as scratch:
            shutil.copy(sorter.build_verilator(Path(scratch), flags), self.baseline)
        self.baseline_description.write_text(f"{verilator.version()} -O3, g++ {' '.join(flags)}")
        Replay()("compile", sorter.FOLDER / "sim.toml", "-o", self.design("sorter"))
        for name, text in servant_configurations().items():
            config = self.design(name).with_suffix(".toml")
            config.write_text(text)
            Replay()("compile", config, "-o", self.design(name))
