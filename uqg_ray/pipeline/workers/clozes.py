"""Asking intro clozes of a shard of whole articles."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

from uqg_ray.corpus.answers import Answer, given_answer
from uqg_ray.datasets.schemas import Row
from uqg_ray.pipeline.recipe import Recipe
from uqg_ray.pipeline.workers.asking import Asker, Choice, articles, question_row
from uqg_ray.pipeline.workers.rows import annotation_of
from uqg_ray.strategies.copy_type import ClozeSettings, copy_question
from uqg_ray.strategies.intro_cloze import IntroClozeSettings, Mention, intro_clozes


@dataclass(frozen=True, kw_only=True)
class AskIntroClozes(Asker):
    settings: IntroClozeSettings
    wording: ClozeSettings  # for the wh form

    needs_articles = True

    @classmethod
    def from_recipe(cls, recipe: Recipe, choice: Choice, *, for_assistant: bool = False) -> Self:
        """An assistant writes wh-questions, so those are what it learns from."""
        settings = replace(recipe.intro_cloze, form="wh") if for_assistant else recipe.intro_cloze
        return cls(choice=choice, settings=settings, wording=recipe.cloze)

    def candidates(self, rows: list[Row], dropped: Counter[str]) -> Iterator[Row]:
        for article in articles(rows):
            paragraphs = [(row["context"], annotation_of(row)) for row in article]
            for cloze in intro_clozes(article[0]["title"], paragraphs, self.settings, self.choice.settings):
                source, target = article[cloze.asked.paragraph], article[cloze.answer.paragraph]
                if question := self._question(source, cloze.asked):
                    answer = self._answer(target, cloze.answer)
                    yield question_row((target, answer), question, cloze.score, "intro-cloze")
                else:
                    dropped["no clause to ask from"] += 1

    def _question(self, row: Row, blank: Mention) -> str | None:
        context, (first, last) = row["context"], blank.sentence
        if self.settings.form == "blank":
            return context[first : blank.span.start] + self.settings.blank + context[blank.span.end : last]
        if blank.span.label == "VP":
            return None
        asked = copy_question(context, self._answer(row, blank), self.wording, self.choice.seed)
        return asked[0] if asked else None

    def _answer(self, row: Row, mention: Mention) -> Answer:
        settings, seed = self.choice.settings, self.choice.seed
        return given_answer(row["id"], row["context"], annotation_of(row), mention.span[:2], settings, seed)
