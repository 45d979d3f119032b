"""Copy-type questions: the clause around the answer, as a cloze with noise (after Lewis et al. 2019)."""

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from uqg_ray.corpus.answers import Answer
from uqg_ray.corpus.english import Words
from uqg_ray.corpus.grammar import Grammar
from uqg_ray.corpus.tree import Word
from uqg_ray.identity import added, seeded
from uqg_ray.strategies.clauses import GAP, clause_around, noun_phrase_start, verb_index
from uqg_ray.strategies.phrasing import Phraser
from uqg_ray.strategies.syntax import questions
from uqg_ray.strategies.wording import Wording

_MAY_END = ("", "pronouns", "verbs", "auxiliaries", "perfects")  # the kinds of word that can end a question
_IMPLIED = {
    "when": "in on at during throughout around by from between of as",
    "where": "in at on to into",
    "what year": "in",
    "in what": "in",
    "at what": "at",
    "how long": "for",
    "how old": "at aged",
}


@dataclass(frozen=True, kw_only=True)
class ClozeSettings:
    words_before: int = 14
    words_after: int = 12
    min_words: int = 2  # not counting the wh-phrase and function words
    drop: float = 0.0  # the chance that a word is left out
    shuffle: int = 0  # how many places a word may move
    swap: float = 0.0  # the chance that the words after the answer come first
    # The prepositions that an opening makes needless: "When was it built?", but "Who was it built for?"
    implied: dict[str, str] = field(default_factory=_IMPLIED.copy)
    # The openings that take the next noun along: "How many workers ...?"
    fronting: tuple[str, ...] = ("how many", "how much", "what percentage", "whose")
    words: Words = field(default_factory=Words)
    # From a parse: optional parts go until a length drawn from this range is met, and by chance even then.
    parsed_words: tuple[int, int] = added((7, 13))
    prune: float = added(0.1)
    wording: Wording = added(Wording())

    def __post_init__(self) -> None:
        if not (0 <= self.drop < 1 and 0 <= self.swap <= 1):
            raise ValueError("drop must be from 0 to below 1, and swap from 0 to 1")
        if not (1 <= self.parsed_words[0] <= self.parsed_words[1] and 0 <= self.prune <= 1):
            raise ValueError("parsed_words must be a rising range from 1 up, and prune from 0 to 1")
        if min(self.words_before, self.words_after, self.shuffle) < 0 or self.min_words < 1:
            raise ValueError(
                "words_before, words_after and shuffle must be at least 0, and min_words at least 1"
            )


def parsed_question(
    context: str,
    parsed: Sequence[Word],
    answer: Answer,
    settings: ClozeSettings,
    grammar: Grammar,
    seed: object,
) -> tuple[str, float] | None:
    """One of the questions that the parse allows, and 1 for its score. None if it allows none."""
    rng = seeded(seed, answer.id, "syntax")
    phraser = Phraser(
        context, grammar, settings.wording, rng, rng.randint(*settings.parsed_words), settings.prune
    )
    asked = [
        question
        for body in questions(parsed, answer, phraser)
        if len(body.split()) <= 2 * settings.parsed_words[1]
        and (question := _question(answer, body.split(), settings))
    ]
    return (rng.choice(asked), 1.0) if asked else None


def copy_question(
    context: str, answer: Answer, settings: ClozeSettings, seed: object
) -> tuple[str, float] | None:
    """The question and the share of its clause's words that it kept, or None if too little is left."""
    words, (first, last) = settings.words, answer.sentence
    before = _uncapitalised(context[first : answer.start], context, words)
    clause = clause_around(before, context[answer.end : last], words)
    if not clause or not (parts := _question_parts(clause, answer, settings)):
        return None
    noun, left, right = parts
    body = noun + _noisy(left, right, settings, seeded(seed, answer.id, "cloze"))
    stranded = left and not right and body[-1:] == left[-1:] and words.kind(left[-1]) == "prepositions"
    if not stranded:  # "Who was it built for?" needs its last word
        body = _without_dangling(body, words)
    question = _question(answer, body, settings)
    return (question, len(body) / (len(clause) - 1)) if question else None


def _question(answer: Answer, body: list[str], settings: ClozeSettings) -> str | None:
    question = " ".join([answer.wh.capitalize(), *body]) + "?"
    gives_away = re.search(rf"(?<!\w){re.escape(answer.text)}(?!\w)", question, re.IGNORECASE)
    return None if gives_away or sum(map(settings.words.is_content, body)) < settings.min_words else question


