"""On a real Dask cluster, with a process for each worker."""

import logging
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import replay_sim
from distributed import Client
from harness.player import write_config
from harness.rtl import EXAMPLES
from replay_sim import cluster

SOURCE = EXAMPLES / "mac/sim.toml"
CYCLES = 600_000


@pytest.fixture
def client(tmp_path):
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    with Client(n_workers=2, threads_per_worker=1, **options) as started:
        yield started


def holds(process, file):
    return any(link.resolve() == file.resolve() for link in Path(f"/proc/{process}/fd").iterdir())


def test_a_sweep_outlives_a_worker_and_equals_the_run_of_one_process(client, replay, caplog):
    caplog.set_level(logging.INFO, "replay_sim")
    workers = client.run(os.getpid).values()
    options = {"instances": 5, "cycles": CYCLES, "shards": 2, "seed": 3, "every": 4096, "backend": "interp"}
    with ThreadPoolExecutor(1) as pool:
        sweeping = pool.submit(cluster.sweep, client, SOURCE, "sweep.ckpt", **options)
        while not (shard := next(Path().glob("*/1.ckpt"), None)) or (saved := replay_sim.open(shard).last_cycle) == 0:
            assert not sweeping.done(), sweeping.result()
            time.sleep(0.02)
        (victim,) = (worker for worker in workers if holds(worker, shard))
        os.kill(victim, signal.SIGKILL)
        merged = sweeping.result()

    (start,) = (record.args[1] for record in caplog.records if record.msg.startswith("shard") and record.args[0] == 1)
    assert 0 < saved <= start < CYCLES
    replay("run", SOURCE, "--cycles", CYCLES, "--instances", 5, "--seed", 3, "--backend", "cpu", "-o", "one.ckpt")
    assert (merged.last_cycle, merged.digest, merged.history) == replay.digests("one.ckpt")
    assert not list(Path().glob("*.shards-*"))

    assert cluster.verify(client, "sweep.ckpt", shards=3, backend="cpu") is None
    assert cluster.find_all(client, "sweep.ckpt", "rst_n", shards=3, backend="cpu") == [
        replay_sim.Match(instance, 3, CYCLES) for instance in range(5)
    ]
    rare = f"acc == {merged.at(CYCLES - 5, 4)['acc']}"
    assert cluster.find(client, "sweep.ckpt", rare, shards=3) == merged.find(rare)
    with pytest.raises(replay_sim.Error, match="exists"):
        cluster.sweep(client, SOURCE, "sweep.ckpt", **options)
    with pytest.raises(replay_sim.Error, match="no backend 'quantum'"):
        cluster.sweep(client, SOURCE, "other.ckpt", **options | {"backend": "quantum"})
    Path("notes.txt").write_text("mine")
    with pytest.raises(replay_sim.Error, match="not a run file"):
        cluster.sweep(client, SOURCE, "notes.txt", replace=True, **options)
    assert not list(Path().glob("notes.txt.*"))


def test_a_sweep_larger_than_a_worker_keeps_within_its_memory_limit(tmp_path):
    source = """module top(input clk); int n = 0; int m [4096];
        always @(posedge clk) begin n <= n + 1; m[n] <= n + 7; end endmodule"""
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    with Client(n_workers=1, threads_per_worker=1, memory_limit="400MB", **options) as client:
        sweep = {"instances": 25_000, "cycles": 3, "shards": 1, "backend": "cpu"}  # 410 MB of state.
        merged = cluster.sweep(client, write_config(tmp_path, source), "sweep.ckpt", **sweep)
    assert merged.at(3, 24_999)["m[2]"] == 9
