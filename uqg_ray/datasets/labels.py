"""Labelled questions as their files give them, in one shape. Nothing here checks a span."""

import ast
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from uqg_ray.datasets.limits import Unreadable
from uqg_ray.datasets.records import first_of, keyed, listed
from uqg_ray.datasets.schemas import Row
from uqg_ray.datasets.tables import as_text
from uqg_ray.identity import digest

_ID = ("qid", "id", "question_id")
_CONTEXT = ("context", "passage", "paragraph", "text", "document")
_QUESTION = ("question", "query", "question_text")
_ANSWER = ("answers", "answer", "answer_text", "answers_text")
_START = ("answer_start", "answers_answer_start", "start", "start_index", "start_char", "offset")
_STRUCTURED = re.compile(r"""\[?\{["'](?:text|answer_start)["']:|\[(?:["'].*["'])?\]$""")
LABEL_COLUMNS = frozenset(_CONTEXT + _QUESTION + _ANSWER)


class Answer(NamedTuple):
    text: str
    start: int | None = None
    last: int | None = None  # MRQA's inclusive end


class Label(NamedTuple):
    id: str
    title: str
    context: str
    question: str
    answers: list[Answer]  # to train on
    gold: list[Answer]  # to score against
    unanswerable: bool
    fields: Row  # the question's whole record


def _paragraphs(record: Row) -> Iterator[Row]:
    """The paragraphs of a SQuAD article, each with the article's fields; any other record as it is."""
    if not isinstance(record.get("paragraphs"), list):
        yield record
        return
    article = {key: value for key, value in record.items() if key != "paragraphs"}
    for paragraph in record["paragraphs"]:
        yield article | (paragraph if isinstance(paragraph, dict) else {"context": paragraph})


def is_mrqa_header(record: Row) -> bool:
    return record.keys() == {"header"}


def labels_of(records: Iterable[Row]) -> Iterator[Label]:
    checked = False
    for record in records:
        if is_mrqa_header(record):
            continue
        for paragraph in _paragraphs(record):
            shared = {key: value for key, value in paragraph.items() if key not in ("qas", "id")}
            for question in [shared | qa for qa in paragraph["qas"]] if "qas" in paragraph else [paragraph]:
                fields = keyed(question)
                if "context" in fields and "text" in fields and fields.keys().isdisjoint(_ANSWER):
                    fields["answer"] = fields.pop("text")  # SQuAD's answers, flattened
                if not checked:
                    _check_columns(fields, listed(question))
                    checked = True
                yield _label(fields)


def _check_columns(fields: Row, columns: str) -> None:
    for name, known in (("context", _CONTEXT), ("question", _QUESTION), ("answer", _ANSWER)):
        if fields.keys().isdisjoint(known):
            raise Unreadable(f"it has no column named {name}; its columns are {columns}")


def _label(fields: Row) -> Label:
    context, question = as_text(first_of(fields, _CONTEXT)), as_text(first_of(fields, _QUESTION))
    given = first_of(fields, _ANSWER)
    if isinstance(given, str) and _STRUCTURED.match(given) and given not in context:
        given = _structure(given)
    gold = _answers(given, first_of(fields, _START))
    if more := fields.get("other_answers"):
        gold += _answers(_structure(more), None)
    impossible = as_text(fields.get("is_impossible")).strip().lower() in ("true", "1", "yes")
    gold = [answer for answer in gold if answer.text.strip()]
    return Label(
        id=as_text(first_of(fields, _ID)) or digest(context, question),
        title=as_text(fields.get("title")),
        context=context,
        question=question,
        answers=_detected(fields.get("detected_answers") or []) or gold,
        gold=gold,
        # An empty list says "no answer"; an empty cell may only mean that nobody has filled it in.
        unanswerable=impossible or (not gold and isinstance(given, list | dict)),
        fields=fields,
    )


def _detected(given: Any) -> list[Answer]:
    """MRQA's spans. Hugging Face's copy stores them column by column."""
    if isinstance(given, dict):
        spans = (zip(span["start"], span["end"], strict=True) for span in given["char_spans"])
        given = [
            {"text": text, "char_spans": pairs} for text, pairs in zip(given["text"], spans, strict=True)
        ]
    answers = [Answer(as_text(item["text"]), *span) for item in given for span in item["char_spans"]]
    return [answer for answer in answers if answer.text.strip()]


def _structure(cell: str) -> Any:
    """Answers kept in one cell: as JSON, or as pandas prints Hugging Face's."""
    try:
        return json.loads(cell)
    except ValueError:
        try:
            return ast.literal_eval(re.sub(r"array\((\[.*?\]),\s*dtype=\w+\)", r"\1", cell, flags=re.DOTALL))
        except (ValueError, SyntaxError) as error:
            raise Unreadable(f"the answers {cell[:60]!r} are not valid JSON") from error


def _answers(given: Any, starts: Any) -> list[Answer]:
    if given is None:
        return []
    if isinstance(given, dict):
        if "text" not in given:
            raise Unreadable(f"an answer has no text field; its fields are {listed(given)}")
        return _answers(given["text"], first_of(given, _START))
    if isinstance(given, list):
        starts = starts if isinstance(starts, list) else [starts]
        starts = starts if len(starts) == len(given) else [None] * len(given)
        return [answer for item, start in zip(given, starts, strict=True) for answer in _answers(item, start)]
    return [Answer(as_text(given), _offset(starts))]


def _offset(value: object) -> int | None:
    """Also as a spreadsheet shows one: `12.0`, `1,204`, `1.2E+01`."""
    if type(value) is int:
        return value
    number = re.sub(r"[.,'\s](?=\d{3}$)", "", as_text(value).strip()).replace(",", ".")
    try:
        return round(float(number))
    except (ValueError, OverflowError):
        return None
