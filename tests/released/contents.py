"""What a run file holds, in a form that every release must give alike."""

import hashlib
from typing import Any

from harness.program import Replay

RESUMED_TO = 1000
FACTS = ("cycle", "digest", "history", "fingerprint", "logic", "instances", "first_instance", "seed", "init", "shard")
INPUTS = ("injections", "assignments", "forks")


def options_for(run_file: str, backend: str) -> tuple[str, ...]:
    """A run file lacks its kernels' source, and only `cpu` runs those everywhere."""
    return ("--model", "ramp.toml", "--backend", "cpu") if run_file == "ramp.ckpt" else ("--backend", backend)


def contents(replay: Replay, run_file: str) -> dict[str, Any]:
    info = replay.json("info", run_file)
    logs = {name: replay("log", run_file, name).stdout for name in info["rings"] + info["tables"]}
    digests = {name: hashlib.sha256(text.encode()).hexdigest()[:16] for name, text in logs.items()}
    return {key: info[key] for key in FACTS + INPUTS} | {"logs": digests}
