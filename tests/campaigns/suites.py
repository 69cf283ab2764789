"""Runs the self-checking tests of Verilator's test_regress and Icarus Verilog's ivtest, from checkouts that you name.

A test may be refused, with a line. One that is accepted must pass, unless it looks for x or for what only its own
simulator does, as suite_differences.py lists. Results are kept, so that --again can repeat only those of some kinds.
"""

import argparse
import json
import re
import shutil
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from harness.rtl import ROOT

from campaigns.suite_differences import HIDDEN_X, PEERS_CHOICES

CYCLES = 20000
KINDS = (
    "passed",
    "refused",
    "depends on x",
    "the peer's choice",
    "wrong",
    "internal error",
    "too slow",
    "skipped",
)
COMMENT = re.compile(r'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"', re.DOTALL)
# Icarus's own messages, which it mixes with the design's. Some go on in a line with a deep indent.
ICARUS_SAYS = re.compile(
    r"^((WARNING: )?ivltests/\S+:\d+:? |(VCD|LXT2?|FST) (info|warning): ).*\n( {8,}(Time: |Only using ).*\n)?",
    re.MULTILINE,
)
SPELLS_X = re.compile(r"'s?[bodh]\s*[0-9a-fz_?]*x|'x|\$isunknown", re.IGNORECASE)


@dataclass(frozen=True)
class Case:
    name: str
    folder: Path
    source: Path
    success: str
    flags: list[str] = field(default_factory=list)
    top: str | None = None
    gold: Path | None = None
    written: str | None = None  # The file that is to match `gold`, in place of what it prints.
    libraries: list[str] = field(default_factory=list)  # Lines of a file list.


def with_paths_spelled(script: str) -> str:
    """Puts in the folders and the number of cycles that a script of Verilator's joins to its options."""
    for name, value in (("t_dir", "t"), ("obj_dir", "obj")):
        script = re.sub(rf"['\"] \+ test\.{name} \+ ['\"]", value, script)
        script = re.sub(rf"test\.{name} \+ (['\"])", rf"\g<1>{value}", script)
    return re.sub(r"(['\"]) \+ str\(test\.cycles\)", r"100\1", script)


def verilator_cases(checkout: Path) -> Iterator[Case]:
    folder = checkout / "test_regress"
    for script in sorted(folder.glob("t/t_*.py")):
        text = script.read_text(errors="replace")
        needs_more = re.search(
            r"fails ?=|--no-assert|-f\b|\.vc|\.cpp|\.c\b|--exe|--binary.*--sc|pli|all_run_flags|t_fuzz|_bad",
            text + script.stem,
        )
        named = re.search(r"top_filename = ['\"]([^'\"]+)", text)
        source = folder / named[1] if named else script.with_suffix(".v")
        if "test.execute(" not in text or needs_more or not source.exists():
            continue
        text = with_paths_spelled(text)
        words = " ".join(re.findall(r"['\"]([^'\"\n]*(?:\+define\+|-[DG])[^'\"\n]*)['\"]", text)).replace(
            "+define+", "-D"
        )
        flags = [word for word in words.split() if re.match(r"-[DG]\w", word)]
        flags += [f'-D{name}="{path}"' for name, path in re.findall(r'\+define\+(\w+)=\\"(obj/[\w.]+)', text)]
        flags += ["-I", "t", "-y", "t", "-DTEST_OBJ_DIR=obj", "-DTEST_DUMPFILE=obj/dump"]
        top = re.search(r"--?top(?:-module)?['\", ]+([\w$]+)", re.sub(r"#.*", "", text))
        success = "ALL FINISHED" if "all finished" in source.read_text(errors="replace").lower() else ""
        libraries = [
            *(" ".join(pair) for pair in re.findall(r"['\"](-[vy])['\"],\s*['\"](t/[\w./]+)", text)),
            *re.findall(r"\+incdir\+t/[\w./]+|\+libext\+[\w.+]+", text),
        ]
        libraries += [
            path
            for path in re.findall(r"['\"](t/[\w/]+\.s?v)['\"]", text)
            if folder / path != source and f"-v {path}" not in libraries
        ]
        if re.search("--(binary|timing)", text):
            flags.append("-DVERILATOR_TIMING")
        top_name = top[1] if top else "t"
        yield Case(f"verilator/{script.stem}", folder, source, success, flags, top_name, libraries=libraries)


