"""Removing duplicate contexts across the corpus, and drawing each stage's sample from the rest."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from uqg_ray.datasets.schemas import Row
from uqg_ray.datasets.shards import Shard, open_shard, read_batches, read_rows, store_rows
from uqg_ray.identity import added, seeded, text_digest
from uqg_ray.pipeline.workers.rows import CONTEXTS
from uqg_ray.storage import Location

_FOLDER = "stages/contexts/shards"


@dataclass(frozen=True)
class Sample:
    """Contexts stand round a circle in a seeded order, and a sample takes the first `size` from `start`.

    So samples that start apart are disjoint in a large corpus, and none depends on another's size.
    """

    start: float  # from 0 to 1
    size: int | None  # None for all
    articles: bool = added(False)  # documents stand round the circle, and each stays whole in one shard
    keeps_shards: bool = added(False)  # those of earlier draws, so that only new contexts cause new work


def draw(
    root: Location, documents: Sequence[Shard], samples: Mapping[str, Sample], seed: int, shard_size: int
) -> tuple[dict[str, list[Shard]], int, bool]:
    """Each sample's shards, the number of distinct contexts, and whether any is from a wiki.

    Only a few numbers for each context are held in memory.
    """
    _, first_seen = np.unique(ids := _keys(root, documents, ["id"]), return_index=True)
    shuffle = np.uint64(seeded(seed, "contexts").getrandbits(64) | 1)  # odd, so it permutes

    def rows(wanted: np.ndarray) -> Iterator[Row]:
        at = 0
        for batch in read_batches(root, documents):
            yield from batch.filter(wanted[at : at + len(batch)]).to_pylist()
            at += len(batch)

    drawn = {}
    for name, sample in samples.items():
        keys = _keys(root, documents, ["doc_id"]) if sample.articles else ids
        places = keys[first_seen] * shuffle - np.uint64(int(sample.start * 2**64))
        wanted = np.zeros(len(ids), bool)
        wanted[first_seen[np.lexsort((first_seen, places))[: sample.size]]] = True
        shards = _take_earlier_shards(root, documents, wanted) if sample.keeps_shards else []
        shards += store_rows(root, _FOLDER, rows(wanted), CONTEXTS, shard_size, "doc_id" * sample.articles)
        # In no order of the corpus's, so that a stage that stops at a limit has still ranged over all of it.
        drawn[name] = sorted(shards, key=lambda shard: shard.digest)
    return (
        drawn,
        len(first_seen),
        any(batch["wiki"].true_count for batch in read_batches(root, documents, ["wiki"])),
    )


def _take_earlier_shards(root: Location, documents: Sequence[Shard], wanted: np.ndarray) -> list[Shard]:
    """Those that hold nothing but wanted rows, which are then wanted no more."""
    if not (names := sorted(name for name in (root / _FOLDER).names() if name.endswith(".parquet"))):
        return []
    columns = ["id", "doc_id", "title"]
    keys, places = np.unique(_keys(root, documents, columns), return_index=True)
    taken = []
    for shard in sorted((open_shard(root, f"{_FOLDER}/{name}") for name in names), key=lambda s: -s.rows):
        own = _keys(root, [shard], columns)
        found = np.searchsorted(keys, own).clip(max=len(keys) - 1)
        if (keys[found] == own).all() and wanted[places[found]].all():
            wanted[places[found]] = False
            taken.append(shard)
    return taken


def _keys(root: Location, shards: Sequence[Shard], columns: list[str]) -> np.ndarray:
    """A 64-bit number for each row. A context's id is a digest already."""
    digests = (
        row["id"] if columns == ["id"] else text_digest("\0".join(row.values()))
        for row in read_rows(root, shards, columns)
    )
    return np.fromiter((int(text[:16], 16) for text in digests), np.uint64)
