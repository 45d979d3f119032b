"""What a user is told of a stage, while it runs and when it ends."""

import contextlib
import math
import sys
import time
from collections import Counter
from typing import Any

from tqdm import tqdm

from uqg_ray.datasets.shards import Shard
from uqg_ray.pipeline.folder import Manifest
from uqg_ray.pipeline.lease import Lease


class Meter(contextlib.AbstractContextManager["Meter"]):
    """A running stage's progress, for the terminal and for `uqg status`."""

    def __init__(self, name: str, total: int, unit: str, lease: Lease, done: int = 0) -> None:
        self.name, self.unit, self.lease = name, unit, lease
        self.bar = _bar(name, total, unit, done)
        self.rows, self.dropped = 0, Counter[str]()
        self.started, self.first = time.perf_counter(), done

    def __exit__(self, *_: object) -> None:
        self.bar.close()

    def add(self, shard: Shard) -> None:
        self.rows += shard.rows
        self.dropped.update(shard.dropped)
        rate = self.rows / (time.perf_counter() - self.started)
        figures = {"rows": self.rows, "rate": rate, "dropped": dict(self.dropped)}
        self._show(self.bar.n + 1, f"{self.rows:,} rows, {rate:,.1f} a second", figures)

    def show_training(self, progress: dict[str, Any]) -> None:
        if not self.bar.n:  # its pace counts from here, since it may have resumed
            self.started, self.first = time.perf_counter(), progress["step"]
        self.bar.total = progress["steps"]
        self._show(progress["step"], f"loss {progress['loss']:.3f}", {"loss": progress["loss"]})

    def _show(self, done: int, note: str, figures: dict[str, Any]) -> None:
        self.bar.set_postfix_str(note, refresh=False)
        self.bar.update(done - self.bar.n)
        seconds, total = time.perf_counter() - self.started, self.bar.total
        left = seconds * (total - done) / (done - self.first) if done > self.first else None
        counts = {"done": done, "total": total, "unit": self.unit, "seconds": seconds, "seconds_left": left}
        self.lease.progress = {"stage": self.name} | counts | figures


def _bar(name: str, total: int, unit: str, done: int) -> tqdm:
    """A bar in a terminal, and a line now and then in a log."""
    if sys.stderr.isatty():
        return tqdm(desc=name, total=total, initial=done, unit=unit, leave=False, dynamic_ncols=True)
    layout = "{desc}: {n_fmt} of {total_fmt} {unit}s, {rate_fmt}, {remaining} left{postfix}"
    return tqdm(
        desc=name,
        total=total,
        initial=done,
        unit=unit,
        bar_format=layout,
        mininterval=30,
        miniters=1,
        maxinterval=math.inf,
        delay=30,
        position=0,  # or stages that run side by side would move the cursor
        leave=False,
        file=_Lines(),
    )


class _Lines:
    """Turns tqdm's redrawing into plain lines."""

    def write(self, text: str) -> None:
        if line := text.strip():
            print(line, file=sys.stderr, flush=True)

    def flush(self) -> None:
        pass


def summary(manifest: Manifest) -> str:
    notes = {
        "drawn": "{:,} of them drawn for the final questions",
        "yield": "a yield of {:.1%}",
        "held_out_accuracy": "held-out accuracy {:.1%}",
    }
    told = [
        form.format(value) for key, form in notes.items() if (value := manifest.figures.get(key)) is not None
    ]
    done = f"{'trained on ' * bool(manifest.model)}{manifest.rows:,} rows in {manifest.seconds:.0f} s"
    return ", ".join([done, *told]) + reasons(manifest)


def reasons(manifest: Manifest) -> str:
    reasons = ", ".join(f"{reason}: {count:,}" for reason, count in Counter(manifest.dropped).most_common())
    return f" ({reasons})" if reasons else ""