def _uncapitalised(opening: str, context: str, words: Words) -> str:
    """The start of a sentence, with its first word in lower case if that is a common word."""
    word = re.search(r"\w+", opening)
    if not word or not word[0].istitle() or words.cues.fits("speaker", word[0]):
        return opening
    lower = word[0].lower()
    common = words.looks_common(lower) or re.search(rf"\b{re.escape(lower)}s?\b", context)
    in_name = words.is_content(lower) and re.match(r"\.? [A-Z]", opening[word.end() :])
    return opening.replace(word[0], lower, 1) if common and not in_name else opening


def _question_parts(
    clause: list[str], answer: Answer, settings: ClozeSettings
) -> tuple[list[str], list[str], list[str]] | None:
    """The words that join the wh-phrase, and those of each side. None if the answer cannot be lifted out."""
    words, gap = settings.words, clause.index(GAP)
    noun, right = _fronted_noun(clause[gap + 1 :], answer, settings)
    left = _without_title(clause[:gap], answer, words)
    if any(words.kind(word) == "conjunctions" for word in left[-1:] + right[:1]):
        return None  # one item of a list
    implied = " ".join(listed for wh, listed in settings.implied.items() if answer.wh.startswith(wh)).split()
    if left and left[-1] in implied:  # an adverbial: the clause is whole without it
        left = _without_dangling(left, words)
        if verb_index(left, words) is None:
            left, right = left + right, []
        left = _without_dangling(_shortened(left, settings.words_before, words), words)
    elif len(left) > settings.words_before:
        return None
    right = _without_dangling(_shortened(right, settings.words_after, words), words)
    if verb_index(left or right, words) is None:
        return None  # buried in the subject, or too far from the verb
    return noun, _inverted(left, words), right


def _fronted_noun(right: list[str], answer: Answer, settings: ClozeSettings) -> tuple[list[str], list[str]]:
    """What follows the answer, as the words that join the wh-phrase and the rest."""
    kind, fits = settings.words.kind, settings.words.cues.fits
    if right and (fits("possessive", right[0]) or right[0] == answer.wh.split()[-1]):
        right = right[1:]  # "Whose" and "How high" say these already
    if answer.wh not in settings.fronting:
        return [], right
    lead = list(takewhile(lambda word: fits("of", word) or kind(word) in ("articles", "determiners"), right))
    noun = list(takewhile(lambda word: not kind(word), right[len(lead) :]))
    noun = noun[: next((i + 1 for i, word in enumerate(noun) if fits("plural", word)), None)]
    size = len(lead + noun) if noun else 0
    return right[:size], right[size:]


def _without_title(left: list[str], answer: Answer, words: Words) -> list[str]:
    """Less the article and any description that leant on the answer: "the engineer" before "Ada Voss"."""
    start = noun_phrase_start(left, words)
    has_article = start < len(left) and bool(words.kind(left[start]))
    describes = start == len(left) - 1 or answer.type not in ("NP", "DATE")
    return left[:start] if answer.type == "PERSON" or (has_article and describes) else left


def _without_dangling(side: list[str], words: Words) -> list[str]:
    while side and words.kind(side[-1]) not in _MAY_END:
        side = side[:-1]
    return side


def _inverted(left: list[str], words: Words) -> list[str]:
    """With its auxiliary in front: "the dam was completed" becomes "was the dam completed"."""
    verb = verb_index(left, words)
    if verb is None:
        return left
    kind = words.kind(left[verb])
    if kind == "auxiliaries" or (kind == "perfects" and any(map(words.is_verb, left[verb + 1 : verb + 3]))):
        return [left[verb], *left[:verb], *left[verb + 1 :]]
    return left


def _shortened(side: list[str], limit: int, words: Words) -> list[str]:
    """At most `limit` words, ending before a prepositional phrase where there is one."""
    if len(side) <= limit:
        return side
    cuts = [
        i
        for i in range(1, limit + 1)
        if words.kind(side[i]) == "prepositions"
        and not words.cues.fits("of", side[i])
        and not words.kind(side[i - 1])
    ]
    return side[: cuts[-1] if cuts else limit]


def _noisy(left: list[str], right: list[str], settings: ClozeSettings, rng: random.Random) -> list[str]:
    body = right + left if rng.random() < settings.swap else left + right
    kept = [word for word in body if rng.random() >= settings.drop]
    places = [i + rng.random() * (settings.shuffle + 1) for i in range(len(kept))]
    return [word for _, word in sorted(zip(places, kept, strict=True))]
