"""Records from CSV, TSV and XLSX files, as spreadsheets and people save them."""

import contextlib
import csv
import datetime
import io
import itertools
import logging
import re
import warnings
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, BinaryIO

from uqg_ray.datasets.cells import unprotect
from uqg_ray.datasets.files import Text, optional
from uqg_ray.datasets.limits import MAX_DOCUMENT, Unreadable, check_zip
from uqg_ray.datasets.schemas import Row

_HEADER_WITHIN = 50  # rows
_log = logging.getLogger("uqg_ray")


def column_key(name: str) -> str:
    """`Answer Start`, `answer-start` and `answerStart` are all `answer_start`."""
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", "_", name).strip("_").lower()


def as_text(value: object) -> str:
    """A cell or an id as its author sees it."""
    if isinstance(value, str):
        return value
    if value is None or value != value:  # NaN is how pandas writes nothing
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def is_prose(cell: str) -> bool:
    """Whether it reads as a sentence, not as the name of a column."""
    spaces = cell.strip().count(" ")
    return spaces > 6 or (spaces > 2 and cell.rstrip().endswith((".", "!", "?")))


def csv_records(text: Text, wanted: Collection[str], *, tabs: bool) -> Iterator[Row]:
    """The header is the row that names a `wanted` column. The separator is the one that reveals it."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_DOCUMENT))
    dialects: list[dict[str, Any]] = [{"delimiter": mark} for mark in ("\t,;|" if tabs else ",;\t|")]
    dialects.append({"delimiter": "\t", "quoting": csv.QUOTE_NONE})
    dialect = max(dialects, key=lambda dialect: _fit(text.head, dialect, wanted))
    reader = csv.reader(text.lines(), strict=True, **dialect)
    try:
        yield from _records(reader, wanted, separated=True)
    except csv.Error as error:
        raise Unreadable(
            f"a quotation mark at or before line {reader.line_num} is stray or unclosed ({error})"
        ) from error


def xlsx_records(file: BinaryIO, wanted: Collection[str], name: str) -> Iterator[Row]:
    """The rows of every sheet that has a `wanted` column; failing that, of the first sheet."""
    openpyxl = optional("openpyxl", "documents")
    check_zip(file)
    with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which hold no text
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
    with contextlib.closing(book):
        tops = {
            sheet: list(itertools.islice(_sheet_rows(sheet), _HEADER_WITHIN)) for sheet in book.worksheets
        }
        filled = [sheet for sheet, top in tops.items() if any(map(any, top))]
        chosen = [sheet for sheet in filled if any(_named(row, wanted) for row in tops[sheet])] or filled[:1]
        for sheet in filled:
            if sheet in chosen:
                yield from _records(_sheet_rows(sheet), wanted, separated=False)
            else:
                _log.warning(
                    "%s: left out the sheet %r, which has none of the columns needed", name, sheet.title
                )


def _sheet_rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # some programs declare a sheet to be one cell
    return ([as_text(value) for value in row] for row in sheet.iter_rows(values_only=True))


def _named(row: Sequence[str], wanted: Collection[str]) -> int:
    return len({column_key(cell) for cell in row if len(cell) < 100}.intersection(wanted))


def _width(row: Sequence[str]) -> int:
    """How far the cells that hold something reach."""
    return next((index for index in range(len(row), 0, -1) if row[index - 1].strip()), 0)


def _header_index(top: Sequence[Sequence[str]], wanted: Collection[str]) -> int:
    """A title above the header fills one cell, so a fuller row wins; among equals, the first."""

    def rank(index: int) -> tuple[int, int]:
        row = top[index]
        is_data = index > 0 and any(map(is_prose, row))  # though a cell may happen to say "Text"
        return (0 if is_data else _named(row, wanted)), min(2, sum(bool(cell.strip()) for cell in row))

    return max(range(len(top)), key=rank)


def _fit(head: str, dialect: dict[str, Any], wanted: Collection[str]) -> tuple[int, bool, bool, int]:
    """How well a dialect explains the top of a file."""
    top: list[list[str]] = []
    well_quoted = True
    try:
        top.extend(
            itertools.islice(
                csv.reader(io.StringIO(head, newline=""), strict=True, **dialect), _HEADER_WITHIN
            )
        )
    except csv.Error as error:
        well_quoted = "end of data" in str(error)  # the head may end inside a cell
    if not top:
        return 0, False, False, 0
    header, *rows = top[_header_index(top, wanted) :]
    fits = well_quoted and all(_width(row) <= len(header) for row in rows)
    is_table = len(header) > 1 and not any(map(is_prose, header))
    return _named(header, wanted), is_table, fits, len(header)


def _records(table: Iterable[Sequence[str]], wanted: Collection[str], *, separated: bool) -> Iterator[Row]:
    rows = iter(table)
    if not (top := list(itertools.islice(rows, _HEADER_WITHIN))):
        return
    index = _header_index(top, wanted)
    header = [cell.strip() or f"column {number}" for number, cell in enumerate(top[index], 1)]
    keys = [column_key(name) for name in header]
    if repeated := [key for key in keys if key in wanted and keys.count(key) > 1]:
        raise Unreadable(f"two columns are named {repeated[0]}")
    for number, row in enumerate(itertools.chain(top[index + 1 :], rows), index + 2):
        width = _width(row)
        if width > len(header) and separated:
            raise Unreadable(
                f"row {number} has {width} cells under a header of {len(header)}; "
                "put quotation marks around text that holds the separator"
            )
        if width and row != top[index]:  # files joined end to end repeat their header
            yield dict(zip(header, itertools.chain(map(unprotect, row), itertools.repeat("")), strict=False))