def icarus_cases(checkout: Path) -> Iterator[Case]:
    folder = checkout / "ivtest"
    entries: dict[str, tuple[str, str | None]] = {}
    written: dict[str, str] = {}
    libraries: dict[str, list[str]] = {}
    for name in ("regress-vlg.list", "regress-sv.list", "regress-fsv.list"):
        for words in (line.split() for line in (folder / name).read_text().replace("\\\n", " ").splitlines()):
            if len(words) >= 3 and words[1].startswith("normal") and not words[0].startswith("#"):
                gold = next((word[5:] for word in words if word.startswith("gold=")), None)
                if compared := re.search(r"diff=([^:]+):gold/([^:\s]+)", " ".join(words)):
                    written[words[0]], gold = compared.groups()
                entries[words[0]] = (f"{words[2]}/{words[0]}.v", gold)
    for path in folder.glob("vvp_tests/*.json"):
        entry = json.loads(path.read_text())
        if entry["type"] == "normal":
            words = entry.get("iverilog-args", [])
            libraries[path.stem] = [word.replace("-y", "-y ") for word in words if re.match("-y|ivltests/", word)]
            entries[path.stem] = (
                f"ivltests/{entry['source']}",
                f"{entry['gold']}-vvp-stdout.gold" if "gold" in entry else None,
            )
    for name, (source, gold) in sorted(entries.items()):
        if (folder / source).exists() and (gold is None or (folder / "gold" / gold).exists()):
            expected = folder / "gold" / gold if gold else None
            yield Case(
                f"icarus/{name}",
                folder,
                folder / source,
                "PASSED",
                [],
                gold=expected,
                written=written.get(name),
                libraries=libraries.get(name, []),
            )


def roots(code: str) -> list[str]:
    names = dict.fromkeys(re.findall(r"\b(?:module|program)\s+(?:automatic\s+|static\s+)?([\w$]+)", code))
    return [
        name
        for name in names
        if not re.search(
            rf"(?<!module )(?<!program )(?<![\w$.]){re.escape(name)}\s*(#|\s[\w\\]\S*\s*(\[[^;]*\])?\s*\()", code
        )
    ]


def simulate(case: Case, *options: str) -> subprocess.CompletedProcess[str]:
    command = ["prlimit", "--cpu=30:32", "--core=0", f"--as={4 << 30}", "replay", "run", "--backend", "interp"]
    if case.libraries:
        listed = case.folder / "obj" / f"{case.source.stem}.f"
        listed.write_text("\n".join(case.libraries))
        command += ["-f", str(listed)]
    command += [str(case.source.relative_to(case.folder)), *options, *case.flags]
    return subprocess.run(
        command, cwd=case.folder, capture_output=True, text=True, errors="replace", stdin=subprocess.DEVNULL
    )


