"""What a sweep writes: the tidy table, the predictions and the summary."""

import csv
import io
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from uqg_ray.datasets.cells import protect
from uqg_ray.datasets.schemas import Row
from uqg_ray.qa.metrics import score
from uqg_ray.storage import Location
from uqg_ray.sweeps.design import REPEATS, Point, Sweep, described
from uqg_ray.sweeps.statistics import Estimate, estimate, verdict
from uqg_ray.sweeps.trials import Outcome

_METRICS = ("f1", "exact_match", "total", "HasAns_f1", "NoAns_f1")
_ONE_SEED = (
    "- With one seed, the intervals leave out the luck of training, which can be several points. "
    "Add --grid 'seed=[0,1,2]' before trusting a close call."
)


@dataclass
class Cell:
    """A point's repeats on one evaluation set."""

    point: Point  # without the axes that repeat
    eval: str
    outcomes: list[Outcome] = field(default_factory=list)

    @property
    def repeats(self) -> dict[str, list[Row]]:
        """The folds of a seed make up one repeat, which counts only if they all finished."""
        by_seed: dict[str, list[Outcome]] = defaultdict(list)
        for outcome in self.outcomes:
            by_seed[str([outcome.trial.point.get(axis) for axis in ("seed", "split")])].append(outcome)
        return {
            seed: [row for outcome in own for row in outcome.answers[self.eval]]
            for seed, own in by_seed.items()
            if all(self.eval in outcome.answers for outcome in own)
        }

    @property
    def trainings(self) -> int:
        """Without labels, every split has the same reader."""
        seeds = {outcome.trial.point.get("seed") for outcome in self.outcomes}
        labelled = any(outcome.trial.labels for outcome in self.outcomes)
        return len(self.repeats) if labelled else min(len(seeds), len(self.repeats))

    @cached_property
    def f1(self) -> Estimate | None:
        return estimate(repeats) if (repeats := self.repeats) else None


def cells_of(outcomes: Sequence[Outcome], sets: Sequence[str]) -> list[Cell]:
    cells: dict[str, Cell] = {}
    for name in sets:
        for outcome in outcomes:
            point = {axis: value for axis, value in outcome.trial.point.items() if axis not in REPEATS}
            cells.setdefault(repr([point, name]), Cell(point, name)).outcomes.append(outcome)
    return list(cells.values())


def tidy_rows(sweep: Sweep, outcomes: Sequence[Outcome], sets: Sequence[str]) -> list[Row]:
    """One for each trial and evaluation set."""
    rows = []
    for outcome in outcomes:
        for name in sets:
            point, answers = outcome.trial.point, outcome.answers.get(name)
            scores = _scores(answers) if answers else {}
            status = outcome.status if answers or outcome.status != "done" else "not run"
            rows.append(
                {"trial": outcome.trial.id, **point, "eval": name, "status": status}
                | {metric: scores.get(metric) for metric in _METRICS}
                | {f"published_{metric}": sweep.figure(metric, point, name) for metric in _METRICS[:2]}
                | {"labels_used": outcome.labels, "questions_made": outcome.questions, "error": outcome.error}
            )
    return rows


def write_tables(root: Location, rows: Sequence[Row]) -> None:
    """An axis whose values are of several kinds is written as text."""
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    for name, values in columns.items():
        kinds = {type(value) for value in values if value is not None}
        if len(kinds) > 1 or kinds & {list, dict}:
            columns[name] = [value if isinstance(value, str) else json.dumps(value) for value in values]
    with (root / "results.parquet").writing() as file:
        pq.write_table(pa.table(columns), file)
    text = io.StringIO()
    lines = [list(columns), *(row.values() for row in rows)]
    csv.writer(text).writerows(
        [protect(cell) if isinstance(cell, str) else cell for cell in line] for line in lines
    )
    (root / "results.csv").write_text("\ufeff" + text.getvalue())


