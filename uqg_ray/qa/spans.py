"""From a reader's start and end scores to an answer."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from uqg_ray.qa.windows import Window


class Verdict(NamedTuple):
    """What one window says. Scores are a start's logit plus an end's."""

    score: float  # of its best span; minus infinity if it has no word
    start: int
    end: int
    mass: float  # the log-sum-exp of all its spans' scores
    null: float  # the score of having no answer
    support: float


class Found(NamedTuple):
    text: str  # the best span, even where the reader would abstain
    start: int
    probability: float  # among the spans of all the context's windows
    support: float  # from 0 to 1, for the answer that the row gives, if that was asked for
    doubt: float  # how far the score of no answer lies above this span's


def judge(window: Window, logits: Tensor, longest: int, given: tuple[int, int] | None) -> Verdict:
    """`logits` is [T, 2]. `given` is an answer, in characters, whose support is wanted."""
    scores = _span_scores(window, logits, longest)
    first, extra = divmod(int(scores.argmax()), longest)
    (start, _), (_, end) = (window.offsets[at] or (0, 0) for at in (first, first + extra))
    support = _support(scores, *window.locate(*given)) if given else 0.0
    mass = float(scores.flatten().logsumexp(0))
    return Verdict(float(scores[first, extra]), start, end, mass, float(logits[0].sum()), support)


def best_of(context: str, verdicts: Sequence[Verdict]) -> Found:
    """Only the window that holds the answer knows that there is one, so the lowest null score counts."""
    best = max(verdicts)
    if best.score == -math.inf:
        return Found("", 0, 0.0, 0.0, math.inf)
    agreeing = (verdict for verdict in verdicts if verdict[1:3] == best[1:3])
    own = sum(math.exp(verdict.score - best.score) for verdict in agreeing)
    return Found(
        context[best.start : best.end],
        best.start,
        min(1.0, own / sum(math.exp(verdict.mass - best.score) for verdict in verdicts)),
        max(verdict.support for verdict in verdicts),
        min(verdict.null for verdict in verdicts) - best.score,
    )


def _span_scores(window: Window, logits: Tensor, longest: int) -> Tensor:
    """[first token, further tokens], for the spans that start and end at the edges of words."""
    spans = [offset if offset and offset[0] < offset[1] else None for offset in window.offsets]
    words = [None, *(word if span else None for word, span in zip(window.words, spans, strict=True)), None]
    edges = [
        (word is not None and word != before, word is not None and word != after)
        for before, word, after in zip(words, words[1:], words[2:], strict=False)
    ]
    starts, ends = logits[: len(edges)].masked_fill(~torch.tensor(edges), -torch.inf).T
    return starts[:, None] + F.pad(ends, (0, longest - 1), value=-torch.inf).unfold(0, longest, 1)


def _support(scores: Tensor, first: int, last: int) -> float:
    """The overlap (F1, in tokens) with this span that the reader's answer is expected to have."""
    starts, extras = torch.arange(len(scores))[:, None], torch.arange(scores.shape[1])
    shared = ((starts + extras).clamp_max(last) - starts.clamp_min(first) + 1).clamp_min(0)
    overlap = 2 * shared / (extras + last - first + 2)
    return float((scores.flatten().softmax(0).nan_to_num() * overlap.flatten()).sum())
