"""Choosing the spans of a context that a person would ask about."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from uqg_ray.corpus.annotators import Annotation, Span
from uqg_ray.corpus.annotators.interface import check_patterns
from uqg_ray.corpus.candidates import entity_spans, is_fragment, is_minor, is_modifier, phrase_spans
from uqg_ray.corpus.english import Words
from uqg_ray.corpus.wh import WH_RULES, WhRule, wh_phrases
from uqg_ray.identity import seeded

# Markup left in a sentence, or the hole where some was removed.
_DEBRIS = (
    r"(?:formula|codice)_\d|&#?\w+;|</?\w[^<>]*>|\{\{|\}\}|\[\[|\]\]|\||==|://"
    r"|\(\s*[,;)]|(?:^|\s)[,.](?:\s|$)|\bof (?:or|and) "
)


@dataclass(frozen=True, kw_only=True)
class AnswerSettings:
    phrase_share: float = 0.3  # of answers that are noun phrases, where the annotator gives them
    max_words: int = 8
    wh: tuple[WhRule, ...] = WH_RULES
    debris: str = _DEBRIS  # a regex; a sentence that holds it gives no answers
    words: Words = field(default_factory=Words)

    def __post_init__(self) -> None:
        if not 0 <= self.phrase_share <= 1:
            raise ValueError("phrase_share must be between 0 and 1")
        if self.max_words < 1:
            raise ValueError("max_words must be at least 1")
        check_patterns(self.debris)


@dataclass(frozen=True)
class Answer:
    id: str
    start: int
    end: int
    text: str
    type: str  # an OntoNotes label, or "NP"
    wh: str  # how its question opens, in lower case
    sentence: tuple[int, int]


def choose_answers(
    context_id: str,
    context: str,
    annotation: Annotation,
    settings: AnswerSettings,
    *,
    count: int,
    seed: object,
) -> list[Answer]:
    """Up to `count` answers that differ in text and do not overlap. A larger count only adds to the list."""
    pool = list(_candidates(context_id, context, annotation, settings, seed))
    spans = {answer: Span(answer.start, answer.end, answer.type) for answer in pool}
    pool = [a for a in pool if not is_modifier(context, spans[a], annotation.tags, settings.words)] or pool
    minor = {answer for answer in pool if is_minor(context, spans[answer], settings.words)}
    rng = seeded(seed, context_id, "answers")
    chosen: list[Answer] = []
    while pool and len(chosen) < count:
        best = [answer for answer in pool if answer not in minor] or pool
        wants_phrase = rng.random() < settings.phrase_share
        wanted = [answer for answer in best if (answer.type == "NP") == wants_phrase]
        chosen.append(rng.choice(wanted or best))
        pool = [answer for answer in pool if not _clash(answer, chosen[-1])]
    return chosen


def _candidates(
    context_id: str, context: str, annotation: Annotation, settings: AnswerSettings, seed: object
) -> Iterator[Answer]:
    spans = entity_spans(context, annotation)
    if settings.phrase_share:
        spans += phrase_spans(context, annotation, settings.words)
    for first, last, _ in annotation.sentences:
        if re.search(settings.debris, context[first:last]):
            continue
        for start, end, label in spans:
            if not first <= start < end <= last or len(context[start:end].split()) > settings.max_words:
                continue
            before, text, after = context[first:start], context[start:end], context[end:last]
            if is_fragment(before, text, after, label, settings.words):
                continue
            if phrases := wh_phrases(settings.wh, label, before, text, after):
                answer_id = f"{context_id}-{start}-{end}"
                openings, weights = zip(*sorted(phrases.items()), strict=True)
                [wh] = seeded(seed, answer_id, "wh").choices(openings, weights)
                yield Answer(answer_id, start, end, text, label, wh, (first, last))


def _clash(one: Answer, other: Answer) -> bool:
    return one.text.casefold() == other.text.casefold() or (one.start < other.end and other.start < one.end)
