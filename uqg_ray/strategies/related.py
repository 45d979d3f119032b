"""Asking from another sentence that holds the same answer, which gives a paraphrase (Fabbri et al. 2020)."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from uqg_ray.corpus.annotators import Span
from uqg_ray.corpus.answers import Answer
from uqg_ray.words import fold, words

_MIN_SHARED = 2  # words beside the answer's; with fewer, the sentences tell different facts
_MAX_SHARED = 0.8  # of the question's words; more is a copy


def restatements(
    context: str, sentences: Sequence[Span], answer: Answer, question: str, function_words: Collection[str]
) -> Iterator[Answer]:
    """The answer where another sentence holds it, if that sentence also bears on the question."""
    asked = set(words(question)[1:]) - set(map(fold, function_words))
    pattern = re.compile(rf"(?<![\w-]){re.escape(answer.text)}(?![\w-])")
    for first, last, _ in sentences:
        if (first, last) != answer.sentence and (match := pattern.search(context, first, last)):
            shared = asked.intersection(words(context[first:last])) - set(words(answer.text))
            if _MIN_SHARED <= len(shared) <= _MAX_SHARED * len(asked):
                yield replace(answer.moved_to(context, *match.span()), sentence=(first, last))
