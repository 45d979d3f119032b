"""The order of training batches. Every worker derives the same from the seed and the shards."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count, islice

from uqg_ray.datasets.schemas import Row
from uqg_ray.datasets.shards import Shard
from uqg_ray.identity import seeded

_POOL = 16_384  # rows in memory, about
_SORTED_TOGETHER = 32  # batches; more would save padding and make the batches less random


def batches(
    shards: Sequence[Shard],
    read: Callable[[Sequence[Shard]], Iterable[Row]],
    length: Callable[[Row], int],
    size: int,
    seed: int,
) -> Iterator[list[Row]]:
    """Shuffled batches of rows of like length, epoch after epoch."""
    for epoch in count():
        rng = seeded(seed, "epoch", epoch)
        rows = iter(read(rng.sample(shards, len(shards))))
        while pool := list(islice(rows, max(1, _POOL // size) * size)):
            rng.shuffle(pool)
            groups = (sorted(group, key=length) for group in _slices(pool, size * _SORTED_TOGETHER))
            cut = [batch for group in groups for batch in _slices(group, size)]
            yield from rng.sample(cut, len(cut))


def _slices(rows: list[Row], size: int) -> Iterator[list[Row]]:
    return (rows[start : start + size] for start in range(0, len(rows), size))