def judge(case: Case) -> tuple[str, str]:
    """The kind of result, and a line about it."""
    code = re.sub(r"[ \t]+", " ", COMMENT.sub("", case.source.read_text(errors="replace")))
    tops = [case.top] if case.top and re.search(rf"module\s+{re.escape(case.top)}\b", code) else roots(code)
    is_no_module = case.top not in (None, "t") and tops != [case.top]
    if not tops or is_no_module or "plusargs" in code:
        return "skipped", ""
    header = (
        re.search(rf"module\s+{re.escape(tops[0])}\s*(import[^;]*;\s*)*[(#][^;]*;", code) if len(tops) == 1 else None
    )
    clocks = [
        clock
        for clock in ("clk:10ns", "fastclk:2ns:4ns")
        if header and case.top and re.search(rf"\b{clock.split(':')[0]}\b", header[0])
    ]
    if clocks:
        clocks[0] = ":".join(clocks[0].split(":")[:2])  # The first clock can have no phase.
    top = ["--top", tops[0]] if tops == [case.top] else []
    result = simulate(
        case, *top, *([f"--cycles={CYCLES}", *(f"--clock={clock}" for clock in clocks)] if clocks else [])
    )
    if "so give it no period" in result.stderr:
        result = simulate(case, *top)
    if "so say where to stop" in result.stderr:
        result = simulate(case, *top, "--cycles=1")
    if "or give a testbench with it" in result.stderr:
        with tempfile.NamedTemporaryFile("w", suffix=".v") as bench:
            print(
                "module all_roots;",
                *(f"{each} {each}();" for each in tops),
                "initial #1000 $finish(0); endmodule",
                file=bench,
                flush=True,
            )
            result = simulate(case, bench.name, "--top", "all_roots")
    error = next((line for line in result.stderr.splitlines() if line.startswith("error: ")), "")
    if result.returncode in (-24, -9) or re.search("status (137|152)", error):
        return "too slow", error
    if result.returncode == 2 and re.match(r"error: (\S+:\d+: |the sources have no|module '|in a parameter)", error):
        return "refused", error
    if result.returncode not in (0, 1) and not error.startswith("error: cannot write"):
        return "internal error", " | ".join(result.stderr.splitlines()[-2:])[:300]
    printed = result.stdout.replace("all_roots.", "").replace("./ivltests", "ivltests").splitlines()
    expected = case.gold.read_text(errors="replace") if case.gold else ""
    if case.written:
        own = case.folder / case.written
        passed = own.exists() and own.read_text(errors="replace") == expected
    elif case.gold:
        passed = printed == ICARUS_SAYS.sub("", expected.replace("./ivltests", "ivltests")).splitlines()
    else:
        passed = result.returncode == 0 and case.success in result.stdout.upper()
    if passed:
        return "passed", ""
    name = case.name.split("/")[1]
    line = " | ".join([*re.findall(r"failed at.*", result.stderr), *printed[:2]])[:200]
    for kind, reasons in (("the peer's choice", PEERS_CHOICES), ("depends on x", HIDDEN_X)):
        for reason, pattern in reasons.items():
            if re.fullmatch(pattern, name):
                return kind, reason
    looks_for_x = SPELLS_X.search(code) or re.search(r"(?<![a-wyA-WY])[xXzZ](?![a-wyA-WY])", expected)
    return "depends on x" if looks_for_x else "wrong", line


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--verilator", type=Path, metavar="CHECKOUT")
    parser.add_argument("--icarus", type=Path, metavar="CHECKOUT")
    parser.add_argument("--results", type=Path, default=ROOT / "build/suites.json")
    parser.add_argument("--again", metavar="REGEX", help="repeat only the tests whose 'KIND: NAME: LINE' matches")


def copied(checkout: Path, suite: str, scratch: Path) -> Path:
    """Tests read files beside them and write their own, which must not go into the checkout."""
    shutil.copytree(checkout / suite, scratch / suite, symlinks=True)
    for name in ("obj", "work", "log"):
        (scratch / suite / name).mkdir(exist_ok=True)
    return scratch


def main(args: argparse.Namespace) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        cases = [
            *(verilator_cases(copied(args.verilator, "test_regress", Path(scratch))) if args.verilator else ()),
            *(icarus_cases(copied(args.icarus, "ivtest", Path(scratch))) if args.icarus else ()),
        ]
        return run_cases(cases, args)


def run_cases(cases: list[Case], args: argparse.Namespace) -> bool:
    results = json.loads(args.results.read_text()) if args.again else {}
    if args.again:
        cases = [
            c for c in cases if c.name not in results or re.search(args.again, f": {c.name}: ".join(results[c.name]))
        ]
    with ThreadPoolExecutor(args.jobs) as pool:
        for case, (kind, line) in zip(cases, pool.map(judge, cases), strict=True):
            results[case.name] = kind, line
            if kind not in ("passed", "refused", "skipped"):
                print(f"{kind}: {case.name}: {line}", flush=True)
    args.results.write_text(json.dumps(results, indent=0))
    counts = Counter((name.split("/")[0], kind) for name, (kind, _) in results.items())
    for suite in sorted({suite for suite, _ in counts}):
        print(f"{suite}: " + ", ".join(f"{counts[suite, kind]} {kind}" for kind in KINDS))
    return not any(kind in ("wrong", "internal error", "too slow") for _, kind in counts)
