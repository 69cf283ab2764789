"""Spreads sweeps, verification and searches over the workers of a Dask cluster, which must all see the same files."""

import hashlib
import logging
import os
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from distributed import Client, KilledWorker, as_completed, get_worker

import replay_sim
from replay_sim import Design, Error, Match, Mismatch, Recording, Simulator
from replay_sim._design import StrPath
from replay_sim._values import whole

__all__ = ["find", "find_all", "sweep", "verify"]

_log = logging.getLogger("replay_sim")


@dataclass(frozen=True)
class _Sweep:
    source: Path
    has_own_kernels: bool
    folder: Path
    shards: int
    instances: int
    cycles: int
    seed: int
    init: str
    every: int | None
    backend: str

    def file(self, shard: int) -> Path:
        return self.folder / f"{shard}.ckpt"

    def progress(self, shard: int) -> int:
        return replay_sim.open(self.file(shard)).last_cycle if self.file(shard).exists() else 0

    def run(self, shard: int) -> int:
        """On a worker. Returns the cycle that it started from."""
        while True:
            existed = self.file(shard).exists()
            try:
                return self._go_on(shard)
            except Error as error:
                # A worker that the scheduler has given up on may still be writing the shard, or have just begun it.
                if " is in use: " not in str(error) and (existed or "which exists" not in str(error)):
                    raise
            time.sleep(1)

    def _go_on(self, shard: int) -> int:
        if self.file(shard).exists():
            design = replay_sim.load(self.source) if self.has_own_kernels else None
            with Simulator.resume(self.file(shard), design=design, backend=self.backend, output=len) as simulator:
                start = simulator.cycle
                simulator.step(max(self.cycles - start, 0), check=False)
            return start
        with (
            Simulator(
                replay_sim.load(self.source),
                instances=self.instances,
                seed=self.seed,
                init=self.init,
                shard=(shard, self.shards),
                backend=self.backend,
                output=len,
            ) as simulator,
            simulator.recording(self.file(shard), every=self.every),
        ):
            simulator.step(self.cycles, check=False)
        return 0


def _within_memory_limit[T](work: Callable[[int], T], shard: int) -> T:
    """On a worker. Dask pauses a worker at 80% of its limit and then kills it, unseen by any control group."""
    worker = get_worker()
    if (limit := worker.memory_manager.memory_limit) and "REPLAY_HOST_MEMORY" not in os.environ:
        # It is set once, while no other task has taken its share. Half of a share is for checkpoints on their way out.
        room = max(0.8 * limit - worker.monitor.get_process_memory(), 0.1 * limit)
        os.environ["REPLAY_HOST_MEMORY"] = str(int(room / worker.state.nthreads / 2))
    return work(shard)


def _spread[T](
    client: Client, work: Callable[[int], T], shards: int, progress: Callable[[int], int] = lambda _: 0
) -> list[T]:
    """Dask gives up on a task once a few workers have died over it. But a farm ends jobs on a timer, so a shard is
    tried again for as long as it gets further."""
    submit: Any = partial(client.submit, partial(_within_memory_limit, work), pure=False)
    futures = {submit(shard): shard for shard in range(shards)}
    results: dict[int, T] = {}
    reached = [0] * shards
    pending: Any = as_completed(futures, loop=client.loop)  # type: ignore[no-untyped-call]
    try:
        for future in pending:
            shard = futures[future]
            try:
                results[shard] = future.result()
            except KilledWorker:
                before, reached[shard] = reached[shard], progress(shard)
                if reached[shard] <= before:
                    raise
                futures[again := submit(shard)] = shard
                pending.add(again)
    finally:
        for future in futures:
            future.cancel()
    return [results[shard] for shard in range(shards)]


def _count(shards: int) -> int:
    if (count := whole(shards, "shards", 28)) == 0:
        raise Error("shards must be at least 1")
    return count


