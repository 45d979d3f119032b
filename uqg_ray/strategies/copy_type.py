"""Copy-type questions: the clause around the answer, as a cloze with noise (after Lewis et al. 2019)."""

import random
import re
from dataclasses import dataclass, field
from itertools import takewhile

from uqg_ray.corpus.answers import Answer
from uqg_ray.corpus.english import Words
from uqg_ray.identity import seeded
from uqg_ray.strategies.clauses import GAP, clause_around, noun_phrase_start, verb_index

_IMPLIED = {
    "when": "in on at during around by from between of",
    "where": "in at on to into",
    "what year": "in",
    "in what": "in",
    "at what": "at",
    "how long": "for",
    "how old": "at aged",
}


@dataclass(frozen=True, kw_only=True)
class ClozeSettings:
    words_before: int = 12
    words_after: int = 9
    min_words: int = 2  # not counting the wh-phrase and function words
    drop: float = 0.0  # the chance that a word is left out
    shuffle: int = 0  # how many places a word may move
    swap: float = 0.0  # the chance that the words after the answer come first
    # The prepositions that an opening makes needless: "When was it built?", but "Who was it built for?"
    implied: dict[str, str] = field(default_factory=_IMPLIED.copy)
    fronting: tuple[str, ...] = (
        "how many",
        "how much",
        "what percentage",
        "whose",
    )  # these take their noun along
    words: Words = field(default_factory=Words)

    def __post_init__(self) -> None:
        if not (0 <= self.drop < 1 and 0 <= self.swap <= 1):
            raise ValueError("drop must be from 0 to below 1, and swap from 0 to 1")
        if min(self.words_before, self.words_after, self.shuffle) < 0 or self.min_words < 1:
            raise ValueError(
                "words_before, words_after and shuffle must be at least 0, and min_words at least 1"
            )


def copy_question(
    context: str, answer: Answer, settings: ClozeSettings, seed: object
) -> tuple[str, float] | None:
    """The question and the share of its clause's words that it kept, or None if too little is left."""
    words, (first, last) = settings.words, answer.sentence
    clause = clause_around(context[first : answer.start], context[answer.end : last], words)
    if not clause:
        return None
    gap = clause.index(GAP)
    noun, right = _fronted_noun(clause[gap + 1 :], answer, settings)
    left, right = _statement(_without_lead_in(clause[:gap], answer, settings), right, words)
    available = len(noun + left + right)

    left = _inverted(left[max(0, len(left) - settings.words_before) :], words)
    right = _shortened(right, settings.words_after, words)
    body = noun + _noisy(left, right, settings, seeded(seed, answer.id, "cloze"))
    stranded = left[-1:] if not right else []
    while body and not (words.is_content(body[-1]) or words.is_verb(body[-1]) or body[-1:] == stranded):
        body.pop()

    question = " ".join([answer.wh.capitalize(), *body]) + "?"
    gives_away = re.search(rf"(?<!\w){re.escape(answer.text)}(?!\w)", question, re.IGNORECASE)
    if gives_away or sum(map(words.is_content, body)) < settings.min_words:
        return None
    return question, len(body) / available


def _fronted_noun(right: list[str], answer: Answer, settings: ClozeSettings) -> tuple[list[str], list[str]]:
    """What follows the answer, split into the words that join the wh-phrase ("How many workers") and the rest."""
    kind = settings.words.kind
    if right[:1] in (
        ["'s"],
        ["’s"],
        ["'"],
        ["’"],
        answer.wh.split()[-1:],
    ):  # "How high" covers "93 metres high"
        right = right[1:]
    if answer.wh not in settings.fronting:
        return [], right
    lead = list(takewhile(lambda word: word == "of" or kind(word) in ("articles", "determiners"), right))
    noun = list(takewhile(lambda word: not kind(word), right[len(lead) :]))
    size = len(lead + noun) if noun else 0
    return right[:size], right[size:]


def _without_lead_in(left: list[str], answer: Answer, settings: ClozeSettings) -> list[str]:
    """What precedes the answer, less the title, article and preposition that leant on it."""
    words = settings.words
    start = noun_phrase_start(left, words)
    if answer.type == "PERSON" or (start < len(left) and words.kind(left[start]) and len(left) - start == 1):
        left = left[:start]
    implied = [
        word for wh, listed in settings.implied.items() if answer.wh.startswith(wh) for word in listed.split()
    ]
    return left[:-1] if left and left[-1] in implied else left


def _statement(left: list[str], right: list[str], words: Words) -> tuple[list[str], list[str]]:
    """The two sides with the subject first: "In 1988 the mill closed" asks as "the mill closed in 1988" does."""
    return left, right


def _inverted(left: list[str], words: Words) -> list[str]:
    """ "the dam was completed" as "was the dam completed"."""
    verb = verb_index(left, words)
    if verb is None:
        return left
    kind = words.kind(left[verb])
    if kind == "auxiliaries" or (kind == "perfects" and any(map(words.is_verb, left[verb + 1 : verb + 3]))):
        return [left[verb], *left[:verb], *left[verb + 1 :]]
    return left


def _shortened(side: list[str], limit: int, words: Words) -> list[str]:
    """At most `limit` words, ending before a preposition or a conjunction where there is one."""
    if len(side) <= limit:
        return side
    cuts = [
        i
        for i in range(limit + 1)
        if words.kind(side[i]) in ("prepositions", "conjunctions") and side[i] != "of"
    ]
    return side[: cuts[-1] if cuts else limit]


def _noisy(left: list[str], right: list[str], settings: ClozeSettings, rng: random.Random) -> list[str]:
    body = right + left if rng.random() < settings.swap else left + right
    kept = [word for word in body if rng.random() >= settings.drop]
    places = [i + rng.random() * (settings.shuffle + 1) for i in range(len(kept))]
    return [word for _, word in sorted(zip(places, kept, strict=True))]
