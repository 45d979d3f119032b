"""SQuAD's exact match and F1."""

import re
import string
from collections import Counter
from collections.abc import Iterable, Sequence

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLES = re.compile(r"\b(?:a|an|the)\b")


def score(answered: Iterable[tuple[str | None, Sequence[str]]]) -> dict[str, float]:
    """Percentages over (prediction, gold answers) pairs. A missing prediction scores 0."""
    exact = f1 = 0.0
    total = 0
    for prediction, golds in answered:
        total += 1
        if prediction is None:
            continue
        said, truths = _normalised(prediction), [_normalised(gold) for gold in golds]
        # A question with no gold answer is answered rightly by saying nothing.
        exact += said in (truths or [[]])
        f1 += max((_f1(said, truth) for truth in truths), default=not said)
    return {"exact_match": 100 * exact / total, "f1": 100 * f1 / total, "total": total}


def _normalised(text: str) -> list[str]:
    return _ARTICLES.sub(" ", text.lower().translate(_NO_PUNCTUATION)).split()


def _f1(said: list[str], truth: list[str]) -> float:
    shared = (Counter(said) & Counter(truth)).total()
    return 2 * shared / (len(said) + len(truth)) if shared else 0.0
