"""Removing duplicate contexts across the corpus, and drawing each stage's sample from the rest."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from uqg_ray.datasets.schemas import Row
from uqg_ray.datasets.shards import Shard, read_batches, store_rows
from uqg_ray.identity import seeded
from uqg_ray.pipeline.workers.rows import CONTEXTS
from uqg_ray.storage import Location


@dataclass(frozen=True)
class Sample:
    """Contexts stand round a circle in a seeded order, and a sample takes the first `size` from `start`.

    So samples that start apart are disjoint in a large corpus, and none depends on another's size.
    """

    start: float  # from 0 to 1
    size: int | None  # None for all


def draw(
    root: Location, documents: Sequence[Shard], samples: Mapping[str, Sample], seed: int, shard_size: int
) -> tuple[dict[str, list[Shard]], int, bool]:
    """Each sample's shards, the number of distinct contexts, and whether any is from a wiki.

    Only the contexts' ids are held in memory.
    """
    ids = (id_ for batch in read_batches(root, documents, ["id"]) for id_ in batch["id"].to_pylist())
    keys = np.fromiter((int(id_[:16], 16) for id_ in ids), np.uint64)
    distinct, first_seen = np.unique(keys, return_index=True)
    places = distinct * np.uint64(seeded(seed, "contexts").getrandbits(64) | 1)  # odd, so it permutes

    def rows(chosen: np.ndarray) -> Iterator[Row]:
        wanted, at = np.zeros(len(keys), bool), 0
        wanted[chosen] = True
        for batch in read_batches(root, documents):
            yield from batch.filter(wanted[at : at + len(batch)]).to_pylist()
            at += len(batch)

    drawn = {}
    for name, sample in samples.items():
        order = np.argsort(places - np.uint64(int(sample.start * 2**64)))
        shards = store_rows(
            root, "stages/contexts/shards", rows(first_seen[order[: sample.size]]), CONTEXTS, shard_size
        )
        # In no order of the corpus's, so that a stage that stops at a limit has still ranged over all of it.
        drawn[name] = sorted(shards, key=lambda shard: shard.digest)
    return (
        drawn,
        len(distinct),
        any(batch["wiki"].true_count for batch in read_batches(root, documents, ["wiki"])),
    )
