"""The labelled questions that a trial learns from, and those that it is scored on."""

import logging
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from uqg_ray.datasets.qa_files import read_examples, read_gold
from uqg_ray.datasets.schemas import Row
from uqg_ray.errors import UserError
from uqg_ray.identity import digest, text_digest
from uqg_ray.sweeps.design import Sweep, Trial
from uqg_ray.sweeps.statistics import LEAST_DOCUMENTS
from uqg_ray.words import words

HELD_OUT = "held-out labels"
_log = logging.getLogger("uqg_ray")


class Labelled:
    def __init__(self, sweep: Sweep, gold_files: dict[str, str], encoding: str) -> None:
        self.sweep, self.encoding = sweep, encoding
        self.gold = {name: list(read_gold(path, encoding=encoding)) for name, path in gold_files.items()}
        self._read: dict[str, list[Row]] = {}
        if sweep.folds and any("{" in path for path in sweep.labels):
            raise UserError("cross-validation needs the same labels for every trial, not a path with {...}")

    @cached_property
    def protected(self) -> dict[str, list[Row]]:
        """What no label-free reader may have seen the paragraphs of."""
        return self.gold | ({HELD_OUT: self._rows(self.sweep.labels)} if self.sweep.folds else {})

    def for_training(self, trial: Trial) -> list[Row]:
        """Within a split, a smaller set is part of every larger one."""
        if not trial.labels:
            return []
        if any("{split}" in path for path in self.sweep.labels) and trial.split is None:
            raise UserError("a path of the labels holds {split}, and the grid has no split")
        values = {"{labels}": str(trial.labels), "{split}": str(trial.split)}
        paths = [_filled(path, values) for path in self.sweep.labels]
        rows = [row for row in self._rows(paths) if trial.fold is None or self._fold(row) != trial.fold]
        if trial.labels == "all" or any("{labels}" in path for path in self.sweep.labels):
            return rows
        size = (
            max(1, round(trial.labels * len(rows))) if isinstance(trial.labels, float) else int(trial.labels)
        )
        if size > len(rows):
            raise UserError(f"the sweep asks for {size:,} labels, and there are {len(rows):,}")
        return _sample(rows, size, trial.split or 0)

    def for_scoring(self, trial: Trial) -> dict[str, list[Row]]:
        if trial.fold is None:
            return self._samples
        return self._samples | {
            HELD_OUT: [row for row in self.protected[HELD_OUT] if self._fold(row) == trial.fold]
        }

    @cached_property
    def documents(self) -> dict[str, dict[str, str]]:
        """By set and context, what the bootstrap draws."""
        return {name: documents_of(rows, LEAST_DOCUMENTS) for name, rows in self.protected.items()}

    @cached_property
    def _samples(self) -> dict[str, list[Row]]:
        return {
            name: _sample(rows, self.sweep.eval_sample or len(rows), "eval")
            for name, rows in self.gold.items()
        }

    def _rows(self, paths: Sequence[str]) -> list[Row]:
        for path in set(paths) - self._read.keys():
            self._read[path] = list(read_examples(path, Counter(), encoding=self.encoding))
        # Files may overlap.
        return list(
            {(row["context"], row["question"]): row for path in paths for row in self._read[path]}.values()
        )

    def _fold(self, row: Row) -> int:
        return self._folds[row["context"]]

    @cached_property
    def _folds(self) -> dict[str, int]:
        """Each paragraph's fold. Whole documents, the largest first, each join the smallest fold."""
        rows, folds = self.protected[HELD_OUT], self.sweep.folds
        documents = documents_of(rows, folds)
        if len({_key(row["title"] or row["context"]) for row in rows}) < folds:
            _log.warning("the labels come from under %d documents, so folds are made by paragraph", folds)
        sizes = Counter(documents[row["context"]] for row in rows)
        if folds < 2 or len(sizes) < folds:
            raise UserError(
                f"folds must be from 2 to the number of labelled paragraphs, which is {len(sizes)}"
            )
        loads, chosen = [0] * folds, {}
        for document in sorted(sizes, key=lambda document: (-sizes[document], text_digest(document))):
            chosen[document] = fold = loads.index(min(loads))
            loads[fold] += sizes[document]
        return {context: chosen[document] for context, document in documents.items()}


def documents_of(rows: Sequence[Row], least: int) -> dict[str, str]:
    """For each context its title or, without one or with fewer than `least` of them, its own words."""
    paragraphs = {context: _key(context) for context in {row["context"] for row in rows}}
    titles = {paragraphs[row["context"]]: _key(row["title"]) for row in rows}
    documents = {context: titles[key] or key for context, key in paragraphs.items()}
    return documents if len(set(documents.values())) >= least else paragraphs


def _key(text: str) -> str:
    return " ".join(words(text))


def _filled(path: str, values: dict[str, str]) -> str:
    for mark, value in values.items():
        path = path.replace(mark, value)
    return path


def _sample(rows: list[Row], size: int, seed: object) -> list[Row]:
    """In the file's order."""
    places = sorted(range(len(rows)), key=lambda at: digest(seed, rows[at]["id"], rows[at]["question"]))
    return [rows[at] for at in sorted(places[:size])]
