import csv

from harness import sorter
from harness.rtl import EXAMPLES


def test_the_scoreboard_feeds_the_seed_and_logs_each_round(replay):
    config = EXAMPLES / "own_peripheral/sim.toml"
    assert replay("run", config, "--cycles", 10**6, "--backend", "cpu", "-o", "run.ckpt").stdout == ".."
    rounds = list(csv.DictReader(replay("log", "run.ckpt", "scoreboard.rounds").stdout.splitlines()))
    assert [int(row["result"], 16) for row in rounds] == [sorter.after_rounds(1234, n).result for n in (1, 2)]
    assert all(int(row["stores"], 16) > 2 * sorter.COUNT - 2 for row in rounds)
    assert replay.json("info", "run.ckpt")["cycle"] == int(rounds[-1]["cycle"]) + 1
