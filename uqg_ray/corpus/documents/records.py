"""Documents from rows: JSON, JSON Lines, tables, Parquet, and the contexts of QA files."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from uqg_ray.corpus.documents.document import Document
from uqg_ray.corpus.documents.wikiextractor import article
from uqg_ray.corpus.documents.wrapping import unwrap
from uqg_ray.datasets.files import suffixes
from uqg_ray.datasets.labels import is_mrqa_header
from uqg_ray.datasets.limits import Unreadable, check_size
from uqg_ray.datasets.records import first_of, keyed, listed
from uqg_ray.datasets.schemas import Row
from uqg_ray.datasets.tables import as_text, column_key, is_prose

_PLAIN_TEXT = ("context", "paragraphs", "text")  # the first of these wins
_OTHER_TEXT = ("content", "contents", "body", "passage", "paragraph", "document", "article", "page_content")
_ID = ("doc_id", "document_id", "docid", "id")
_TITLE = ("title", "headline")
_SAMPLE = 20  # records that the text column is judged by
_SHORT_CELL = 1500  # characters; in less, a line break is there for the look of the cell
_WIKI_URL = re.compile(r"\?curid=|wikipedia\.org/")


class Columns(NamedTuple):
    """The columns that the user has named."""

    text: str | None = None
    id: str | None = None
    title: str | None = None

    @property
    def wanted(self) -> set[str]:
        """The names by which a table's header is known."""
        return {column_key(self.text)} if self.text else {*_PLAIN_TEXT, *_OTHER_TEXT}


def record_documents(
    records: Iterable[Row], name: str, columns: Columns, dropped: Counter[str]
) -> Iterator[Document]:
    records = itertools.filterfalse(is_mrqa_header, records)
    if not (sample := list(itertools.islice(records, _SAMPLE))):
        dropped["file without records"] += 1
        return
    names = {column_key(column): column for record in sample for column in record}
    for option, column in columns._asdict().items():
        if column and column_key(column) not in names:
            raise Unreadable(
                f"it has no column {column} for --{option}-column; its columns are {listed(names.values())}"
            )
    text_key = (
        column_key(columns.text) if columns.text else _text_column(names, [keyed(row) for row in sample])
    )
    # Beside a question, `id` is the question's.
    id_keys = [column_key(columns.id)] if columns.id else _ID[:-1] if "question" in names else _ID
    title_keys = [column_key(columns.title)] if columns.title else _TITLE
    is_table = suffixes(name)[0] in (".csv", ".tsv", ".xlsx")

    for number, record in enumerate(map(keyed, itertools.chain(sample, records)), 1):
        doc_id = as_text(first_of(record, id_keys)).strip() or f"{name}#{number}"
        title, text = as_text(first_of(record, title_keys)), record.get(text_key)
        if isinstance(text, list):
            yield Document(doc_id, title, map(_listed_paragraph, text), headless=text_key == "paragraphs")
        elif isinstance(text, dict | bytes):
            raise Unreadable(
                f"the column {names[text_key]} does not hold text; pick another with --text-column"
            )
        elif not (text := as_text(text).strip()):
            dropped["record without text"] += 1
        elif text_key == "context":
            yield Document(doc_id, title, [text], headless=True)
        elif _WIKI_URL.search(as_text(record.get("url"))):
            yield article(doc_id, title, text.split("\n"))
        else:
            paragraphs = _paragraphs(text, is_cell=is_table)
            yield Document(doc_id, title, paragraphs, headless=len(paragraphs) == 1)


def _paragraphs(text: str, *, is_cell: bool) -> list[str]:
    check_size(len(text), "a document")
    lines = re.split(r"\r\n?|\n", text)
    if len(lines) == 1 or (is_cell and len(text) < _SHORT_CELL and all(map(str.strip, lines))):
        return [text]
    return list(unwrap(lines))


def _listed_paragraph(item: object) -> str:
    return as_text(first_of(item, ("context", "text")) if isinstance(item, dict) else item)


def _text_column(names: dict[str, str], sample: list[Row]) -> str:
    """The one with a usual name, or else the only one that holds sentences."""
    if plain := [key for key in _PLAIN_TEXT if any(isinstance(row.get(key), str | list) for row in sample)]:
        return plain[0]
    found = [key for key in names if key in _OTHER_TEXT] or [
        key for key in names if key not in _TITLE and any(_has_words(row.get(key)) for row in sample)
    ]
    if len(found) != 1:
        raise Unreadable(
            f"pick the column of text with --text-column; its columns are {listed(names.values())}"
        )
    if is_prose(names[found[0]]):
        raise Unreadable("it has no header; add a first row that names the columns, one of them text")
    return found[0]


def _has_words(value: object) -> bool:
    return isinstance(value, str) and value.strip().count(" ") >= 3
