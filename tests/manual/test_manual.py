import re
import shlex
from itertools import takewhile

import pytest
import replay_sim
from harness import manual
from harness.program import run
from harness.rtl import EXAMPLES, ROOT

INDEX = manual.DOCS / "README.md"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(manual.DOCS.rglob("*.md"))]


@pytest.mark.parametrize("page", manual.SCRIPTED)
def test_its_examples_run_as_shown(page, tmp_path):
    assert manual.follow(page, tmp_path, {}) >= 3


def test_the_first_hunt_shows_the_first_lost_carry(tmp_path):
    """By arithmetic on the inputs that were drawn."""
    simulator = replay_sim.Simulator(replay_sim.load(EXAMPLES / "mac/sim.toml"), backend="cpu")
    simulator.step(2)
    acc = product = 0
    while (acc >> 2 & 0x3FFF) + (product >> 2 & 0x3FFF) >> 14 == (acc & 0xFFFF) + (product & 0xFFFF) >> 16:
        simulator.step()
        acc, product = (acc + product) % 2**32, simulator["valid"] * simulator["a"] * simulator["b"]
    page = (manual.GUIDE / "first-hunt.md").read_text()
    assert f"diverged at cycle {simulator.cycle + 1}," in page
    assert f"acc  a = {(acc + product) % 2**32:#x}  b = {(acc + product - 2**16) % 2**32:#x}" in page


def test_a_separate_project_uses_the_installed_library_after_it_has_moved(tmp_path):
    run("cmake", "--install", ROOT / "build", "--prefix", tmp_path / "first")
    prefix = (tmp_path / "first").rename(tmp_path / "moved")
    manual.follow_cpp(prefix, tmp_path / "project", {})
    assert run(prefix / "bin/replay", "--version").stdout == f"replay {replay_sim.__version__}\n"


def test_the_example_testbench_passes_and_leaves_runs_that_bisect(replay, tmp_path):
    manual.copy_example(tmp_path)
    run("pytest", "--disable-plugin-autoload", "--basetemp", "runs", "test_mac.py", cwd=tmp_path)
    recorded = next(tmp_path.glob("runs/test_it_adds*0/run.ckpt"))
    assert replay.json("verify", recorded)["ok"]
    (tmp_path / "mac.sv").write_text((tmp_path / "mac.sv").read_text().replace("valid ? a * b : 0", "a * b"))
    found = replay.json("bisect", recorded, "mac.sv", "--top", "mac", "--clock", "clk", status=1)
    assert [signal["name"] for signal in found["signals"]] == ["product"]


def test_each_command_has_examples_with_flags_that_exist(replay):
    commands = re.findall(r"^  (\w+) ", replay("--help").stdout.partition("SUBCOMMANDS:")[2], re.MULTILINE)
    assert {"run", "merge", "backends"} <= set(commands)
    shown = "".join(page.read_text() for page in PAGES)
    for command in commands:
        options, _, examples = replay(command, "--help").stdout.partition("EXAMPLES:")
        assert f"replay {command}" in examples
        options += replay(command, "--help", "--").stdout.partition("EXAMPLES:")[0]  # Its form for GPU programs.
        assert f"`{command}`" in (manual.DOCS / "reference/commands.md").read_text()
        for line in re.findall(rf"^ *replay {command} (.*)", examples + shown, re.MULTILINE):
            words = takewhile(lambda word: word not in ("&&", "||", "|"), shlex.split(line.rstrip("\\"), comments=True))
            flags = {word for word in words if re.fullmatch(r"--[a-z-]+", word)}
            assert flags <= set(re.findall(r"--[a-z-]+", options)), line


def without_code_blocks(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def links(page):
    """The file and the anchor of each relative link."""
    prose = re.sub(r"`[^`\n]*`", "", without_code_blocks(page))
    found = (link.partition("#") for link in re.findall(r"\]\((?!https:)([^)]+)\)", prose))
    return [((page.parent / file).resolve() if file else page, anchor) for file, _, anchor in found]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", without_code_blocks(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_its_links_lead_somewhere(page):
    for target, anchor in links(page):
        assert target.exists()
        assert not anchor or anchor in anchors(target), target


def test_the_index_lists_every_page():
    listed = {target for target, _ in links(INDEX)}
    assert [page for page in manual.DOCS.rglob("*.md") if page != INDEX and page.resolve() not in listed] == []
