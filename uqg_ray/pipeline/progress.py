"""What a user is told of a stage, while it runs and when it ends."""

import math
import sys
from collections import Counter
from typing import Any

from tqdm import tqdm

from uqg_ray.pipeline.folder import Manifest


def bar(name: str, total: int, unit: str) -> tqdm:
    """A bar in a terminal, and a line now and then in a log."""
    if sys.stderr.isatty():
        return tqdm(desc=name, total=total, unit=unit, leave=False, dynamic_ncols=True)
    layout = "{desc}: {n_fmt} of {total_fmt} {unit}s, {rate_fmt}, {remaining} left{postfix}"
    return tqdm(
        desc=name,
        total=total,
        unit=unit,
        bar_format=layout,
        mininterval=30,
        miniters=1,
        maxinterval=math.inf,
        delay=30,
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


def show_training(shown: tqdm, progress: dict[str, Any]) -> None:
    shown.total = progress["steps"]
    shown.set_postfix_str(f"loss {progress['loss']:.3f}", refresh=False)
    shown.update(progress["step"] - shown.n)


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
