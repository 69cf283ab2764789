"""Runs the examples of the manual as they stand there."""

import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from harness.program import run
from harness.rtl import EXAMPLES, ROOT

DOCS = ROOT / "docs"
GUIDE = DOCS / "guide"
SCRIPTED = ("testbenches.md", "first-hunt.md", "dpi.md", "verilator.md", "cocotb.md", "python.md", "cluster.md")


def blocks(page: str, language: str | None = None) -> list[tuple[str, str]]:
    """The language and text of each fenced block in a page of the guide."""
    found = re.findall(r"^```(\w*)\n(.*?)^```$", (GUIDE / page).read_text(), re.MULTILINE | re.DOTALL)
    return [block for block in found if language in (None, block[0])]


def copy_example(folder: Path) -> Path:
    return shutil.copytree(EXAMPLES / "mac", folder, dirs_exist_ok=True)


def require_shown(shown: str, printed: str) -> None:
    if shown not in printed:
        raise AssertionError(f"the manual shows\n{shown}\nbut this was printed:\n{printed}")


def status_of(commands: str) -> int:
    found = re.search(r"# exits with (\d)", commands)
    return int(found[1]) if found else 0


def follow(page: str, folder: Path, env: Mapping[str, str]) -> int:
    """A `text` block must be in what the `sh` block before it printed. The `python` blocks make one script, and `py`
    marks one that cannot run here. Returns how many blocks ran."""
    copy_example(folder)
    printed, script, count = "", "", 0
    for language, text in blocks(page):
        count += language in ("sh", "python")
        if language == "sh":
            result = run("bash", "-ec", text, cwd=folder, env=env, status=status_of(text), timeout=300)
            printed = result.stdout + result.stderr
        elif language == "text":
            require_shown(text, printed)
        elif language == "toml":
            require_shown(text, (folder / "sim.toml").read_text())
        elif language == "python":
            script += text
    (folder / "example.py").write_text(script)
    if script:
        run("python", "example.py", cwd=folder, env=env, timeout=300)
    return count


def follow_cpp(prefix: Path, folder: Path, env: Mapping[str, str]) -> None:
    """Builds the project of cpp.md against an installed library, and runs it."""
    copy_example(folder)
    (_, project), (_, source), (_, shown) = blocks("cpp.md")
    (folder / "CMakeLists.txt").write_text(project)
    (folder / "hunt.cpp").write_text(source)
    run("cmake", "-B", "out", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=folder, env=env)
    run("cmake", "--build", "out", cwd=folder, env=env)
    require_shown(shown, run(folder / "out/hunt", cwd=folder, env=env).stdout)
