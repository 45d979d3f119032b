"""Acting on a round trip's stored scores (after Li et al. 2020). It needs no model."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from uqg_ray.datasets.schemas import QUESTIONS, Row
from uqg_ray.distributed.work import Worker
from uqg_ray.pipeline.workers.rows import MADE_FROM
from uqg_ray.words import holds


@dataclass(frozen=True)
class Refine(Worker):
    min_score: float
    adopt: float

    schema = QUESTIONS

    def map(self, rows: list[Row], dropped: Counter[str]) -> Iterator[Row]:
        failed = set()
        for row in rows:
            text = row["reader_answer"]
            if not row["answers"]["text"]:
                passes = row["id"].partition(MADE_FROM)[0] not in failed
            elif row["reader_score"] > self.adopt and text and not holds(row["question"], text):
                row, passes = row | {"answers": {"text": [text], "answer_start": [row["reader_start"]]}}, True
            else:
                passes = row["round_trip"] >= self.min_score
            if passes:
                yield row
            else:
                failed.add(row["id"])
                dropped["failed the round trip"] += 1
