"""Where RTL lies, and how a set of sources is named on a command line."""

import sysconfig
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"
PACKAGES = Path(sysconfig.get_path("purelib"))
SERV = PACKAGES / "pythondata_cpu_serv/verilog"
PICORV32 = PACKAGES / "pythondata_cpu_picorv32/verilog"
VEXRISCV = PACKAGES / "pythondata_cpu_vexriscv/verilog"
CV32E40P = PACKAGES / "pythondata_cpu_cv32e40p/system_verilog"


@dataclass(frozen=True)
class Sources:
    top: str
    files: Sequence[Path]
    include_dirs: Sequence[Path] = ()
    defines: Sequence[str] = ()
    parameters: Mapping[str, str] = field(default_factory=dict)

    def arguments(self) -> list[str]:
        """All but the top module, as replay, Verilator and (without parameters) Icarus take it."""
        return [
            *(f"-I{folder}" for folder in self.include_dirs),
            *(f"-D{define}" for define in self.defines),
            *(f"-G{name}={value}" for name, value in self.parameters.items()),
            *map(str, self.files),
        ]
