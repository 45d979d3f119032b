"""A stage's questions, as far as a sample shows them."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import islice, pairwise

from uqg_ray.datasets.schemas import Row
from uqg_ray.datasets.shards import read_rows
from uqg_ray.pipeline.folder import Manifest
from uqg_ray.storage import Location
from uqg_ray.words import words

ROWS = 1000
_BINS = 6  # the commonest values get a bar each, and the rest share one


def sample(root: Location, stages: Mapping[str, Manifest], stage: str) -> list[Row]:
    """The stage's first rows, which are in no order of the corpus's, each with its answer's `type`."""
    shards = stages[stage].first(ROWS)
    rows = list(islice(read_rows(root, shards), ROWS))
    entities = dict(_entities(root, stages, stage, len(shards)))
    return [row | {"type": _type(row, entities.get(row["context"]))} for row in rows]


def spreads(samples: Mapping[str, list[Row]]) -> dict[str, dict[str, dict[str, float]]]:
    """By measure, by its value and by stage, the share of the questions."""
    measures = {
        "Opening word": lambda row: (
            "(a cloze)"
            if row["strategy"] == "intro-cloze" and row["question"][-1] not in "?？"
            else [*words(row["question"]), ""][0]
        ),
        "Answer type": lambda row: row["type"],
        "Words in the question": lambda row: _band(len(row["question"].split()), (1, 6, 9, 12, 16)),
        "Word pairs copied from the context, %": lambda row: _band(_copied(row), (0, 20, 40, 60, 80)),
    }
    found = {}
    for name, measure in measures.items():
        counts = {stage: Counter(map(measure, rows)) for stage, rows in samples.items()}
        total = sum(counts.values(), Counter())
        banded = all(isinstance(value, tuple) for value in total)
        values = sorted(total) if banded else [value for value, _ in total.most_common(_BINS)]
        shares = {
            value[1] if banded else value: {stage: own[value] / own.total() for stage, own in counts.items()}
            for value in values
        }
        if len(values) < len(total):
            shares["(others)"] = {stage: 1 - sum(each[stage] for each in shares.values()) for stage in counts}
        found[name] = shares
    return found


def _entities(
    root: Location, stages: Mapping[str, Manifest], stage: str, count: int
) -> Iterator[tuple[str, list[Row]]]:
    """Those of the contexts that the stage's first shards were made from."""
    if "annotations" in stages:
        drawn = stages["contexts"]
        annotated = {a.digest: b for a, b in zip(drawn.shards, stages["annotations"].shards, strict=True)}
        shards = [annotated[digest] for digest in drawn.figures["samples"].get(stage, [])[:count]]
        yield from (
            (row["context"], row["entities"]) for row in read_rows(root, shards, ["context", "entities"])
        )


def _type(row: Row, entities: list[Row] | None) -> str:
    if not row["answers"]["text"]:
        return "(no answer)"
    start, size = row["answers"]["answer_start"][0], len(row["answers"]["text"][0])
    covering = (
        e["label"]
        for e in entities or ()
        if 2 * (min(start + size, e["end"]) - max(start, e["start"])) > size
    )
    return next(covering, "(unknown)" if entities is None else "phrase")


def _copied(row: Row) -> float:
    asked, given = (set(pairwise(found)) for found in map(words, (row["question"], row["context"])))
    return 100 * len(asked & given) / max(1, len(asked))


def _band(value: float, edges: tuple[int, ...]) -> tuple[int, str]:
    at = max(0, sum(edge <= value for edge in edges) - 1)
    return at, f"{edges[at]} to {edges[at + 1] - 1}" if at + 1 < len(edges) else f"{edges[at]} or more"
