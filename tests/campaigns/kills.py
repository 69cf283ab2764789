"""Kills runs at random moments, and checks that each resumes to the digests of a straight run.

A round records a small design in stages. Each stage is started and killed with SIGKILL a few times, and then resumed
to its end. Half of the rounds have a size budget, and the others are pruned now and then, so kills also hit thinning.
"""

import argparse
import random
import signal
import subprocess
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from harness.program import ProgramError, Replay

SOURCE = """\
module top(input clk, output reg [31:0] x);
  reg [31:0] mem [0:2047];
  always @(posedge clk) begin
    x <= x * 32'd1664525 + 32'd1013904223 + mem[x[10:0]];
    mem[x[31:21]] <= x;
    if (x[19:17] == 0) $display("%h", x);
  end
endmodule
"""
SETUP = ("--instances", 2, "--init", "random", "--inject", "x[7]@100")
PACE = ("--every", 4, "--backend", "interp")
STOPS = range(32, 257, 32)
MAX_SIZE = 128 * 1024
RUN = "run.ckpt"


@dataclass(frozen=True)
class Straight:
    """What runs that were never stopped give."""

    design: Path
    digests: dict[int, tuple[int, str, str]]
    log: str

    @staticmethod
    def record(folder: Path) -> "Straight":
        replay = Replay(folder)
        (folder / "top.sv").write_text(SOURCE)
        replay("compile", "top.sv", "--top", "top", "--clock", "clk", "-o", "top.design")
        digests, log = {}, ""
        for stop in STOPS:
            log = replay(
                "run", "top.design", *SETUP, "--cycles", stop, "--backend", "interp", "-o", RUN, "--force"
            ).stdout
            digests[stop] = replay.digests(RUN)
        return Straight(folder / "top.design", digests, log)


class Round:
    def __init__(self, straight: Straight, folder: Path, seed: int) -> None:
        self.straight, self.folder, self.replay = straight, folder, Replay(folder, timeout=300)
        self.random = random.Random(seed)
        self.budget = ("--max-size", MAX_SIZE) if seed % 2 else ()
        self.seconds = 0.02  # About how long a command goes on once it has begun to write.
        self.kills: Counter[str] = Counter()

    def files(self) -> dict[str, int]:
        try:
            return {path.name: path.stat().st_size for path in self.folder.iterdir()}
        except FileNotFoundError:
            return {}

    def command_to(self, stop: int) -> tuple[object, ...]:
        if (self.folder / RUN).exists():
            return ("resume", RUN, "--cycles", stop, *PACE)
        return ("run", self.straight.design, *SETUP, "--cycles", stop, *PACE, *self.budget, "-o", RUN)

    def kill(self, *args: object) -> None:
        """Most kills wait until the command writes, since one before that tests little."""
        before = self.files()
        command = ["replay", *map(str, args)]
        with subprocess.Popen(command, cwd=self.folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
            if self.random.random() < 0.9:
                while process.poll() is None and self.files() == before:
                    time.sleep(0.001)
            time.sleep(self.random.random() ** 2 * self.seconds)
            process.kill()
            errors = process.communicate()[1].decode()
        if process.returncode == 0:
            self.seconds *= 0.7
        elif process.returncode == -signal.SIGKILL:
            self.seconds *= 1.1
            self.kills[self.aftermath(before)] += 1
        else:
            raise AssertionError(f"{args[0]} exited with {process.returncode}: {errors}")

    def aftermath(self, before: dict[str, int]) -> str:
        after = self.files()
        if RUN in before and RUN not in after:
            raise AssertionError("the run file is gone")
        if RUN not in after:
            return "no run file yet"
        if "torn tail" in self.replay("info", RUN).stderr:
            return "a torn tail"
        return "a draft beside the run" if len(after) > 1 else "a whole file"

    def play(self, most_kills: int) -> None:
        for stop in STOPS:
            for _ in range(self.random.randint(1, 4)):
                if self.kills.total() < most_kills:
                    self.kill(*self.command_to(stop))
            self.replay(*self.command_to(stop))
            self.require(self.replay.digests(RUN) == self.straight.digests[stop], f"the digests at cycle {stop} differ")
            self.require(list(self.files()) == [RUN], "a draft outlived the next writer")
            self.require(not self.budget or self.files()[RUN] <= MAX_SIZE, "the file is over its budget")
            if (
                not self.budget
                and stop < STOPS[-1]
                and self.files()[RUN] > MAX_SIZE
                and self.kills.total() < most_kills
            ):
                self.kill("prune", RUN, "--max-size", MAX_SIZE)
        self.require(self.replay("log", RUN).stdout == self.straight.log, "the log differs")
        self.replay("verify", RUN, "--backend", "interp")

    @staticmethod
    def require(holds: bool, otherwise: str) -> None:
        if not holds:
            raise AssertionError(otherwise)


def play_rounds(straight: Straight, folder: Path, kills: int, seeds: range) -> tuple[Counter[str], list[str]]:
    """What the kills left, and what went wrong."""
    done: Counter[str] = Counter()
    for seed in seeds:
        if done.total() >= kills:
            break
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            one = Round(straight, Path(scratch), seed)
            try:
                one.play(kills - done.total())
            except (AssertionError, ProgramError) as failure:
                return done, [f"round {seed}: {failure}"]
            done += one.kills
    return done, []


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--count", type=int, default=1000, help="of kills; one that comes too late does not count")


def main(args: argparse.Namespace) -> bool:
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(args.jobs) as pool:
        play = partial(play_rounds, Straight.record(Path(scratch)), Path(scratch))
        shares = [len(range(job, args.count, args.jobs)) for job in range(args.jobs)]
        results = list(pool.map(play, shares, (range(job << 20, (job + 1) << 20) for job in range(args.jobs))))
    kills = sum((done for done, _ in results), Counter[str]())
    failures = [failure for _, some in results for failure in some]
    for left, count in kills.most_common():
        print(f"{count} kills left {left}")
    print(*failures or [f"All {kills.total()} resumed to the straight run's digests."], sep="\n")
    return not failures
