"""Asking with trained generators: each assistant alone, the teacher, or the student."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

import pyarrow as pa

from uqg_ray.datasets.schemas import QUESTIONS, Row
from uqg_ray.hardware import Inference
from uqg_ray.pipeline.folder import StoredModel
from uqg_ray.pipeline.workers.asking import Asker, Case, question_row
from uqg_ray.pipeline.workers.rows import SPOKEN, TAUGHT
from uqg_ray.qg.asking import Target, ask
from uqg_ray.qg.decoding import Teacher
from uqg_ray.qg.models import Discriminator, Generator, QuestionModel
from uqg_ray.qg.penalties import Penalties
from uqg_ray.qg.routing import Routing

Model = TypeVar("Model", bound=QuestionModel)


def load(kind: type[Model], stored: StoredModel) -> Model:
    return kind.load(stored.on_disk())


def targets_of(cases: list[Case], seed: int) -> list[Target]:
    return [Target(f"{seed} {a.id}", row["context"], (a.start, a.end), a.sentence, a.wh) for row, a in cases]


@dataclass(frozen=True, kw_only=True)
class AskGenerators(Asker):
    """The teacher or, with one assistant, the student."""

    strategy: str
    assistants: list[StoredModel]
    discriminator: StoredModel | None = None
    routing: Routing = "random"
    top_k: int = 1
    penalties: Penalties
    precision: Inference
    slots: int = field(compare=False)

    uses_model = True
    gpu_share = 0.5  # one actor's Python work then overlaps with another's decoding

    @property
    def schema(self) -> pa.Schema:
        return QUESTIONS if self.final else TAUGHT

    @cached_property
    def teacher(self) -> Teacher:
        assistants = [load(Generator, stored).for_decoding(self.precision) for stored in self.assistants]
        judge = (
            load(Discriminator, self.discriminator).for_decoding(self.precision)
            if self.discriminator
            else None
        )
        return Teacher(assistants, judge, self.routing, self.penalties, self.top_k)

    def ask(self, cases: list[Case], dropped: Counter[str]) -> Iterator[Row]:
        stop = self.teacher.assistants[0].vocabulary.question_mark
        for row in self.decode(self.teacher, cases, self.strategy):
            if row["tokens"][-1] == stop:
                yield row
            else:
                dropped["no end within layout.question_tokens"] += 1

    def decode(self, teacher: Teacher, cases: list[Case], strategy: str) -> Iterator[Row]:
        targets = targets_of(cases, self.choice.seed[0])
        for case, (question, decoded) in zip(cases, ask(teacher, targets, self.slots), strict=True):
            yield question_row(case, question, decoded.score, strategy) | decoded._asdict()


@dataclass(frozen=True, kw_only=True)
class AskEachAssistant(AskGenerators):
    """The discriminator's data: what every assistant writes about the same answers, faults and all."""

    names: list[str]

    @property
    def schema(self) -> pa.Schema:
        return SPOKEN

    def map(self, rows: list[Row], dropped: Counter[str]) -> list[Row]:
        cases = list(self.choice.cases(rows, dropped))
        spoken = [
            self.decode(replace(self.teacher, assistants=[assistant]), cases, name)
            for name, assistant in zip(self.names, self.teacher.assistants, strict=True)
        ]
        return [
            row for rows in zip(*spoken, strict=True) for row in rows
        ]  # in turn, so a limit keeps them even
