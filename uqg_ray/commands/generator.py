"""A trained student as a Python object, with no Ray."""

import operator
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import pyarrow as pa

from uqg_ray.commands.places import Place
from uqg_ray.corpus.annotators import Annotator, load_annotator
from uqg_ray.corpus.answers import given_answer
from uqg_ray.datasets.schemas import QUESTIONS, Row
from uqg_ray.errors import UserError
from uqg_ray.identity import text_digest
from uqg_ray.pipeline import question_stages
from uqg_ray.pipeline.recipe_files import Settings, load_recipe
from uqg_ray.pipeline.trained import find_student, model_recipe
from uqg_ray.pipeline.workers.generating import AskGenerators
from uqg_ray.pipeline.workers.rows import annotation_of

Given = str | tuple[str, int]  # an answer, or an answer and where it starts
_CHUNK = 256  # contexts


class QuestionGenerator:
    """`QuestionGenerator(run)(texts)` gives rows with the columns of a run's questions.

    It can be pickled, or given to `Dataset.map_batches`. Its models load at the first call.
    """

    def __init__(self, model: Place, *, set: Settings = ()) -> None:
        self.recipe = load_recipe(model_recipe(model), set)
        self.student = find_student(model)

    def __getstate__(self) -> dict[str, Any]:
        return {"recipe": self.recipe, "student": self.student}

    def __call__(self, texts: str | Iterable[str] | Mapping[str, Any], answers: Any = None) -> Any:
        """`answers` has an answer, or a list of them, for each text. Each then gets exactly one question.

        A batch (a mapping with a `context` or `text` column, and perhaps `id` and `title`) gets one back.
        """
        if hasattr(texts, "iloc") and hasattr(texts, "columns"):  # a pandas DataFrame
            return self._batch(pa.Table.from_pandas(texts).to_pydict())
        if isinstance(texts, Mapping):
            return self._batch(texts)
        if isinstance(texts, str):
            texts, answers = [texts], None if answers is None else [answers]
        documents = [
            {"doc_id": str(number), "title": "", "context": text} for number, text in enumerate(texts)
        ]
        return self._rows(documents, answers)

    @cached_property
    def _asker(self) -> AskGenerators:
        chosen = question_stages.choice(self.recipe, "questions", self.recipe.questions)
        return question_stages.for_users(
            self.recipe, question_stages.student_asker(self.recipe, chosen, self.student)
        )

    @cached_property
    def _annotator(self) -> Annotator:
        recipe = self.recipe
        return load_annotator(recipe.annotator, recipe.annotation_precision, recipe.corpus.sentences)

    def _batch(self, batch: Mapping[str, Any]) -> dict[str, list[Any]]:
        if not (column := next((name for name in ("context", "text") if name in batch), None)):
            raise UserError(f"the batch needs a column named context or text; it has {', '.join(batch)}")
        names = {"doc_id": "doc_id" if "doc_id" in batch else "id", "title": "title"}
        documents = [
            {ours: _text(batch[theirs][at]) if theirs in batch else "" for ours, theirs in names.items()}
            | {"context": text or ""}
            for at, text in enumerate(batch[column])
        ]
        return pa.Table.from_pylist(self._rows(documents, None), QUESTIONS).to_pydict()

    def _rows(self, documents: list[Row], answers: Sequence[Given | list[Given]] | None) -> list[Row]:
        if not all(isinstance(document["context"], str) for document in documents):
            raise UserError("the texts must be strings")
        if answers is None:
            contexts = [
                document | {"context": part} for document in documents for part in self._parts(document)
            ]
        elif len(answers) != len(documents):
            raise UserError(f"there are {len(documents)} texts, and answers for {len(answers)}")
        else:
            contexts = [
                document | {"given": [_span(document["context"], each) for each in _listed(own)]}
                for document, own in zip(documents, answers, strict=True)
            ]
        ask = self._about_given if answers is not None else lambda rows: self._asker.map(rows, Counter())
        asked = (
            row
            for at in range(0, len(contexts), _CHUNK)
            for row in ask(self._annotated(contexts[at : at + _CHUNK]))
        )
        return [{name: row[name] for name in QUESTIONS.names} for row in asked]

    def _parts(self, document: Row) -> Iterator[str]:
        for paragraph in re.split(r"\n\s*\n", document["context"]):
            yield from filter(None, self.recipe.corpus.pieces(" ".join(paragraph.split())))

    def _annotated(self, rows: list[Row]) -> list[Row]:
        annotations = self._annotator.annotate([row["context"] for row in rows])
        return [
            row
            | {"id": text_digest(row["context"])}
            | {k: [x._asdict() for x in v] for k, v in vars(own).items()}
            for row, own in zip(rows, annotations, strict=True)
        ]

    def _about_given(self, rows: list[Row]) -> list[Row]:
        asker = self._asker
        cases = [
            (
                row,
                given_answer(
                    row["id"],
                    row["context"],
                    annotation_of(row),
                    span,
                    asker.choice.settings,
                    asker.choice.seed,
                ),
            )
            for row in rows
            for span in row["given"]
        ]
        return [asker.punctuated(row) for row in asker.decode(asker.teacher, cases, "student")]


def _listed(given: Given | list[Given]) -> list[Given]:
    return given if isinstance(given, list) else [given]


def _span(context: str, given: Given) -> tuple[int, int]:
    """A bare answer stands for the first place where it is whole words or, failing that, for the first."""
    if isinstance(given, str):
        whole = re.search(rf"(?<!\w){re.escape(given)}(?!\w)", context)
        text, start = given, whole.start() if whole else context.find(given)
    else:
        text, start = given[0], operator.index(given[1])
    if not text.strip() or start < 0 or not context.startswith(text, start):
        raise UserError(f"the answer {given!r} is not in its text, which begins {context[:40]!r}")
    return start, start + len(text)


def _text(value: object) -> str:
    return "" if value is None else str(value)
