"""Each folder includes only those above it. docs/internals/architecture.md says what each is for."""

import re
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parents[1]
ORDER = [
    "support",
    "schemas",
    "state",
    "design",
    "frontend",
    "kernels",
    "runtime",
    "models",
    "replay",
    "api",
    "hosts",
    "tools",
    "python",
]
PUBLIC_HEADER = "replay/replay.hpp"  # It lies in api/include.
DEFINITION = re.compile(
    r"^(?:namespace ([\w:]+) \{$|(\} // namespace \S+)|(?:class|struct) (\w+)(?: final)?(?: : .*)? \{)", re.MULTILINE
)
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)


def folder_of(header):
    return "api" if header == PUBLIC_HEADER else header.split("/")[0]


def is_allowed(folder, header):
    target = folder_of(header)
    if target == "..":
        return False
    if target not in ORDER or target == folder:
        return True
    if ORDER.index(target) > ORDER.index(folder):
        return False
    if folder == "replay":  # It works through Model alone.
        return header == "models/load.hpp" or target in ("support", "state", "runtime")
    return target != "frontend" or folder not in ("kernels", "runtime")


def wrong_includes(root):
    for folder in ORDER:
        for path in sorted((root / folder).rglob("*.[chi]*")):
            if path.suffix in (".c", ".cpp", ".hpp", ".inc"):
                headers = INCLUDE.findall(path.read_text())
                yield from (f"{path.relative_to(root)}: {one}" for one in headers if not is_allowed(folder, one))


def test_no_include_points_against_the_order_of_the_folders():
    assert list(wrong_includes(ROOT)) == []


def test_every_folder_of_sources_has_a_place_in_the_order():
    built = {path.parent.name for path in ROOT.glob("*/CMakeLists.txt")}
    assert built - set(ORDER) == {"tests", "bench"}


def test_such_includes_are_found(tmp_path):
    planted = {
        "state/image/a.hpp": "runtime/engine.hpp",
        "runtime/b.cpp": "frontend/compile.hpp",
        "replay/run/c.cpp": "models/rtl/design_model.hpp",
        "replay/run/d.cpp": PUBLIC_HEADER,
        "support/e.cpp": "../state/image/image.hpp",
    }
    for name, header in planted.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f'#include "support/error.hpp"\n#include "{header}"\n')
    assert sorted(wrong_includes(tmp_path)) == sorted(f"{name}: {header}" for name, header in planted.items())


def test_no_two_headers_define_one_class():
    """The linker would silently take the inline members of one for both."""
    homes = defaultdict(list)
    for path in (path for folder in ORDER for path in (ROOT / folder).rglob("*.hpp")):
        scope = []
        for opened, closed, name in DEFINITION.findall(path.read_text()):
            if opened:
                scope.append(opened)
            elif closed:
                scope.pop()
            else:
                homes["::".join([*scope, name])].append(path)
    assert "replay::Netlist" in homes
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}
