"""Records from JSON Lines, and from JSON of any size."""

import json
from collections.abc import Iterator
from typing import Any

import ijson

from uqg_ray.datasets.files import Text
from uqg_ray.datasets.limits import MAX_NESTING, Unreadable, check_nesting, check_size
from uqg_ray.datasets.schemas import Row
from uqg_ray.errors import first_line

# Keys under which the outer object may list the records.
_LISTS = frozenset({"data", "documents", "docs", "articles", "pages", "records", "rows", "items", "examples"})
_PARAGRAPHS_AT_ONCE = 2000


def is_json_lines(head: str) -> bool:
    first, _, rest = head.lstrip().partition("\n")
    return first.startswith("{") and first.rstrip().endswith("}") and rest.lstrip().startswith("{")


def json_lines(text: Text) -> Iterator[Row]:
    for number, line in enumerate(text.lines(), 1):
        if line.isspace():
            continue
        try:
            value = json.loads(line.removeprefix("\ufeff"))  # files joined end to end keep their marks
        except json.JSONDecodeError as error:
            raise Unreadable(
                f"line {number} is not valid JSON ({error.msg}, column {error.colno})"
            ) from error
        except RecursionError:
            check_nesting(MAX_NESTING + 1)
        yield _record(value, f"line {number}")


def json_stream(text: Text) -> Iterator[Row]:
    try:
        yield from _Parser(text).records()
    except ijson.JSONError as error:
        raise Unreadable(f"it is not valid JSON ({first_line(error).rstrip('.')})") from error


def _record(value: object, where: str) -> Row:
    if isinstance(value, str):
        return {"text": value}
    if not isinstance(value, dict):
        raise Unreadable(f"{where} is not a JSON object")
    return value


class _Parser:
    """Builds one record at a time from ijson's events."""

    def __init__(self, text: Text) -> None:
        self._text = text
        self._size = 0  # of the record being built
        self._events = ijson.basic_parse(ijson.from_iter(self._bytes()), multiple_values=True, use_float=True)

    def _bytes(self) -> Iterator[bytes]:
        for chunk in self._text.chunks():
            self._size += len(chunk)
            check_size(self._size, "a record")
            yield chunk.encode()

    def records(self) -> Iterator[Row]:
        for event, value in self._events:
            yield from self._list() if event == "start_array" else self._item(event, value, outer=True)

    def _list(self) -> Iterator[Row]:
        for event, value in self._until("end_array"):
            yield from self._item(event, value, outer=False)

    def _item(self, event: str, value: Any, *, outer: bool) -> Iterator[Row]:
        self._size = 0
        if event != "start_map":
            yield _record(self._value(event, value, 1), "an item")
            return
        record: Row = {}
        is_wrapper = False
        for _, key in self._until("end_map"):
            event, value = next(self._events)
            if event == "start_array" and outer and key.lower() in _LISTS and "text" not in record:
                is_wrapper = True
                yield from self._list()
            elif event == "start_array" and key == "paragraphs":
                yield from self._paragraphs(record)
            else:
                record[key] = self._value(event, value, 2)
        if is_wrapper:
            return
        only = (
            next(iter(record.values())) if outer and len(record) == 1 and "paragraphs" not in record else None
        )
        if isinstance(only, list) and only and all(isinstance(item, dict) for item in only):
            yield from only  # {"train": [...]}
        else:
            yield record

    def _paragraphs(self, article: Row) -> Iterator[Row]:
        """A synthetic SQuAD file may be one vast article: hand it over in parts, and leave the last in it."""
        article["paragraphs"] = []
        for event, value in self._until("end_array"):
            if len(article["paragraphs"]) == _PARAGRAPHS_AT_ONCE:
                yield dict(article)
                article["paragraphs"] = []
            self._size = 0
            article["paragraphs"].append(self._value(event, value, 3))

    def _until(self, end: str) -> Iterator[tuple[str, Any]]:
        return iter(self._events.__next__, (end, None))

    def _value(self, event: str, value: Any, depth: int) -> Any:
        if event == "start_map":
            check_nesting(depth)
            fields = ((key, next(self._events)) for _, key in self._until("end_map"))
            return {key: self._value(kind, item, depth + 1) for key, (kind, item) in fields}
        if event == "start_array":
            check_nesting(depth)
            return [self._value(kind, item, depth + 1) for kind, item in self._until("end_array")]
        return value
