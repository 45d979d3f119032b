"""What all ways of asking share: choosing answers, and keeping the questions that a person could use."""

import pkgutil
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING, ClassVar, Self

import pyarrow as pa

from uqg_ray.corpus.answers import Answer, AnswerSettings, choose_answers
from uqg_ray.corpus.tree import parse
from uqg_ray.datasets.schemas import QUESTIONS, Row
from uqg_ray.distributed.work import Worker
from uqg_ray.hub import model_version
from uqg_ray.identity import added, seeded
from uqg_ray.pipeline.recipe import SEED_STRATEGIES, Recipe
from uqg_ray.pipeline.workers.rows import MADE_FROM, SEEDS, annotation_of
from uqg_ray.strategies.copy_type import ClozeSettings, copy_question, parsed_question
from uqg_ray.strategies.related import restatements
from uqg_ray.strategies.unanswerable import UnanswerableSettings, unanswerable
from uqg_ray.words import FUNCTION_WORDS, Punctuation, holds, words

if TYPE_CHECKING:
    from uqg_ray.hardware import Inference
    from uqg_ray.strategies.lm_type import LMAsker, LMSettings

Case = tuple[Row, Answer]  # an annotated context and one of its answers

NO_ANSWER = "context without an answer"
_MIN_WORDS = 3
_NEIGHBOURS = 5  # paragraphs on either side that an unanswerable question may draw on


@dataclass(frozen=True)
class Choice:
    """Which answers a stage asks about."""

    settings: AnswerSettings
    count: int
    seed: tuple[int, str]  # the run's and the stage's, so that stages that share a context vary its answers

    def cases(self, rows: Iterable[Row], dropped: Counter[str]) -> Iterator[Case]:
        for row in rows:
            answers = choose_answers(
                row["id"], row["context"], annotation_of(row), self.settings, count=self.count, seed=self.seed
            )
            dropped[NO_ANSWER] += not answers
            yield from ((row, answer) for answer in answers)


@dataclass(frozen=True, kw_only=True)
class Asker(Worker):
    choice: Choice
    final: bool = False  # for users, and not for a later stage
    min_score: float = 0.0
    punctuation: Punctuation = added(Punctuation())
    unanswerable: UnanswerableSettings = added(UnanswerableSettings())

    needs_articles: ClassVar[bool] = False  # all of an article's contexts in one shard

    @classmethod
    def from_recipe(cls, recipe: Recipe, choice: Choice, *, for_assistant: bool = False) -> Self:
        return cls(choice=choice)

    @property
    def schema(self) -> pa.Schema:
        return QUESTIONS if self.final else SEEDS

    @classmethod
    def takes_articles(cls, unanswerable: UnanswerableSettings) -> bool:
        return cls.needs_articles or unanswerable.share > 0

    def units(self, items: list[Row]) -> list[list[Row]]:
        return list(articles(items)) if self.takes_articles(self.unanswerable) else super().units(items)

    def ask(self, cases: list[Case], dropped: Counter[str]) -> Iterable[Row]:
        raise NotImplementedError

    def candidates(self, rows: list[Row], dropped: Counter[str]) -> Iterable[Row]:
        return self.ask(list(self.choice.cases(rows, dropped)), dropped)

    def map(self, rows: list[Row], dropped: Counter[str]) -> list[Row]:
        kept = self._usable(list(self.candidates(rows, dropped)), dropped)
        return list(
            map(self.punctuated, self._with_unanswerable(kept, rows) if self.unanswerable.share else kept)
        )

    def punctuated(self, row: Row) -> Row:
        return row | {"question": self.punctuation.around(row["question"])}

    def _with_unanswerable(self, asked: list[Row], rows: list[Row]) -> Iterator[Row]:
        """Each follows the question that it was made from."""
        places = {}
        for article in articles(rows):
            paragraphs = [(row["context"], annotation_of(row)) for row in article]
            for at, paragraph in enumerate(paragraphs):
                places[paragraph[0]] = paragraph, paragraphs[max(0, at - _NEIGHBOURS) : at + _NEIGHBOURS + 1]
        settings, vocabulary = self.unanswerable, self.choice.settings.words
        for row in asked:
            yield row
            rng, pair = (
                seeded(self.choice.seed, row["id"], "none"),
                (row["question"], row["answers"]["text"][0]),
            )
            if rng.random() < settings.share / (1 - settings.share) and (
                made := unanswerable(*pair, *places[row["context"]], settings, vocabulary, rng)
            ):
                yield row | {
                    "id": f"{row['id']}{MADE_FROM}{made.kind}",
                    "context": made.context,
                    "question": made.question,
                    "answers": {"text": [], "answer_start": []},
                    "strategy": f"unanswerable-{made.kind}",
                }

    def _usable(self, asked: list[Row], dropped: Counter[str]) -> list[Row]:
        """Of questions that repeat within a context, or share an answer, the best stays."""
        said: set[tuple[str, ...]] = set()
        kept: dict[str, Row] = {}
        for row in sorted(asked, key=lambda row: -round(row["score"], 4)):
            key = (row["context"], *words(row["question"]))
            if fault := self._fault(row) or ((key in said or row["id"] in kept) and "repeats a question"):
                dropped[fault] += 1
            else:
                said.add(key)
                kept[row["id"]] = row
        return [row for row in asked if kept.get(row["id"]) is row]

    def _fault(self, row: Row) -> str | None:
        if len(words(row["question"])) < _MIN_WORDS:
            return "too short"
        if "\ufffd" in row["question"]:  # byte-level tokens can spell half a letter
            return "broken character"
        if holds(row["question"], row["answers"]["text"][0]):
            return "answer inside its question"
        return "score below min_score" if row["score"] < self.min_score else None


