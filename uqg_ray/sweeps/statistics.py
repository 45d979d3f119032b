"""Means, intervals and verdicts. The bootstrap draws documents, and repeats, with replacement."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from uqg_ray.datasets.schemas import Row
from uqg_ray.qa.metrics import f1_of

Repeats = Mapping[str, Sequence[Row]]  # for each seed, its answers to the same questions

_DRAWS = 2000
LEAST_DOCUMENTS = 5  # with fewer, a bootstrap's interval means nothing
_SLIGHT = 2.0  # points of F1


class Estimate(NamedTuple):
    mean: float
    low: float  # the 95% interval
    high: float
    documents: int


def estimate(scored: Repeats, less: Repeats | None = None) -> Estimate:
    """Of F1 or, with `less`, of the paired difference in it."""
    seeds = sorted(scored.keys() & (less or scored).keys())
    sizes = Counter(row["document"] for row in scored[seeds[0]])
    columns = {document: column for column, document in enumerate(sizes)}
    sums = np.zeros((len(seeds), len(sizes)))
    for sign, repeats in ((100, scored), (-100, less)):
        for place, seed in enumerate(seeds if repeats else ()):
            for row in (repeats or {})[seed]:
                sums[place, columns[row["document"]]] += sign * f1_of(row["prediction"], row["golds"])

    rng, counts = np.random.default_rng(0), np.array([*sizes.values()])
    by_seed, by_document = (rng.multinomial(n, np.ones(n) / n, _DRAWS) for n in sums.shape)
    means = (by_seed @ sums * by_document).sum(1) / len(seeds) / (by_document @ counts)
    mean = float(sums.mean(0).sum() / counts.sum())
    low, high = mean + (np.percentile(means, [2.5, 97.5]) - mean) * _widening(len(sizes))
    return Estimate(mean, float(low), float(high), len(sizes))


def _widening(documents: int) -> float:
    """A bootstrap of few documents is too narrow, by about Student's t over z, and by Bessel's correction."""
    free = max(1, documents - 1)
    return (1 + 1.21 / free + 1.44 / free**2 + 1.3 / free**3) * (documents / free) ** 0.5


def verdict(gain: Estimate) -> str:
    if gain.documents >= LEAST_DOCUMENTS:
        if gain.low > 0:
            return "yes"
        if gain.high < 0:
            return "no, it is worse"
        if max(-gain.low, gain.high) < _SLIGHT:
            return f"no, the difference is under {_SLIGHT:.0f} points"
    return "too few labels to tell"
