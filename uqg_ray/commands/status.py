"""`status`, which needs nothing but the run folder."""

import os
import time
from typing import Any

from uqg_ray.pipeline import lease
from uqg_ray.pipeline.folder import RunFolder

_LAST_STAGE = {"run": "metrics", "generate": "questions", "train": "reader"}  # if a marker lists none


def status(run: str | os.PathLike[str]) -> dict[str, Any]:
    """Whether a driver is at work and, for each stage, its state, rows, rate, time and dropped rows."""
    folder = RunFolder.existing(run)
    driver = (folder.root / lease.FILE).read_json()
    alive = bool(driver) and time.time() - driver["time"] < 4 * lease.SILENCE  # clocks differ a little
    current = driver["progress"] if driver else {}
    done = folder.request["done"]
    planned = folder.request.get("stages") or [_LAST_STAGE[folder.request["command"]]]

    stages = []
    for name in dict.fromkeys([*done, *filter(None, [current.get("stage")]), *planned]):
        stage: dict[str, Any] = {"stage": name, "state": "done" if name in done else "waiting"}
        if name in done and (manifest := folder.manifest(name)):
            stage |= {"rows": manifest.rows, "seconds": manifest.seconds, "dropped": manifest.dropped}
            stage["rate"] = manifest.rows / manifest.seconds if manifest.seconds else None
        elif name not in done and name == current.get("stage"):
            stage |= current | {"state": "running" if alive else "stopped"}
        stages.append(stage)
    finished = bool(stages) and all(stage["state"] == "done" for stage in stages)
    return {
        "folder": str(folder.root),
        "command": folder.request["command"],
        "state": "running" if alive else "finished" if finished else "stopped",
        "driver": {key: driver[key] for key in ("host", "pid")} if alive else None,
        "logs": folder.request.get("logs"),
        "stages": stages,
    }