def seed_strategy(name: str | None) -> type[Asker]:
    """Any other name gives the plain `Asker`, which holds the defaults."""
    return pkgutil.resolve_name(SEED_STRATEGIES[name]) if name in SEED_STRATEGIES else Asker


def articles(rows: Iterable[Row]) -> Iterator[list[Row]]:
    return (list(own) for _, own in groupby(rows, key=lambda row: (row["doc_id"], row["title"])))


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

    @classmethod
    def from_recipe(cls, recipe: Recipe, choice: Choice, *, for_assistant: bool = False) -> Self:
        return cls(choice=choice, settings=recipe.cloze)

    def ask(self, cases: list[Case], dropped: Counter[str]) -> Iterator[Row]:
        return (question_row(*asked, "copy") for asked in self.copied(cases, dropped))

    def copied(self, cases: list[Case], dropped: Counter[str]) -> Iterator[tuple[Case, str, float]]:
        grammar, seed = self.choice.settings.grammar, self.choice.seed
        for row, own in groupby(cases, key=lambda case: case[0]):
            context = row["context"]
            parsed = parse(context, annotation_of(row))
            for _, answer in own:
                if answer.role:
                    asked = parsed_question(context, parsed, answer, self.settings, grammar, seed)
                else:
                    asked = copy_question(context, answer, self.settings, seed)
                if asked:
                    yield (row, answer), *asked
                else:
                    dropped["no clause to ask from"] += 1


@dataclass(frozen=True, kw_only=True)
class AskFromAnotherSentence(AskByCopying):
    strategy: str = "related"
    function_words: tuple[str, ...] = added(FUNCTION_WORDS)

    @classmethod
    def from_recipe(cls, recipe: Recipe, choice: Choice, *, for_assistant: bool = False) -> Self:
        return cls(choice=choice, settings=recipe.cloze, function_words=recipe.penalties.function_words)

    def ask(self, cases: list[Case], dropped: Counter[str]) -> Iterator[Row]:
        for (row, answer), question, score in self.copied(cases, dropped):
            sentences = annotation_of(row).sentences
            others = restatements(row["context"], sentences, answer, question, self.function_words)
            if other := next(others, None):
                yield question_row((row, other), question, score, self.strategy)
            else:
                dropped["no other sentence holds the answer"] += 1


@dataclass(frozen=True, kw_only=True)
class AskLanguageModel(Asker):
    settings: "LMSettings"
    version: str
    precision: "Inference"

    uses_model = True

    @classmethod
    def from_recipe(cls, recipe: Recipe, choice: Choice, *, for_assistant: bool = False) -> Self:
        version = model_version(recipe.lm.model)
        return cls(choice=choice, settings=recipe.lm, version=version, precision=recipe.inference)

    @cached_property
    def asker(self) -> "LMAsker":
        from uqg_ray.strategies.lm_type import LMAsker

        return LMAsker(self.settings, self.precision, self.choice.seed[0])

    def ask(self, cases: list[Case], dropped: Counter[str]) -> Iterator[Row]:
        results = self.asker.ask([(context["context"], answer) for context, answer in cases], dropped)
        for (context, _), asked in zip(cases, results, strict=True):
            if asked:
                yield question_row((context, asked.answer), asked.question, asked.score, "lm")
