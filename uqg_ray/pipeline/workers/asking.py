"""What all ways of asking share: choosing answers, and keeping the questions that a person could use."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING

import pyarrow as pa

from uqg_ray.corpus.annotators import Annotation, Span
from uqg_ray.corpus.answers import Answer, AnswerSettings, choose_answers
from uqg_ray.datasets.schemas import QUESTIONS, Row
from uqg_ray.distributed.work import Worker
from uqg_ray.pipeline.workers.rows import SEEDS
from uqg_ray.strategies.copy_type import ClozeSettings, copy_question
from uqg_ray.words import holds, words

if TYPE_CHECKING:
    from uqg_ray.hardware import Precision
    from uqg_ray.strategies.lm_type import LMAsker, LMSettings

Case = tuple[Row, Answer]  # an annotated context and one of its answers

NO_ANSWER = "context without an answer"
_MIN_WORDS = 3


@dataclass(frozen=True)
class Choice:
    """Which answers a stage asks about."""

    settings: AnswerSettings
    count: int
    seed: tuple[int, str]  # the run's and the stage's, so that stages that share a context vary its answers

    def cases(self, rows: Iterable[Row], dropped: Counter[str]) -> Iterator[Case]:
        for row in rows:
            spans = {part.name: [Span(**span) for span in row[part.name]] for part in fields(Annotation)}
            answers = choose_answers(
                row["id"],
                row["context"],
                Annotation(**spans),
                self.settings,
                count=self.count,
                seed=self.seed,
            )
            dropped[NO_ANSWER] += not answers
            yield from ((row, answer) for answer in answers)


@dataclass(frozen=True, kw_only=True)
class Asker(Worker):
    choice: Choice
    final: bool = False  # for users, and not for a later stage
    min_score: float = 0.0

    @property
    def schema(self) -> pa.Schema:
        return QUESTIONS if self.final else SEEDS

    def ask(self, cases: list[Case], dropped: Counter[str]) -> Iterable[Row]:
        raise NotImplementedError

    def map(self, rows: list[Row], dropped: Counter[str]) -> list[Row]:
        """Of questions that repeat within a context, the one with the best score stays."""
        asked = list(self.ask(list(self.choice.cases(rows, dropped)), dropped))
        best: dict[tuple[str, ...], str] = {}
        for row in sorted(asked, key=lambda row: -round(row["score"], 4)):
            key = (row["context"], *words(row["question"]))
            if fault := self._fault(row) or (key in best and "repeats a question"):
                dropped[fault] += 1
            else:
                best[key] = row["id"]
        kept = set(best.values())
        return [row for row in asked if row["id"] in kept]

    def _fault(self, row: Row) -> str | None:
        if len(words(row["question"])) < _MIN_WORDS:
            return "too short"
        if holds(row["question"], row["answers"]["text"][0]):
            return "answer inside its question"
        return "score below min_score" if row["score"] < self.min_score else None


def question_row(case: Case, question: str, score: float, strategy: str) -> Row:
    context, answer = case
    return {
        "id": f"{answer.id}-{strategy}",
        "title": context["title"],
        "context": context["context"],
        "question": question,
        "answers": {"text": [answer.text], "answer_start": [answer.start]},
        "doc_id": context["doc_id"],
        "strategy": strategy,
        "score": score,
        "sentence_start": answer.sentence[0],
        "sentence_end": answer.sentence[1],
    }


@dataclass(frozen=True, kw_only=True)
class AskByCopying(Asker):
    settings: ClozeSettings

    def ask(self, cases: list[Case], dropped: Counter[str]) -> Iterator[Row]:
        for context, answer in cases:
            if asked := copy_question(context["context"], answer, self.settings, self.choice.seed):
                yield question_row((context, answer), *asked, "copy")
            else:
                dropped["no clause to ask from"] += 1


@dataclass(frozen=True, kw_only=True)
class AskLanguageModel(Asker):
    settings: "LMSettings"
    version: str
    precision: "Precision"

    uses_model = True

    @cached_property
    def asker(self) -> "LMAsker":
        from uqg_ray.strategies.lm_type import LMAsker

        return LMAsker(self.settings, self.precision, self.choice.seed[0])

    def ask(self, cases: list[Case], dropped: Counter[str]) -> Iterator[Row]:
        results = self.asker.ask([(context["context"], answer) for context, answer in cases], dropped)
        return (question_row(case, *asked, "lm") for case, asked in zip(cases, results, strict=True) if asked)
