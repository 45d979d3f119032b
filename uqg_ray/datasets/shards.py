"""Shards: Parquet files that are written whole, never change, and carry their own account in their footer."""

import hashlib
import json
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import pyarrow as pa
import pyarrow.parquet as pq

from uqg_ray.datasets.schemas import Row
from uqg_ray.identity import digest, text_digest
from uqg_ray.storage import Location

_FOOTER = "uqg"
_ROW_GROUP = 8192


@dataclass(frozen=True)
class Shard:
    path: str  # within the run folder
    digest: str  # of its rows
    rows: int
    dropped: dict[str, int]  # what its making left out, by reason
    seconds: float


def write_shard(
    root: Location, path: str, rows: Iterable[Row], schema: pa.Schema, dropped: Counter[str]
) -> Shard:
    """`dropped` is read after the last row, so a generator of rows may add to it."""
    started, content, count, stream = time.perf_counter(), hashlib.sha256(), 0, iter(rows)
    with (root / path).writing() as file, pq.ParquetWriter(file, schema, compression="zstd") as writer:
        while group := list(islice(stream, _ROW_GROUP)):
            writer.write_table(pa.Table.from_pylist(group, schema))
            content.update(json.dumps([[row.get(name) for name in schema.names] for row in group]).encode())
            count += len(group)
        account = {
            "digest": content.hexdigest()[:24],
            "rows": count,
            "dropped": dict(+dropped),
            "seconds": round(time.perf_counter() - started, 3),
        }
        writer.add_key_value_metadata({_FOOTER: json.dumps(account)})
    return open_shard(root, path)


def open_shard(root: Location, path: str) -> Shard:
    with (root / path).open() as file:
        return Shard(path, **json.loads(pq.read_metadata(file).metadata[_FOOTER.encode()]))


def read_batches(
    root: Location, shards: Iterable[Shard], columns: list[str] | None = None
) -> Iterator[pa.RecordBatch]:
    for shard in shards:
        with (root / shard.path).open() as file:
            yield from pq.ParquetFile(file).iter_batches(1024, columns=columns, use_threads=False)


def read_rows(root: Location, shards: Iterable[Shard], columns: list[str] | None = None) -> Iterator[Row]:
    for batch in read_batches(root, shards, columns):
        yield from batch.to_pylist()


def merge_shards(root: Location, shards: Iterable[Shard], target: Location) -> None:
    """One plain Parquet file of their rows, of which there must be some."""
    batches = read_batches(root, shards)
    group = [next(batches)]
    schema = group[0].schema.remove_metadata()
    with target.writing() as file, pq.ParquetWriter(file, schema, compression="zstd") as writer:
        for batch in batches:
            if sum(map(len, group)) >= _ROW_GROUP:
                writer.write_table(pa.Table.from_batches(group, schema))
                group = []
            group.append(batch)
        writer.write_table(pa.Table.from_batches(group, schema))


def store_rows(
    root: Location, folder: str, rows: Iterable[Row], schema: pa.Schema, size: int, together: str = ""
) -> list[Shard]:
    """Write rows as shards of about `size`, each named after its content.

    Neighbours with the same value in the column `together` stay in one shard.
    """
    return [
        write_shard(root, f"{folder}/{digest(group)}.parquet", group, schema, Counter())
        for group in _cut(rows, size, together)
    ]


def _cut(rows: Iterable[Row], size: int, together: str) -> Iterator[list[Row]]:
    """Ids decide where a group ends, so rows added in one place leave the groups elsewhere as they were."""
    group: list[Row] = []
    full = False
    for row in rows:
        if full and not (together and row[together] == group[-1][together]):
            yield group
            group = []
        group.append(row)
        full = (
            4 * len(group) >= 3 * size and int(text_digest(row["id"]), 16) % max(1, size // 4) == 0
        ) or 2 * len(group) >= 3 * size
    if group:
        yield group
