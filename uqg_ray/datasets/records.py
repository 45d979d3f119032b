"""Records from any file that holds them, whether they are documents or questions."""

import functools
import re
from collections.abc import Collection, Iterator
from typing import BinaryIO

from uqg_ray.datasets.files import Text, open_bytes, open_text, suffixes
from uqg_ray.datasets.json_records import is_json_lines, json_lines, json_stream
from uqg_ray.datasets.schemas import Row
from uqg_ray.datasets.tables import column_key, csv_records, xlsx_records

RECORD_SUFFIXES = frozenset({".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".parquet", ".xlsx"})
_key = functools.lru_cache(maxsize=4096)(column_key)


def read_records(uri: str, encoding: str, wanted: Collection[str]) -> Iterator[Row]:
    """Each record, under the file's own column names. `wanted` are the keys that mark a table's header."""
    suffix = suffixes(uri)[0]
    if suffix in (".parquet", ".xlsx"):
        with open_bytes(uri, seekable=True) as file:
            yield from _parquet_records(file) if suffix == ".parquet" else xlsx_records(file, wanted, uri)
    else:
        with open_text(uri, encoding) as text:
            yield from text_records(text, suffix, wanted)


def looks_like_json(head: str) -> bool:
    return re.match(r'\s*(\{\s*"|\[\s*[{"])', head) is not None


def text_records(text: Text, suffix: str, wanted: Collection[str]) -> Iterator[Row]:
    if not text.head.strip():
        return iter(())
    if suffix in (".csv", ".tsv") or not (suffix in RECORD_SUFFIXES or looks_like_json(text.head)):
        return csv_records(text, wanted, tabs=suffix == ".tsv")
    if is_json_lines(text.head) or (
        suffix in (".jsonl", ".ndjson") and not re.match(r"\s*(\[|\{\s*\n)", text.head)
    ):
        return json_lines(text)
    return json_stream(text)


def keyed(record: Row) -> Row:
    """The record under `column_key`s."""
    return {_key(name): value for name, value in record.items()}


def first_of(record: Row, keys: Collection[str]) -> object:
    """The value under the first of `keys` that has one."""
    return next((record[key] for key in keys if record.get(key) not in (None, "")), None)


def listed(columns: Collection[str]) -> str:
    """Column names for a message."""
    names = [" ".join(name.split())[:40] for name in columns]
    return ", ".join(names[:20] + ["..."] * (len(names) > 20)) or "none"


def _parquet_records(file: BinaryIO) -> Iterator[Row]:
    import pyarrow.parquet as pq

    with pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False) as parquet:
        for batch in parquet.iter_batches(batch_size=256, use_threads=False):
            yield from batch.to_pylist()
