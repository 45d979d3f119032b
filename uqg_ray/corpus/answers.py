"""Choosing the spans of a context that a person would ask about."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from uqg_ray.corpus.annotators import Annotation, Span
from uqg_ray.corpus.annotators.interface import check_patterns
from uqg_ray.corpus.candidates import (
    entity_spans,
    is_fragment,
    is_minor,
    is_modifier,
    phrase_spans,
    quoted_titles,
)
from uqg_ray.corpus.constituents import Constituent, constituents
from uqg_ray.corpus.english import Words
from uqg_ray.corpus.grammar import Grammar
from uqg_ray.corpus.sentences import around
from uqg_ray.corpus.tree import parse
from uqg_ray.corpus.wh import WH_RULES, WhRule, wh_phrases
from uqg_ray.identity import added, seeded

TERM = "TERM"  # the type of an answer from the user's list

# Markup left in a sentence, or the hole where some was removed.
_DEBRIS = (
    r"(?:formula|codice)_\d|&#?\w+;|</?\w[^<>]*>|\{\{|\}\}|\[\[|\]\]|\||==|://"
    r"|\(\s*[,;)]|(?:^|\s)[,.](?:\s|$)|\bof (?:or|and) "
)


_WEIGHTS = {
    **{"NP": 0.3, "NAME": 0.8, "LIST": 0.3, "PEOPLE": 0.7, "DATE": 1.8, "CARDINAL": 3.0, "PERCENT": 2.0},
    **{"subject": 1.2, "oblique": 0.7, "attribute": 0.2, "item": 0.15, "name": 3.0, "example": 2.0},
    **{"kind": 0.2, "owner": 0.3, "date": 0.2, "aside": 0.4, "cause": 3.0, "means": 2.0},
    **{"action": 0.07, "statement": 0.5, "quality": 0.25, "time": 0.2, "reason": 0.6},
}


@dataclass(frozen=True, kw_only=True)
class AnswerSettings:
    phrase_share: float = 0.3  # of answers that are noun phrases, where the annotator gives them
    max_words: int = 8
    wh: tuple[WhRule, ...] = WH_RULES
    debris: str = _DEBRIS  # a regex; a sentence that holds it gives no answers
    words: Words = field(default_factory=Words)
    terms: tuple[str, ...] = added(())  # of the user's own, which are chosen before anything else
    # Where the annotator gives a parse:
    weights: dict[str, float] = added(_WEIGHTS)  # of a type, times that of a role; 1 if it is not listed
    max_clause_words: int = added(11)
    grammar: Grammar = added(Grammar())

    def __post_init__(self) -> None:
        if not 0 <= self.phrase_share <= 1:
            raise ValueError("phrase_share must be between 0 and 1")
        if self.max_words < 1:
            raise ValueError("max_words must be at least 1")
        if min(self.weights.values(), default=0) < 0:
            raise ValueError("weights can't be negative")
        check_patterns(self.debris)

    def weight(self, answer_type: str, role: str) -> float:
        return self.weights.get(answer_type, 1) * self.weights.get(role, 1)

    @cached_property
    def term_pattern(self) -> re.Pattern[str]:
        """Whole words in any case, the longest term first."""
        terms = sorted(filter(None, map(str.split, self.terms)), key=lambda term: -len(" ".join(term)))
        either = "|".join(r"\s+".join(map(re.escape, term)) for term in terms) or "(?!)"
        return re.compile(rf"(?<![\w-])(?<!\w['’])(?:{either})(?![\w-]|['’](?!s\b)\w)", re.IGNORECASE)


@dataclass(frozen=True)
class Answer:
    id: str
    start: int
    end: int
    text: str
    type: str  # an OntoNotes label, or "NP"
    wh: str  # how its question opens, in lower case
    sentence: tuple[int, int]
    role: str = ""  # in the parse, if there is one

    def moved_to(self, context: str, start: int, end: int) -> "Answer":
        context_id = self.id.rsplit("-", 2)[0]
        return replace(self, id=f"{context_id}-{start}-{end}", start=start, end=end, text=context[start:end])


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
    rng = seeded(seed, context_id, "answers")
    # A term that is also a person's name, say, is asked for as one.
    typed = {answer.id: answer for answer in reversed(pool) if answer.type not in (TERM, "NP")}
    terms = [typed.get(answer.id, answer) for answer in pool if answer.type == TERM]
    pool = [answer for answer in pool if answer.type != TERM]
    spans = {answer: Span(answer.start, answer.end, answer.type) for answer in pool}
    minor = set()
    if not annotation.links:
        pool = [
            a for a in pool if not is_modifier(context, spans[a], annotation.tags, settings.words)
        ] or pool
        minor = {answer for answer in pool if is_minor(context, spans[answer], settings.words)}

    def draw() -> Answer:
        if terms:
            return rng.choice(terms)
        if annotation.links:
            return rng.choices(pool, [settings.weight(answer.type, answer.role) for answer in pool])[0]
        best = [answer for answer in pool if answer not in minor] or pool
        wants_phrase = rng.random() < settings.phrase_share
        return rng.choice([answer for answer in best if (answer.type == "NP") == wants_phrase] or best)

    chosen: list[Answer] = []
    while (terms or pool) and len(chosen) < count:
        chosen.append(draw())
        terms, pool = ([a for a in left if not _clash(a, chosen[-1])] for left in (terms, pool))
    return chosen


def given_answer(
    context_id: str,
    context: str,
    annotation: Annotation,
    span: tuple[int, int],
    settings: AnswerSettings,
    seed: object,
) -> Answer:
    """A span that was chosen elsewhere, with the type of an entity that makes up most of it."""
    start, end = span
    entities = (
        e
        for e in entity_spans(context, annotation, settings.words.cues)
        if 2 * (min(end, e.end) - max(start, e.start)) > end - start
    )
    label = next((entity.label for entity in entities), "NP")
    first, last = around(annotation.sentences, start, end)
    phrases = wh_phrases(settings.wh, label, context[first:start], context[start:end], context[end:last])
    phrases = phrases or next(rule.phrases for rule in reversed(settings.wh) if rule.phrases)
    return _answer(context_id, context, Span(start, end, label), phrases, (first, last), "", seed)


def _answer(
    context_id: str,
    context: str,
    span: Span,
    phrases: dict[str, float],
    sentence: tuple[int, int],
    role: str,
    seed: object,
) -> Answer:
    (start, end, label), (openings, weights) = span, zip(*sorted(phrases.items()), strict=True)
    answer_id = f"{context_id}-{start}-{end}"
    [wh] = seeded(seed, answer_id, "wh").choices(openings, weights)
    return Answer(answer_id, start, end, context[start:end], label, wh, sentence, role)


def _candidates(
    context_id: str, context: str, annotation: Annotation, settings: AnswerSettings, seed: object
) -> Iterator[Answer]:
    spans = _spans(context, annotation, settings)
    for first, last, _ in annotation.sentences:
        if re.search(settings.debris, context[first:last]):
            continue
        for start, end, label, role in spans:
            longest = (
                settings.max_clause_words if label in ("PHRASE", "LIST", "PEOPLE") else settings.max_words
            )
            if not first <= start < end <= last or len(context[start:end].split()) > longest:
                continue
            before, text, after = context[first:start], context[start:end], context[end:last]
            if label != TERM and is_fragment(before, text, after, label, settings.words):
                continue
            if label == TERM and not wh_phrases(settings.wh, label, before, text, after, role):
                role = ""  # the parse has no question for it, but the user wants one
            if phrases := wh_phrases(settings.wh, label, before, text, after, role):
                yield _answer(
                    context_id, context, Span(start, end, label), phrases, (first, last), role, seed
                )


def _spans(context: str, annotation: Annotation, settings: AnswerSettings) -> list[Constituent]:
    entities, words = entity_spans(context, annotation, settings.words.cues), parse(context, annotation)
    terms = [Span(*match.span(), TERM) for match in settings.term_pattern.finditer(context)]
    if not words:
        phrases = phrase_spans(context, annotation, settings.words) if settings.phrase_share else []
        return [Constituent(*span, "") for span in (*entities, *phrases, *terms)]
    found = constituents(words, entities + quoted_titles(context, entities) + terms, settings.grammar)
    kept = [
        each
        for each in found
        if settings.weight(each.type, each.role) and (settings.phrase_share or Span(*each[:3]) in entities)
    ]
    roles = {each[:3]: each.role for each in found}
    return [each for each in kept if each.type != TERM] + [Constituent(*t, roles.get(t, "")) for t in terms]


def _clash(one: Answer, other: Answer) -> bool:
    return one.text.casefold() == other.text.casefold() or (one.start < other.end and other.start < one.end)
