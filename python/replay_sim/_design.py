import os
from collections.abc import Mapping, Sequence

from replay_sim import _core
from replay_sim._values import Type

type StrPath = str | os.PathLike[str]


def as_list(given: StrPath | Sequence[StrPath]) -> list[str]:
    return [os.fspath(given)] if isinstance(given, str | os.PathLike) else [os.fspath(one) for one in given]


type Loads = Mapping[str, StrPath | Sequence[StrPath]]


def _given(
    plusargs: str | Sequence[str], loads: Loads | None, table: StrPath | None, allow: StrPath | Sequence[StrPath]
) -> tuple[list[str], list[tuple[str, str]], str, list[str]]:
    pairs = [(memory, file) for memory, files in (loads or {}).items() for file in as_list(files)]
    words = plusargs.split() if isinstance(plusargs, str) else list(plusargs)
    return words, pairs, os.fspath(table or ""), as_list(allow)


class Design:
    """A compiled design, or a model with its own kernels. `load` makes one."""

    def __init__(self, core: _core.Design) -> None:
        self._core = core
        self._types: dict[str, Type] = {}

    @property
    def fingerprint(self) -> str:
        """Equal for two designs exactly when the states of one fit the other."""
        return self._core.fingerprint()

    @property
    def warnings(self) -> list[str]:
        """Those of its compilation, which design and run files keep."""
        return self._core.warnings()

    @property
    def signals(self) -> list[str]:
        return self._core.signals()

    @property
    def inputs(self) -> list[str]:
        """Those that the configuration does not drive, and so may be set."""
        return self._core.inputs()

    def width(self, name: str) -> int:
        """In bits. For a memory, that of one entry."""
        return self._type(name).width

    def members(self, name: str) -> list[str]:
        """The names of the vectors and enums within a struct, such as "request.header.valid"."""
        return self._core.members_of(name)

    def enumerators(self, name: str) -> dict[str, int]:
        """The values of an enum, by their names. Empty for any other signal."""
        return dict(self._type(name).enumerators)

    def with_arguments(
        self,
        plusargs: str | Sequence[str] = (),
        *,
        loads: Loads | None = None,
        table: StrPath | None = None,
        allow: StrPath | Sequence[StrPath] = (),
    ) -> "Design":
        """This design with other plusargs, loads or tests. Nothing is compiled again."""
        return Design(self._core.with_arguments(_given(plusargs, loads, table, allow)))

    def save(self, file: StrPath) -> None:
        """Writes a design file, which loads without the sources."""
        self._core.save(file)

    def _type(self, name: str) -> Type:
        if name not in self._types:
            width, shape, kind, enumerators = self._core.type_of(name)
            self._types[name] = Type(name, width, tuple(shape), ("", "u", "i", "f", "U")[kind], enumerators)
        return self._types[name]


def load(
    *sources: StrPath | Sequence[StrPath],
    top: str | None = None,
    clock: str | Sequence[str] = (),
    file_lists: StrPath | Sequence[StrPath] = (),
    include_dirs: StrPath | Sequence[StrPath] = (),
    library_dirs: StrPath | Sequence[StrPath] = (),
    defines: Mapping[str, str | float] | None = None,
    parameters: Mapping[str, str | float] | None = None,
    plusargs: str | Sequence[str] = (),
    loads: Loads | None = None,
    table: StrPath | None = None,
    allow: StrPath | Sequence[StrPath] = (),
) -> Design:
    """Loads one sim.toml, model.toml or design file, or compiles HDL files."""
    files = [file for given in sources for file in as_list(given)]
    arguments = _given(plusargs, loads, table, allow)
    has_flags = any((top, clock, file_lists, include_dirs, library_dirs, defines, parameters))
    if len(files) == 1 and not has_flags and _core.is_whole_design(files[0]):
        return Design(_core.Design.load(files[0], arguments))
    macros, values = (
        {name: f"{value:d}" if isinstance(value, int) else str(value) for name, value in (given or {}).items()}
        for given in (defines, parameters)
    )
    folders = as_list(include_dirs), as_list(library_dirs)
    return Design(
        _core.Design.compile(top or "", as_list(clock), files, as_list(file_lists), *folders, macros, values, arguments)
    )
