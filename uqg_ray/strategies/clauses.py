"""Finding the clause around an answer with word lists alone, and giving it back its subject."""

import re
from collections.abc import Iterator
from itertools import takewhile

from uqg_ray.corpus.english import Words

GAP = "\0"  # stands where the answer was

_ASIDE = re.compile(r"\s*[(\[][^()\[\]\0]*[)\]]")
_TOKEN = re.compile(r"\0|(?:\d[,:]\d|[^\s\0,;:()\[\]—\"“”])+|[,;:()\[\]—]")
_BREAKS = frozenset((*",;:()[]—–-", "--"))
_LINKS = ("conjunctions", "relatives", "subordinators")


def clause_around(before: str, after: str, words: Words) -> list[str]:
    """The words of the clause with GAP among them, or none if the answer is in no clause."""
    pieces = list(_pieces(_tokens(before, after, words), words))
    at = next(i for i, piece in enumerate(pieces) if GAP in piece)
    own = pieces[at]
    if verb_index(own, words) is not None:
        return _with_subject(pieces, at, words)

    # The answer is set off by commas: it belongs to the nearest clause.
    clauses = [i for i, piece in enumerate(pieces) if verb_index(piece, words) is not None]
    earlier, later = [i for i in clauses if i < at], [i for i in clauses if i > at]
    main = [i for i in later if words.kind(pieces[i][0]) not in _LINKS]
    own = _unlinked(own, words)
    if words.kind(own[0]) == "prepositions":  # "In 1988, the mill closed"
        host = earlier[-1:] or main
        return _with_subject(pieces, host[0], words) + own if host else []
    predicates = [i for i in main or later if verb_index(_unlinked(pieces[i], words), words) == 0]
    if predicates and not earlier:  # "Ada, an engineer, built it"
        return own + _unlinked(pieces[predicates[0]], words)
    if later[:1] == [at + 1] and pieces[at + 1][0] in words.relatives.split():  # "..., Ada, who built it"
        return own + _unlinked(pieces[at + 1], words)
    return []


def verb_index(clause: list[str], words: Words) -> int | None:
    """Where the first verb is. A participle after an article or a preposition is an adjective."""
    for i, word in enumerate(clause):
        previous = next((words.kind(w) for w in reversed(clause[:i]) if words.kind(w) != "adverbs"), "")
        adjective = previous in ("articles", "determiners", "prepositions") and words.kind(word) == "verbs"
        if words.is_verb(word) and not adjective:
            return i
    return None


def noun_phrase_start(clause: list[str], words: Words) -> int:
    """Where the noun phrase that ends the clause begins."""
    start = len(clause) - len(list(takewhile(lambda word: not words.kind(word), reversed(clause))))
    return start - (start > 0 and words.kind(clause[start - 1]) in ("articles", "determiners"))


def _tokens(before: str, after: str, words: Words) -> list[str]:
    sentence = before.replace(GAP, " ") + GAP + after.replace(GAP, " ").rstrip(".!?\"”’' ")
    tokens = _TOKEN.findall(_ASIDE.sub("", _ASIDE.sub("", sentence)))
    if words.kind(tokens[0].lower()) and tokens[0] != "I" and not tokens[0][1:].isupper():
        tokens[0] = tokens[0].lower()
    return tokens


def _pieces(tokens: list[str], words: Words) -> Iterator[list[str]]:
    """The sentence cut at punctuation, and before words that open a clause."""
    piece: list[str] = []
    for i, token in enumerate(tokens):
        kind = words.kind(token)
        opens = kind in ("relatives", "subordinators")
        if kind == "conjunctions" and verb_index(piece, words) is not None:
            rest = list(
                takewhile(lambda t: t not in _BREAKS and words.kind(t) not in _LINKS, tokens[i + 1 :])
            )
            opens = verb_index(rest, words) is not None
        # The comma in "May 4, 1988" cuts nothing.
        if token == "," and re.fullmatch(r"[A-Z]\w+ \d\d? , \d{4}", " ".join(tokens[max(0, i - 2) : i + 2])):
            piece[-1] += ","
            continue
        if piece and (opens or token in _BREAKS):
            yield piece
            piece = []
        if token not in _BREAKS:
            piece.append(token)
    if piece:
        yield piece


def _unlinked(piece: list[str], words: Words) -> list[str]:
    """Without the "and then" or "which" that ties it to the rest of the sentence."""
    return piece[len(list(takewhile(lambda word: words.kind(word) in (*_LINKS, "adverbs"), piece))) :]


def _with_subject(pieces: list[list[str]], at: int, words: Words) -> list[str]:
    clause = _unlinked(pieces[at], words)
    if verb_index(clause, words) != 0:
        return clause
    if at and words.kind(pieces[at][0]) == "relatives":
        return pieces[at - 1][noun_phrase_start(pieces[at - 1], words) :] + clause
    for piece in pieces[:at] + pieces[at + 1 :]:  # the later ones serve "Founded in 1988, the firm grew"
        subject = _unlinked(piece, words)
        subject = subject[: verb_index(subject, words)]
        if subject and words.kind(subject[0]) != "prepositions" and words.kind(piece[0]) != "subordinators":
            return subject + clause
    return []