def sweep(
    client: Client,
    source: Design | StrPath,
    file: StrPath,
    *,
    instances: int,
    cycles: float,
    shards: int,
    seed: int = 0,
    init: str = "zero",
    every: int | None = None,
    backend: str = "auto",
    replace: bool = False,
) -> Recording:
    """Records a sweep in shards, and merges them into `file`. Until then they lie in a folder beside it, so a shard
    whose worker dies goes on from its last checkpoint, and so does the whole sweep if this is called again."""
    file = Path(file).absolute()
    if file.exists() and not replace:
        raise Error(f"{file} exists; pass replace=True to replace it")
    if file.exists() and file.stat().st_size > 0:
        replay_sim.open(file)  # The merge would refuse a file of another kind, but only after all the work.
    shards, instances, cycles = _count(shards), whole(instances, "instances", 32), whole(cycles, "cycles")
    if shards > instances:
        raise Error(f"{shards} shards need at least as many instances, and there are {instances}")
    design = source if isinstance(source, Design) else replay_sim.load(source)
    has_own_kernels = design._core.has_own_kernels()
    if has_own_kernels and isinstance(source, Design):
        raise Error("workers compile a model's own kernels from their source, so give the path of its model.toml")

    recipe = repr((design._core.logic_digest(), design.fingerprint, shards, instances, cycles, seed, init, every))
    folder = file.with_name(f"{file.name}.shards-{hashlib.sha256(recipe.encode()).hexdigest()[:12]}")
    folder.mkdir(exist_ok=True)
    if isinstance(source, Design) or not has_own_kernels:
        design.save(source := folder / "sweep.design")
    job = _Sweep(
        Path(source).absolute(), has_own_kernels, folder, shards, instances, cycles, seed, init, every, backend
    )
    for shard, start in enumerate(_spread(client, job.run, shards, job.progress)):
        if start > 0:
            _log.info("shard %d went on from its checkpoint at cycle %d", shard, start)
    merged = replay_sim.merge(map(job.file, range(shards)), file, replace=replace)
    shutil.rmtree(folder)
    return merged


def _ask(
    method: str, file: Path, model: Path | None, last_cycle: int, shards: int, options: dict[str, Any], shard: int
) -> Any:
    run = replay_sim.open(file, design=replay_sim.load(model) if model else None)
    if run.last_cycle != last_cycle:
        raise Error(f"{file} is still being written, so its shards would not fit together")
    return getattr(run, method)(shard=(shard, shards), **options)


def _ask_all(
    client: Client, method: str, file: StrPath, shards: int, model: StrPath | None, **options: Any
) -> list[Any]:
    paths = Path(file).absolute(), Path(model).absolute() if model else None
    shards = _count(shards)
    return _spread(client, partial(_ask, method, *paths, replay_sim.open(file).last_cycle, shards, options), shards)


def verify(
    client: Client, file: StrPath, *, shards: int, model: StrPath | None = None, backend: str = "auto"
) -> Mismatch | None:
    """As `Recording.verify`. `model` is the model.toml of a run with its own kernels."""
    found: list[Mismatch | None] = _ask_all(client, "verify", file, shards, model, backend=backend)
    return next(filter(None, found), None)


def find(client: Client, file: StrPath, expression: str, *, shards: int, backend: str = "auto") -> Match | None:
    """As `Recording.find`."""
    found: list[Match | None] = _ask_all(client, "find", file, shards, None, expression=expression, backend=backend)
    return next(filter(None, found), None)


def find_all(client: Client, file: StrPath, expression: str, *, shards: int, backend: str = "auto") -> list[Match]:
    """As `Recording.find_all`."""
    parts: list[list[Match]] = _ask_all(client, "find_all", file, shards, None, expression=expression, backend=backend)
    joined: list[Match] = []
    for match in sorted(match for part in parts for match in part):
        if joined and (joined[-1].instance, joined[-1].last + 1) == (match.instance, match.first):
            joined[-1] = Match(match.instance, joined[-1].first, match.last)
        else:
            joined.append(match)
    return joined
