"""The designs of the logikbench package.

Each is a Python class that lists its files by calls to siliconcompiler.Design. That library is a whole chip flow,
so the classes are loaded against a recorder of those calls instead.
"""

import importlib
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from pathlib import Path
from typing import Any
from unittest import mock

from harness.rtl import Sources

GROUPS = ("basic", "arithmetic", "memory", "epfl", "iscas85", "iscas89", "blocks", "koios", "large")


class Recorder:
    def __init__(self, name: str) -> None:
        self.name = name
        self.roots: dict[str, Path] = {}
        self.active = {"fileset": "", "dataroot": ""}
        self.calls: dict[tuple[str, str], list[Any]] = defaultdict(list)

    @contextmanager
    def activate(self, key: str, value: str) -> Iterator[None]:
        before, self.active[key] = self.active[key], value
        yield
        self.active[key] = before

    def active_fileset(self, name: str) -> AbstractContextManager[None]:
        return self.activate("fileset", name)

    def active_dataroot(self, name: str) -> AbstractContextManager[None]:
        return self.activate("dataroot", name)

    def record(self, kind: str, fileset: str, value: object) -> None:
        self.calls[kind, fileset or self.active["fileset"]].append(value)

    def record_paths(self, kind: str, paths: str | list[str], fileset: str, dataroot: str) -> None:
        root = self.roots.get(dataroot or self.active["dataroot"]) or next(iter(self.roots.values()), Path())
        for path in [paths] if isinstance(paths, str) else paths:
            self.record(kind, fileset, root / path)

    def set_dataroot(self, name: str, path: str) -> None:
        self.roots[name] = Path(path).parent if Path(path).is_file() else Path(path)

    def add_file(self, paths: str | list[str], fileset: str = "", dataroot: str = "") -> None:
        self.record_paths("file", paths, fileset, dataroot)

    def add_idir(self, paths: str | list[str], fileset: str = "", dataroot: str = "") -> None:
        self.record_paths("include_dir", paths, fileset, dataroot)

    def add_define(self, define: str, fileset: str = "") -> None:
        self.record("define", fileset, define)

    def set_param(self, name: str, value: str, fileset: str = "") -> None:
        self.record("parameter", fileset, (name, value))

    def set_topmodule(self, name: str, fileset: str = "") -> None:
        self.record("top", fileset, name)

    def add_depfileset(self, design: "Recorder", depfileset: str = "rtl", fileset: str = "") -> None:
        self.record("dependency", fileset, (design, depfileset))

    def gather(self, kind: str, fileset: str = "rtl") -> list[Any]:
        """The values of a fileset, after those of its dependencies, each once."""
        values = [value for design, name in self.calls["dependency", fileset] for value in design.gather(kind, name)]
        return list(dict.fromkeys(values + self.calls[kind, fileset]))

    def sources(self) -> Sources:
        files, include_dirs, defines = (self.gather(kind) for kind in ("file", "include_dir", "define"))
        return Sources(self.calls["top", "rtl"][-1], files, include_dirs, defines, dict(self.calls["parameter", "rtl"]))


@cache
def logikbench_designs() -> dict[str, Sources]:
    """By "group/name"."""
    absent = {name: mock.Mock(Design=Recorder) for name in ("siliconcompiler", "siliconcompiler.library", "jinja2")}
    designs = {}
    with mock.patch.dict(sys.modules, absent):
        for group in GROUPS:
            for member in vars(importlib.import_module(f"logikbench.benchmarks.{group}")).values():
                if isinstance(member, type) and issubclass(member, Recorder):
                    design = member()  # type: ignore[call-arg]
                    designs[f"{group}/{design.name}"] = design.sources()
    return designs