def write_predictions(root: Location, outcome: Outcome) -> None:
    for name, rows in outcome.answers.items():
        said = {row["id"]: row["prediction"] for row in rows if row["prediction"] is not None}
        (root / f"predictions/{outcome.trial.id}/{name}.json").write_json(said)


def verdicts(sweep: Sweep, cells: Sequence[Cell]) -> Iterator[dict[str, Any]]:
    for question in sweep.questions:
        for cell in (cell for cell in cells if question.of.items() <= cell.point.items()):
            rivals = (
                c.repeats for c in cells if (c.point, c.eval) == (cell.point | question.over, cell.eval)
            )
            if (ours := cell.repeats).keys() & (theirs := next(rivals, {})).keys():
                gain = estimate(ours, theirs)
                rest = {axis: value for axis, value in cell.point.items() if axis not in question.of}
                where = ", ".join(filter(None, [described(rest), cell.eval]))
                yield {"question": question.text, "where": where, "verdict": verdict(gain)} | gain._asdict()


def summary(sweep: Sweep, cells: Sequence[Cell], found: Sequence[Row]) -> str:
    """As Markdown."""
    rows = [_summary_row(sweep, cell) for cell in cells]
    names = [
        name for name in dict.fromkeys(n for row in rows for n in row) if any(row.get(name) for row in rows)
    ]
    table = [names, ["---"] * len(names), *([row.get(name, "") for name in names] for row in rows)]
    note = "- {0} **{verdict}**: {mean:+.1f} F1, from {low:+.1f} to {high:+.1f} ({1})"
    notes = [note.format(_plain(each["question"]), _plain(each["where"]), **each) for each in found]
    failures = {str(o.trial): o.error for cell in cells for o in cell.outcomes if o.status == "failed"}
    notes += [f"- Failed: {_plain(trial)}: {_plain(error)}" for trial, error in failures.items()]
    if found and all(cell.trainings <= 1 for cell in cells):
        notes.append(_ONE_SEED)
    if sweep.eval_sample:
        notes.append(f"- Each evaluation set is cut to a fixed sample of {sweep.eval_sample:,} questions.")
    lines = ["| " + " | ".join(map(_plain, line)) + " |" for line in table]
    return "\n\n".join(filter(None, [sweep.about, "\n".join(lines), "\n".join(notes)])) + "\n"


def _plain(text: str) -> str:
    """On one line, and with nothing that Markdown would take for a tag, a link or a table's edge."""
    return re.sub(r"[\\|<`*]|\](?=\()", r"\\\g<0>", " ".join(text.split()))


def _summary_row(sweep: Sweep, cell: Cell) -> dict[str, str]:
    row = {axis: str(value) for axis, value in cell.point.items()} | {"Scored on": cell.eval}
    if f1 := cell.f1:
        scores = [_scores(answers) for answers in cell.repeats.values()]
        row |= {"F1": f"{f1.mean:.1f}", "95% interval": f"{f1.low:.1f} to {f1.high:.1f}"}
        for title, metric in (("EM", "exact_match"), ("Answerable F1", "HasAns_f1")):
            row[title] = f"{fmean(each[metric] for each in scores):.1f}" if metric in scores[0] else ""
        if "NoAns_total" in scores[0]:
            row["Always abstaining"] = f"{100 * scores[0]['NoAns_total'] / scores[0]['total']:.2f}"
        row["Repeats"] = str(cell.trainings)
        made = [outcome.questions for outcome in cell.outcomes if outcome.questions]
        row["Questions made"] = f"{fmean(made):,.0f}" if made else ""
    else:
        row["F1"] = "failed" if any(outcome.status == "failed" for outcome in cell.outcomes) else "not run"
    for title, metric in (("Published F1", "f1"), ("Published EM", "exact_match")):
        row[title] = str(sweep.figure(metric, cell.point, cell.eval) or "")
    return row


def _scores(answers: Sequence[Row]) -> dict[str, float]:
    return score((row["prediction"], row["golds"]) for row in answers)
