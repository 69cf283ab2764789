"""What the benchmark runs. Building it needs Verilator, and running it does not."""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness import sorter, verilator
from harness.program import Replay
from harness.rtl import EXAMPLES, Sources

from bench import cores, planted_bug, table_designs

TABLE_ROWS = 1 << 20


def baseline_flags(processor: str) -> tuple[str, ...]:
    """`processor` is a value for -march."""
    return ("-O3", f"-march={processor}", "-fno-stack-protector", "-fcf-protection=none")


def table_seed(instance: int) -> int:
    return (instance + 1) * 2654435761 % 2**31


def compile_sorter_with_table(design: Path) -> None:
    """The PicoRV32 example, with each instance's seed in a table."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(sorter.FOLDER, Path(scratch) / "sorter")
        with (folder / "seeds.csv").open("w") as table:
            table.write("seed\n")
            table.writelines(f"{table_seed(instance)}\n" for instance in range(TABLE_ROWS))
        config = folder / "sim.toml"
        config.write_text(config.read_text().partition("[inputs]")[0] + '[sweep]\ntable = "seeds.csv"\n')
        Replay()("compile", config, "-o", design)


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
        return cores.PICORV32.baseline(self.folder)

    @property
    def baseline_description(self) -> Path:
        return self.baseline.with_suffix(".txt")

    @property
    def traced_baseline(self) -> Path:
        return self.folder / "sorter-traced"

    def design(self, name: str) -> Path:
        return self.folder / f"{name}.design"

    def savable(self, name: str) -> Path:
        return self.folder / f"{name}-savable-verilator"

    def build_for_checkpoints(self, flags: tuple[str, ...]) -> None:
        Replay()("compile", cores.DESIGNS / "filler.toml", "-o", self.design("filler"))
        main, options = Path(__file__).with_name("savable_main.cpp"), ("-O3", "--no-assert", "--savable")
        for sources in (sorter.SOURCES, Sources("filler", [cores.DESIGNS / "filler.sv"])):
            with tempfile.TemporaryDirectory() as scratch:
                shutil.copy(verilator.build(sources, Path(scratch), main, options, flags), self.savable(sources.top))

    def build(self, processor: str) -> None:
        flags = baseline_flags(processor)
        cores.write_firmware(self.folder)
        for core in cores.ALL_CORES:
            cores.build(core, self.folder, flags)
        self.baseline_description.write_text(f"{verilator.version()} -O3, g++ {' '.join(flags)}")
        with tempfile.TemporaryDirectory() as scratch:
            main, options = Path(__file__).with_name("traced_main.cpp"), ("-O3", "--no-assert", "--trace-vcd")
            shutil.copy(verilator.build(sorter.SOURCES, Path(scratch), main, options, flags), self.traced_baseline)
        hdl = (cores.DESIGNS / "accumulator.sv", "--top", "accumulator", "--clock", "clk")
        Replay()("compile", *hdl, "-o", self.design("accumulator"))
        Replay()("compile", cores.DESIGNS / "dram.toml", "-o", self.design("dram"))
        planted_bug.compile_with_bug(self.design("sorter-bug"))
        compile_sorter_with_table(self.design("sorter-table"))
        testbench = (*sorter.SOURCES.files, cores.DESIGNS / "sorter_sweep_tb.sv", "--top", "sorter_sweep_tb", "+seed=0")
        Replay(sorter.FOLDER)("compile", *testbench, "-o", self.design("sorter-testbench"))
        table_designs.build(self.folder)
        self.build_for_checkpoints(flags)
        for name, text in servant_configurations().items():
            config = self.design(name).with_suffix(".toml")
            config.write_text(text)
            Replay()("compile", config, "-o", self.design(name))
