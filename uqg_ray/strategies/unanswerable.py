"""Questions with no answer, each made from one that has one."""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from uqg_ray.corpus.annotators import Annotation
from uqg_ray.corpus.english import Words
from uqg_ray.words import holds, words

Kind = Literal["paragraph", "entity", "negation"]
Paragraph = tuple[str, Annotation]

_OPPOSITES = """first/last most/least before/after began/ended begin/end largest/smallest highest/lowest
    increase/decrease increased/decreased win/lose won/lost born/buried opened/closed open/close more/less
    north/south east/west early/late major/minor join/leave joined/left buy/sell bought/sold new/old
    built/destroyed build/destroy support/oppose supported/opposed allow/forbid accept/reject large/small"""


@dataclass(frozen=True, kw_only=True)
class UnanswerableSettings:
    share: float = 0.0  # of all the questions, about
    kinds: tuple[Kind, ...] = ("paragraph", "entity", "negation")
    negations: tuple[str, ...] = ("not", "never")
    negative: tuple[str, ...] = ("cannot", "no", "t")  # these too make a question negative; "t" ends "didn't"
    opposites: tuple[str, ...] = field(default=tuple(_OPPOSITES.split()))

    def __post_init__(self) -> None:
        if not 0 <= self.share <= 0.5 or not self.kinds or not self.negations:
            raise ValueError("share must be from 0 to 0.5, and kinds and negations can't be empty")
        if any(pair.count("/") != 1 for pair in self.opposites):
            raise ValueError('each of the opposites must be two words, as in "first/last"')


class Unanswerable(NamedTuple):
    kind: Kind
    question: str
    context: str


def unanswerable(
    question: str,
    answer: str,
    own: Paragraph,
    article: Sequence[Paragraph],
    settings: UnanswerableSettings,
    vocabulary: Words,
    rng: random.Random,
) -> Unanswerable | None:
    """The kinds are tried in a random order, until one suits the question."""
    for kind in rng.sample(settings.kinds, len(settings.kinds)):
        if kind == "paragraph":
            if other := _related(question, answer, own, article, vocabulary):
                return Unanswerable(kind, question, other)
        elif changed := sorted(
            _swapped(question, answer, own, article)
            if kind == "entity"
            else _negated(question, own[0], settings, vocabulary)
        ):
            return Unanswerable(kind, rng.choice(changed), own[0])
    return None


def _related(
    question: str, answer: str, own: Paragraph, article: Sequence[Paragraph], vocabulary: Words
) -> str:
    """The paragraph most like the question that lacks its answer. What is left of its own counts too."""
    text, annotation = own
    rest = " ".join(text[a:b] for a, b, _ in annotation.sentences if not holds(text[a:b], answer))
    asked = set(filter(vocabulary.is_content, words(question)))
    shared, _, best = max(
        (len(asked.intersection(words(other))) * (not holds(other, answer)), other is not rest, other)
        for other in (rest, *(other for other, _ in article))
    )
    return best if shared else ""


def _swapped(question: str, answer: str, own: Paragraph, article: Sequence[Paragraph]) -> Iterator[str]:
    """A name or a number gives way to another of its type, which is never said beside the answer."""
    text, annotation = own
    beside = " ".join(text[a:b] for a, b, _ in annotation.sentences if holds(text[a:b], answer))
    for start, end, label in annotation.entities:
        if found := re.search(rf"(?<!\w){re.escape(text[start:end])}(?!\w)", question):
            names = {other[a:b] for other, its in article for a, b, kind in its.entities if kind == label}
            for name in names:
                if name[0].isdigit() == found[0][0].isdigit() and set(words(name)).isdisjoint(
                    words(beside + " " + question)
                ):
                    yield question[: found.start()] + name + question[found.end() :]


def _negated(question: str, context: str, settings: UnanswerableSettings, vocabulary: Words) -> Iterator[str]:
    """With a word's opposite, or with a negation. What is negative already is left alone."""
    if any(holds(question, negation) for negation in (*settings.negations, *settings.negative)):
        return
    pairs = [pair.split("/") for pair in settings.opposites]
    opposites = {one: other for pair in pairs for one, other in (pair, pair[::-1])}
    found = list(re.finditer(r"\w+", question))[1:]
    for word in found:
        if word[0] in opposites and not holds(context, opposites[word[0]]):
            yield question[: word.start()] + opposites[word[0]] + question[word.end() :]
    verbs = (w.start() for w in found if vocabulary.is_verb(w[0]) and vocabulary.kind(w[0]) != "auxiliaries")
    helped = [w.end() + 1 for w in found if vocabulary.kind(w[0]) == "auxiliaries"]
    if (at := next(verbs, helped[0] if helped else 0)) and at < len(question) - 1:
        for negation in settings.negations if helped else settings.negations[-1:]:
            yield f"{question[:at]}{negation} {question[at:]}"
