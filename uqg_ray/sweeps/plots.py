"""A sweep's plot: F1 with its interval along one axis, a line for each setting of the others."""

import io
from collections import defaultdict
from collections.abc import Sequence

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from uqg_ray.sweeps.design import REPEATS, Sweep, described
from uqg_ray.sweeps.results import Cell

_ACROSS = 3  # panels


def plot(sweep: Sweep, cells: Sequence[Cell]) -> bytes:
    """A PNG, with a panel for each evaluation set that was scored."""
    sets = list(dict.fromkeys(cell.eval for cell in cells if cell.repeats))
    axes = {axis: values for axis, values in sweep.axes.items() if axis not in REPEATS}
    numeric = [axis for axis, values in axes.items() if any(type(value) in (int, float) for value in values)]
    across = max(numeric or axes or [""], key=lambda axis: len(axes.get(axis, ())))
    rows, columns = -(-len(sets) // _ACROSS) or 1, min(len(sets), _ACROSS) or 1
    with matplotlib.rc_context(
        {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}
    ):
        figure = Figure(figsize=(5.5 * columns, 3.8 * rows), layout="constrained")
        for place, name in enumerate(sets, 1):
            panel = figure.add_subplot(rows, columns, place, title=name, ylabel="F1", xlabel=across)
            ticks = [str(value) for value in axes.get(across, [""])]
            _draw(
                panel,
                sweep,
                [cell for cell in cells if cell.eval == name],
                across,
                ticks,
                joined=bool(numeric),
            )
        figure.savefig(image := io.BytesIO(), format="png", dpi=110)
    return image.getvalue()


def _draw(
    panel: Axes, sweep: Sweep, cells: list[Cell], across: str, ticks: list[str], *, joined: bool
) -> None:
    series: dict[str, list[Cell]] = defaultdict(list)
    for cell in cells:
        series[described({axis: value for axis, value in cell.point.items() if axis != across})].append(cell)
    for number, (name, own) in enumerate(series.items()):
        shift, colour = 0.05 * (number - (len(series) - 1) / 2), f"C{number}"
        places = [ticks.index(str(cell.point.get(across, ""))) + shift for cell in own]
        if ours := [(x, f1) for x, cell in zip(places, own, strict=True) if (f1 := cell.f1)]:
            spans = [
                [max(0, f1.mean - f1.low) for _, f1 in ours],
                [max(0, f1.high - f1.mean) for _, f1 in ours],
            ]
            means = [x for x, _ in ours], [f1.mean for _, f1 in ours]
            panel.errorbar(
                *means, spans, fmt="o-" if joined else "o", color=colour, capsize=3, label=name or "ours"
            )
        published = [
            (x, sweep.figure("f1", cell.point, cell.eval)) for x, cell in zip(places, own, strict=True)
        ]
        if known := [(x, f1) for x, f1 in published if f1]:
            panel.plot(*zip(*known, strict=True), "x", color=colour, label=f"{name} published".strip())
    panel.set_xticks(range(len(ticks)), ticks)
    panel.set_xlim(-0.5, len(ticks) - 0.5)
    panel.grid(axis="y", alpha=0.3)
    panel.legend(fontsize="small", framealpha=1)  # or its marks would pass for points
