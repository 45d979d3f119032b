"""QA files, read for training or for scoring."""

import contextlib
import json
import logging
import math
import re
import struct
from collections import Counter
from collections.abc import Iterator
from pathlib import PurePosixPath

from uqg_ray.datasets.files import codec, is_remote, locate, open_text, reading
from uqg_ray.datasets.labels import LABEL_COLUMNS, Answer, Label, labels_of
from uqg_ray.datasets.limits import Unreadable
from uqg_ray.datasets.records import read_records
from uqg_ray.datasets.schemas import EXAMPLES, QUESTIONS, Row
from uqg_ray.datasets.spans import NoSpan, Span, find_span, mrqa_span
from uqg_ray.datasets.tables import as_text
from uqg_ray.errors import UserError

_QUESTION_COLUMNS = set(QUESTIONS.names) - set(EXAMPLES.names)
_NAMED_IN_LOG = 3  # questions set aside, for each reason
_log = logging.getLogger("uqg_ray")


def read_examples(path: str, dropped: Counter[str], *, encoding: str = "utf-8") -> Iterator[Row]:
    """Rows fit for training: every span is right, and an unanswerable question has none.

    `dropped` counts questions: those set aside, and under reasons that start with "repaired" those mended.
    """
    extended = None
    for label in _read_labels(path, encoding):
        if extended is None:
            extended = not _QUESTION_COLUMNS.isdisjoint(label.fields)
        try:
            spans, repair = _checked_spans(label)
        except NoSpan as reason:
            dropped[str(reason)] += 1
            if dropped[str(reason)] <= _NAMED_IN_LOG:
                _log.warning("%s: set aside %s: %s", path, _mention(label), reason)
            continue
        if repair:
            dropped[repair] += 1
        row = _row(label, [span.text for span in spans], [span.start for span in spans])
        yield row | _provenance(label.fields) if extended else row


def read_gold(path: str, *, encoding: str = "utf-8") -> Iterator[Row]:
    """Every question, with its answers' texts as given. Offsets come too where all are given and right."""
    for label in _read_labels(path, encoding):
        if not label.gold and not label.unanswerable:
            raise UserError(
                f"{path}: {_mention(label)} has no answer; give one, or set its is_impossible to true"
            )
        texts = [answer.text for answer in label.gold]
        starts = [answer.start for answer in label.gold if _is_in_place(answer, label.context)]
        yield _row(label, texts, starts if len(starts) == len(texts) else [])


def read_predictions(path: str) -> dict[str, str]:
    """A JSON object from question ids to answers."""
    with reading(str(path)), open_text(str(path), "utf-8") as text:
        try:
            predictions = json.loads("".join(text.chunks()))
        except json.JSONDecodeError as error:
            raise Unreadable(f"it is not valid JSON ({error})") from error
        if not isinstance(predictions, dict) or any(isinstance(p, dict | list) for p in predictions.values()):
            raise Unreadable('predictions are one JSON object of the form {"question id": "answer"}')
        return {key: as_text(answer) for key, answer in predictions.items()}


def _read_labels(path: str, encoding: str) -> Iterator[Label]:
    codec(encoding)
    path, found = str(path), False
    with reading(path):
        files = qa_files(path)
    for file in files:
        with reading(file):
            for label in labels_of(read_records(file, encoding, LABEL_COLUMNS)):
                found = True
                yield label
    if not found:
        with reading(path):
            raise Unreadable("it holds no questions")


def qa_files(uri: str) -> list[str]:
    """The file itself, or the Parquet files of a run or of a folder."""
    filesystem, path = locate(uri)
    if not filesystem.isdir(path):
        return [uri]
    if filesystem.isdir(questions := f"{path.rstrip('/')}/questions"):
        path = questions
    prefix = uri[: uri.index("://") + 3] if is_remote(uri) else ""
    files = [PurePosixPath(file) for file in filesystem.ls(path, detail=False)]
    shards = [f"{prefix}{file}" for file in files if file.suffix == ".parquet" and file.name[0] not in "._"]
    if not shards:
        raise Unreadable("the folder has no Parquet files of questions; give a finished run, or a file")
    return sorted(shards)


def _mention(label: Label) -> str:
    return f"the question {label.question[:80]!r}"


def _checked_spans(label: Label) -> tuple[list[Span], str]:
    """The answers that can be placed, and the first repair that they needed."""
    if not label.question.strip() or not label.context.strip():
        raise NoSpan("question is empty" if label.context.strip() else "context is empty")
    if _has_surrogate(label.id + label.title + label.context + label.question):
        raise NoSpan("text holds half of a character")
    if label.unanswerable and label.answers:
        raise NoSpan("question is marked impossible but has an answer")
    if label.unanswerable:
        return [], ""
    if not label.answers:
        raise NoSpan("answer is empty")
    spans, failures = [], []
    for text, start, last in label.answers:
        try:
            if start is None or last is None:
                spans.append(find_span(label.context, text, start))
            else:
                spans.append(mrqa_span(label.context, text, start, last))
        except NoSpan as failure:
            failures.append(failure)
    if not spans:
        raise failures[0]
    if failures:
        return spans, "repaired by leaving out one of several answers"
    return spans, next((span.repair for span in spans if span.repair), "")


def _has_surrogate(text: str) -> bool:
    """JSON can spell one; UTF-8 and Arrow cannot store it."""
    return not text.isascii() and re.search(r"[\ud800-\udfff]", text) is not None


def _is_in_place(answer: Answer, context: str) -> bool:
    return answer.start is not None and answer.start >= 0 and context.startswith(answer.text, answer.start)


def _row(label: Label, texts: list[str], starts: list[int] | list[int | None]) -> Row:
    return {
        "id": label.id,
        "title": label.title,
        "context": label.context,
        "question": label.question,
        "answers": {"text": texts, "answer_start": starts},
    }


def _provenance(fields: Row) -> Row:
    return {
        "doc_id": as_text(fields.get("doc_id")),
        "strategy": as_text(fields.get("strategy")),
        "score": _score(fields.get("score")),
    }


def _score(value: object) -> float | None:
    """The shortest decimal that is the same float32, so that a stored 0.7 passes a threshold of 0.7."""
    with contextlib.suppress(ValueError, OverflowError):
        stored = struct.pack("f", float(as_text(value).replace(",", ".")))
        (score,) = struct.unpack("f", stored)
        if math.isfinite(score):
            decimals = (float(f"{score:.{digits}g}") for digits in range(6, 10))
            return next(decimal for decimal in decimals if struct.pack("f", decimal) == stored)
    return None
