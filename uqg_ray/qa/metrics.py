"""SQuAD's exact match and F1."""

import re
import string
from collections import Counter
from collections.abc import Iterable, Sequence

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLES = re.compile(r"\b(?:a|an|the)\b")

Answered = tuple[str | None, Sequence[str]]  # a prediction, if there is one, and the gold answers


def score(answered: Iterable[Answered]) -> dict[str, float]:
    """Percentages, by SQuAD 1.1's rules or, if a question has no answer, by 2.0's and also split as there."""
    pairs = list(answered)
    if all(golds for _, golds in pairs):
        return _means([_marks(*pair) for pair in pairs], "exact_match", "")
    marks = [_marks(*pair, may_abstain=True) for pair in pairs]
    scores = _means(marks, "exact_match", "")
    for prefix, has_answer in (("HasAns_", True), ("NoAns_", False)):
        if own := [mark for mark, (_, golds) in zip(marks, pairs, strict=True) if bool(golds) == has_answer]:
            scores |= _means(own, "exact", prefix)
    return scores


def f1_of(prediction: str | None, golds: Sequence[str]) -> float:
    """One question's, from 0 to 1."""
    return _marks(prediction, golds, may_abstain=not golds)[1]


def _marks(prediction: str | None, golds: Sequence[str], may_abstain: bool = False) -> tuple[float, float]:
    if prediction is None:
        return 0, 0
    said, truths = _normalised(prediction), [_normalised(gold) for gold in golds]
    if may_abstain and not (truths := [truth for truth in truths if truth]):
        return not said, not said
    return said in truths, max(_f1(said, truth) for truth in truths)


def _means(marks: list[tuple[float, float]], exact_name: str, prefix: str) -> dict[str, float]:
    exact, f1 = (100 * sum(column) / len(marks) for column in zip(*marks, strict=True))
    return {f"{prefix}{exact_name}": exact, f"{prefix}f1": f1, f"{prefix}total": len(marks)}


def _normalised(text: str) -> list[str]:
    return _ARTICLES.sub(" ", text.lower().translate(_NO_PUNCTUATION)).split()


def _f1(said: list[str], truth: list[str]) -> float:
    shared = (Counter(said) & Counter(truth)).total()
    return 2 * shared / (len(said) + len(truth)) if shared else 0.0
