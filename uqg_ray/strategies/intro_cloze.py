"""Intro clozes (Agrawal and Sarukkai, Section 3.3): an article's opening asks, and its body answers."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from uqg_ray.corpus.annotators import Annotation, Span
from uqg_ray.corpus.answers import AnswerSettings
from uqg_ray.corpus.candidates import entity_spans, is_fragment
from uqg_ray.words import holds, words

# The paper's <VERB>*<ADV>*<PART>*<VERB>+<PART>*<NOUN>*, over one letter for each Penn tag.
_LETTERS = {"VB": "v", "MD": "v", "RB": "a", "RP": "p", "TO": "p", "NN": "n"}
_VERB_PHRASE = re.compile(r"v*a*p*v+p*n*")
_ASKERS = 16  # intro sentences kept for each phrase, which keeps the time linear in the article's length
_STEM = 5  # letters


@dataclass(frozen=True, kw_only=True)
class IntroClozeSettings:
    intro: float = 0.2  # the share of an article's sentences that ask
    form: Literal["blank", "wh"] = "blank"
    blank: str = "___"
    min_shared_words: int = 3  # content words in both sentences, beside the answer's and the title's
    min_score: float = 0.25
    max_words: int = 50  # in a question

    def __post_init__(self) -> None:
        if not 0 < self.intro < 1:
            raise ValueError("intro must lie between 0 and 1")


class Mention(NamedTuple):
    paragraph: int
    sentence: tuple[int, int]
    span: Span


class Cloze(NamedTuple):
    asked: Mention  # in the introduction
    answer: Mention  # the same words, in a later paragraph
    score: float  # how much of the question the answer's sentence repeats, from 0 to 1


def intro_clozes(
    title: str,
    paragraphs: Sequence[tuple[str, Annotation]],
    settings: IntroClozeSettings,
    answers: AnswerSettings,
) -> list[Cloze]:
    """The best cloze of each opening sentence that has one."""
    common, is_content = {word[:_STEM] for word in words(title)}, answers.words.is_content

    def stems(text: str) -> list[str]:
        return [word[:_STEM] for word in words(text) if is_content(word) and word[:_STEM] not in common]

    sentences = {
        (number, (start, end)): set(stems(text[start:end]))
        for number, (text, annotation) in enumerate(paragraphs)
        for start, end, _ in annotation.sentences
    }
    intro = dict.fromkeys([*sentences][: math.ceil(settings.intro * len(sentences))])
    body = max((number for number, _ in intro), default=0) + 1
    spread = Counter(stem for own in sentences.values() for stem in own)

    def weights(before: str, after: str) -> dict[str, float]:
        """A word says more about the blank if it is rare in the article, and if it stands close by."""
        placed = [*enumerate(reversed(stems(before)), 1), *enumerate(stems(after), 1)]
        rarity = {stem: math.log(1 + len(sentences) / (spread[stem] or 1)) for _, stem in placed}
        return {stem: rarity[stem] / distance for distance, stem in sorted(placed, reverse=True)}

    askers: dict[str, list[tuple[Mention, dict[str, float]]]] = defaultdict(list)
    best: dict[tuple[int, tuple[int, int]], tuple[float, Cloze]] = {}
    for number, (text, annotation) in enumerate(paragraphs):
        for mention in _mentions(number, text, annotation, answers):
            (first, last), (start, end, _) = mention.sentence, mention.span
            before, phrase, after = text[first:start], text[start:end], text[end:last]
            waiting = askers[phrase.casefold()]
            if mention[:2] in intro and len(waiting) < _ASKERS:
                if len(text[first:last].split()) <= settings.max_words and not holds(before + after, phrase):
                    waiting.append((mention, weights(before, after)))
            elif number >= body and waiting:
                around = sentences[mention[:2]] - set(stems(phrase))
                for asked, own in waiting:
                    shared = sorted(around & own.keys())
                    if len(shared) >= max(1, settings.min_shared_words):
                        score = sum(own[stem] for stem in shared) / sum(own.values())
                        rank = score * _preference(asked.span, mention.span)
                        if score >= settings.min_score and rank > best.get(asked[:2], (0,))[0]:
                            best[asked[:2]] = rank, Cloze(asked, mention, min(score, 1.0))
    return [best[sentence][1] for sentence in intro if sentence in best]


def _preference(asked: Span, answer: Span) -> float:
    """Longer matches are less often chance, and a name or a number is more of an answer than a verb."""
    kind = 0.5 if "VP" in (asked.label, answer.label) else 1.0 if asked.label == "NP" else 1.3
    return kind * math.log(2 + asked.end - asked.start)


def _mentions(number: int, text: str, annotation: Annotation, settings: AnswerSettings) -> Iterator[Mention]:
    tags = annotation.tags
    letters = "".join(_LETTERS.get(tag.label[:2], " ") for tag in tags)
    verbal = (
        Span(tags[m.start()].start, tags[m.end() - 1].end, "VP") for m in _VERB_PHRASE.finditer(letters)
    )
    entities = entity_spans(text, annotation, settings.words.cues)
    spans = {span[:2]: span for span in (*verbal, *annotation.phrases, *entities)}
    for first, last, _ in annotation.sentences:
        if re.search(settings.debris, text[first:last]):
            continue
        for span in spans.values():
            if first <= span.start < span.end <= last:
                parts = text[first : span.start], text[span.start : span.end], text[span.end : last]
                if len(parts[1].split()) <= settings.max_words and not is_fragment(
                    *parts, span.label, settings.words
                ):
                    yield Mention(number, (first, last), span)
