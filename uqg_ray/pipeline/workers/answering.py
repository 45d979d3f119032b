"""A reader's answers to a shard of questions: gold ones, or the student's."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from uqg_ray.datasets.schemas import Row
from uqg_ray.distributed.work import Worker
from uqg_ray.hardware import Inference
from uqg_ray.pipeline.folder import StoredModel
from uqg_ray.pipeline.workers.rows import CHECKED, PREDICTIONS
from uqg_ray.qa.loading import load_reader
from uqg_ray.qa.reader import Reader
from uqg_ray.qa.windows import WindowSettings


@dataclass(frozen=True)
class Predict(Worker):
    model: StoredModel
    windows: WindowSettings
    precision: Inference

    schema = PREDICTIONS
    uses_model = True

    @cached_property
    def reader(self) -> Reader:
        return load_reader(self.model.on_disk(), self.windows, trained=True).for_answering(self.precision)

    def map(self, rows: list[Row], dropped: Counter[str]) -> Iterator[Row]:
        for row, answer in zip(rows, self.reader.answer(rows), strict=True):
            yield {"id": row["id"], "prediction": answer, "golds": row["answers"]["text"]}


@dataclass(frozen=True)
class RoundTrip(Predict):
    schema = CHECKED

    def map(self, rows: list[Row], dropped: Counter[str]) -> Iterator[Row]:
        for row, found in zip(rows, self.reader.read(rows, check=True), strict=True):
            yield row | {
                "round_trip": found.support,
                "reader_answer": found.text,
                "reader_start": found.start,
                "reader_score": found.probability,
            }
