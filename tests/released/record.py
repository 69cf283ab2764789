"""Records the files that stand for a release, with that release's `replay` and `replay_sim`.

./dev exec python tests/released/record.py tests/released/COMMIT

The folder must have the sources already. `expected.json` gets what each run holds, and what it resumes to.
"""

import contextlib
import json
import shutil
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import replay_sim
from harness.program import Replay

from released.contents import RESUMED_TO, contents, options_for


def record_runs(replay: Replay, folder: Path) -> None:
    usual = ("--cycles", 300, "--every", 64, "--seed", 5, "--init", "random")
    flips = ("--inject", "sum[3]@70", "--inject", "mem[2][1]@350")
    replay("compile", "board.toml", "-o", "board.design")
    replay("run", "board.design", *usual, *flips, "-o", "sweep.ckpt")
    replay("run", "board.design", *usual, "--instance", 1, "-o", "live.ckpt", stdin=b"typed while it ran")
    for shard in range(2):
        replay("run", "board.design", *usual, *flips, "--shard", f"{shard}/2", "-o", f"shard-{shard}.ckpt")
    replay("fork", "sweep.ckpt", "--at", 100, "--instance", 2, "--instances", 3, "--seed", 9, "-o", "fork.ckpt")
    replay("resume", "fork.ckpt", "--cycles", 200)
    replay("run", "ramp.toml", "--cycles", 300, "--every", 64, "--backend", "cpu", "-o", "ramp.ckpt")

    with contextlib.chdir(folder):  # The file keeps the source's path as it is given.
        design = replay_sim.load("adder.sv", top="adder", clock="clk")
    with replay_sim.Simulator(design, instances=2) as sim, sim.recording(folder / "adder.ckpt", every=16):
        for cycle in range(40):
            sim["a"] = [cycle, 3 * cycle]
            if cycle == 21:
                sim.set("seen[2]", 99, instance=1)
                sim["total[15:8]"] = 0x40
            sim.step()


def main(folder: Path) -> None:
    record_runs(Replay(folder), folder)
    expected = {}
    with tempfile.TemporaryDirectory() as scratch:
        replay = Replay(Path(shutil.copytree(folder, scratch, dirs_exist_ok=True)))
        for run_file in sorted(path.name for path in folder.glob("*.ckpt")):
            stored = contents(replay, run_file)
            replay("resume", run_file, "--cycles", RESUMED_TO, *options_for(run_file, "cpu"))
            expected[run_file] = {"stored": stored, "resumed": contents(replay, run_file)}
    (folder / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
