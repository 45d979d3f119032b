"""Acting on a round trip's stored scores (after Li et al. 2020). It needs no model."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from uqg_ray.datasets.schemas import QUESTIONS, Row
from uqg_ray.distributed.work import Worker
from uqg_ray.words import holds


@dataclass(frozen=True)
class Refine(Worker):
    min_score: float
    adopt: float

    schema = QUESTIONS

    def map(self, rows: list[Row], dropped: Counter[str]) -> Iterator[Row]:
        for row in rows:
            text = row["reader_answer"]
            if row["reader_score"] > self.adopt and text and not holds(row["question"], text):
                yield row | {"answers": {"text": [text], "answer_start": [row["reader_start"]]}}
            elif row["round_trip"] >= self.min_score:
                yield row
            else:
                dropped["failed the round trip"] += 1
