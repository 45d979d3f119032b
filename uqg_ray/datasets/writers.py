"""One streaming writer for each format. Every one keeps all of a row's columns."""

import bisect
import csv
import functools
import itertools
import json
import re
from collections.abc import Callable, Iterator
from operator import itemgetter
from typing import BinaryIO, TextIO

import pyarrow as pa

from uqg_ray.datasets.cells import protect
from uqg_ray.datasets.schemas import EXAMPLES, Row

_ROW_GROUP = 10_000
_QUESTIONS_AT_ONCE = 1000  # on one context


def _dumps(value: object) -> str:
    # Many readers of JSON Lines take these three for the end of a line.
    text = json.dumps(value, ensure_ascii=False)
    return text.replace("\x85", "\\u0085").replace("\u2028", "\\u2028").replace("\u2029", "\\u2029")


def _extras(row: Row) -> Row:
    return {key: value for key, value in row.items() if key not in EXAMPLES.names}


def _answers(row: Row) -> list[Row]:
    pairs = zip(row["answers"]["text"], row["answers"]["answer_start"], strict=True)
    return [{"text": text, "answer_start": start} for text, start in pairs]


def _batches(rows: Iterator[Row], size: int) -> Iterator[list[Row]]:
    return iter(lambda: list(itertools.islice(rows, size)), [])


def _paragraphs(rows: Iterator[Row]) -> Iterator[list[Row]]:
    """Neighbouring questions about the same context."""
    for _, group in itertools.groupby(rows, itemgetter("title", "context")):
        yield from _batches(group, _QUESTIONS_AT_ONCE)


def write_parquet(rows: Iterator[Row], file: BinaryIO, schema: pa.Schema) -> None:
    import pyarrow.parquet as pq

    with pq.ParquetWriter(file, schema, compression="zstd") as writer:
        for batch in _batches(rows, _ROW_GROUP):
            writer.write_table(pa.Table.from_pylist(batch, schema))


def write_jsonl(rows: Iterator[Row], file: TextIO) -> None:
    file.writelines(_dumps(row) + "\n" for row in rows)


def write_csv(rows: Iterator[Row], file: TextIO) -> None:
    file.write("\ufeff")  # without it, Excel does not take the file for UTF-8
    writer = csv.writer(file)
    for index, row in enumerate(rows):
        first, *others = _answers(row) or [{"text": "", "answer_start": None}]
        cells = {key: row[key] for key in ("id", "title", "context", "question")}
        cells |= {"answer": first["text"], "answer_start": first["answer_start"]}
        cells |= {"other_answers": _dumps(others) if others else "", "is_impossible": int(not first["text"])}
        cells |= _extras(row)
        if index == 0:
            writer.writerow(cells)
        writer.writerow(protect(cell) if isinstance(cell, str) else cell for cell in cells.values())


def write_squad(rows: Iterator[Row], file: TextIO) -> None:
    version = "1.1"
    file.write('{"data": [')
    for article, (title, its_rows) in enumerate(itertools.groupby(rows, itemgetter("title"))):
        file.write(f'{"," if article else ""}\n{{"title": {_dumps(title)}, "paragraphs": [')
        for index, group in enumerate(_paragraphs(its_rows)):
            questions = [_squad_question(row) for row in group]
            if not all(question["answers"] for question in questions):
                version = "v2.0"
            file.write(
                ("," if index else "") + "\n" + _dumps({"context": group[0]["context"], "qas": questions})
            )
        file.write("]}")
    file.write(f'\n], "version": "{version}"}}\n')


def _squad_question(row: Row) -> Row:
    answers = _answers(row)
    question = {"id": row["id"], "question": row["question"], "answers": answers}
    return question | {"is_impossible": not answers} | _extras(row)


def write_mrqa(rows: Iterator[Row], file: TextIO) -> None:
    file.write(_dumps({"header": {"dataset": "uqg-ray", "split": "train"}}) + "\n")
    for group in _paragraphs(rows):
        title, context = group[0]["title"], group[0]["context"]
        tokens = _tokens(context)
        questions = [_mrqa_question(row, tokens) for row in group]
        file.write(
            _dumps({"title": title, "context": context, "context_tokens": tokens, "qas": questions}) + "\n"
        )


def _tokens(text: str) -> list[tuple[str, int]]:
    return [(match.group(), match.start()) for match in re.finditer(r"\w+|\S", text)]


def _mrqa_question(row: Row, tokens: list[tuple[str, int]]) -> Row:
    tokens_up_to = functools.partial(bisect.bisect_right, tokens, key=itemgetter(1))
    detected = []
    for answer in _answers(row):
        span = [answer["answer_start"], answer["answer_start"] + len(answer["text"]) - 1]
        token_span = [max(0, tokens_up_to(offset) - 1) for offset in span]
        detected.append({"text": answer["text"], "char_spans": [span], "token_spans": [token_span]})
    return {
        "qid": row["id"],
        "question": row["question"],
        "question_tokens": _tokens(row["question"]),
        "answers": row["answers"]["text"],
        "detected_answers": detected,
    } | _extras(row)


TEXT_WRITERS: dict[str, Callable[[Iterator[Row], TextIO], None]] = {
    "squad": write_squad,
    "mrqa": write_mrqa,
    "jsonl": write_jsonl,
    "csv": write_csv,
}
