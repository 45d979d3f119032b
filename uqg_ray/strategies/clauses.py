"""Finding the clause around an answer with word lists alone, and giving it back its subject."""

import re
from collections.abc import Iterator
from itertools import pairwise, takewhile

from uqg_ray.corpus.english import Words

GAP = "\0"  # stands where the answer was

_ASIDE = re.compile(r"\s*[(\[][^()\[\]\0]*[)\]]")
_TOKEN = re.compile(r"\0|(?:\d[,:]\d|[^\s\0,;:()\[\]—\"“”])+|[,;:()\[\]—]")
_DAY_THEN_YEAR = re.compile(r"[A-Z]\w+ \d\d? , \d{4}")  # its comma cuts nothing
_BREAKS = frozenset((*",;:()[]—–-", "--"))
_LINKS = ("conjunctions", "relatives", "subordinators")


def clause_around(before: str, after: str, words: Words) -> list[str]:
    """The words of the clause, subject first, with GAP among them. Empty if the answer is in no clause."""
    pieces = [piece for piece in _pieces(_tokens(before, after), words) if piece]
    at = next(i for i, piece in enumerate(pieces) if GAP in piece)
    if verb_index(pieces[at], words) is not None:
        return _with_subject(pieces, at, words)

    # The answer is set off by commas: it belongs to a clause nearby.
    own = _unlinked(pieces[at], words)
    clauses = [i for i, piece in enumerate(pieces) if verb_index(piece, words) is not None]
    earlier = [i for i in clauses if i < at]
    main = [i for i in clauses if i > at and words.kind(pieces[i][0]) not in _LINKS]
    if words.kind(own[0]) == "prepositions":  # "In 1988, the mill closed"
        trails = earlier and own == pieces[at]  # as opposed to "..., and in 1988, the mill closed"
        hosts = [i for i in earlier if i == at - 1] if trails else main
        clause = _with_subject(pieces, hosts[0], words) if hosts else []
        return clause + own if clause and GAP not in clause else []
    predicate = _unlinked(pieces[main[0]], words) if main and not earlier else []
    if verb_index(predicate, words) == 0:  # "Ada, an engineer, built it"
        return own + predicate
    if at + 1 in clauses and words.kind(pieces[at + 1][0]) == "relatives":  # "..., Ada, who built it"
        return own + _unlinked(pieces[at + 1], words)
    return []


def verb_index(clause: list[str], words: Words) -> int | None:
    """Where the first main verb is: not those of "the restored mill", "a dam built by Ada" or "to have"."""
    previous = ""
    for i, word in enumerate(clause):
        after_lead = words.kind(previous) in ("articles", "determiners", "prepositions")
        before_agent = words.cues.fits("by", "".join(clause[i + 1 : i + 2]))
        describes = words.kind(word) == "verbs" and (after_lead or before_agent)
        if words.is_verb(word) and not words.cues.fits("to", previous) and not describes:
            return i
        if words.kind(word) != "adverbs":
            previous = word
    return None


def noun_phrase_start(clause: list[str], words: Words) -> int:
    """Where the noun phrase that ends the clause begins."""
    start = len(clause) - len(list(takewhile(lambda word: not words.kind(word), reversed(clause))))
    return start - (start > 0 and words.kind(clause[start - 1]) in ("articles", "determiners"))


def _tokens(before: str, after: str) -> list[str]:
    sentence = before.replace(GAP, " ") + GAP + after.replace(GAP, " ").rstrip(".!?\"”’' ")
    return _TOKEN.findall(_ASIDE.sub("", _ASIDE.sub("", sentence)))


def _pieces(tokens: list[str], words: Words) -> Iterator[list[str]]:
    """The sentence cut at punctuation, and before words that open a clause."""
    piece: list[str] = []
    for i, token in enumerate(tokens):
        if token == "," and _DAY_THEN_YEAR.fullmatch(" ".join(tokens[max(0, i - 2) : i + 2])):
            piece[-1] += ","
        elif token in _BREAKS or (piece and _opens_clause(piece, tokens[i:], words)):
            yield piece
            piece = [token] if words.kind(token) in _LINKS else []
        else:
            piece.append(token)
    yield piece


def _opens_clause(piece: list[str], rest: list[str], words: Words) -> bool:
    kind = words.kind(rest[0])
    if kind == "conjunctions" or rest[0] in words.clause_prepositions.split():  # only between two verbs
        following = list(takewhile(lambda t: t not in _BREAKS and words.kind(t) not in _LINKS, rest[1:]))
        return verb_index(piece, words) is not None and verb_index(following, words) is not None
    return kind in _LINKS and not (
        words.cues.fits("that", rest[0]) and words.kind(piece[-1]) == "prepositions"
    )


def _unlinked(piece: list[str], words: Words) -> list[str]:
    """Without the "and then" or "which" that ties it to the rest of the sentence."""
    return piece[len(list(takewhile(lambda word: words.kind(word) in (*_LINKS, "adverbs"), piece))) :]


def _with_subject(pieces: list[list[str]], at: int, words: Words) -> list[str]:
    clause = _unlinked(pieces[at], words)
    verb = verb_index(clause, words)
    if verb is None:
        return []
    if verb:
        return _subject_first(clause, verb, words)
    if at and words.kind(pieces[at][0]) == "relatives":
        subject = pieces[at - 1][noun_phrase_start(pieces[at - 1], words) :]
        return subject + clause if subject else []
    for piece in pieces[:at] or pieces[1:]:  # a later one serves "Founded in 1988, the firm grew"
        subject = _unlinked(piece, words)
        subject = subject[: verb_index(subject, words)]
        if _could_be_subject(subject, words) and words.kind(piece[0]) != "subordinators":
            return subject + clause
    return []


def _could_be_subject(phrase: list[str], words: Words) -> bool:
    """Not "in 1988" or "returning home", nor a clause whose verb is unlisted: "the walls enclose a yard"."""
    if not phrase or words.kind(phrase[0]) == "prepositions" or words.cues.fits("participle", phrase[0]):
        return False
    return not any(
        word.islower() and not words.kind(word) and (after[0].isdigit() or words.kind(after) == "articles")
        for word, after in pairwise(phrase)
    )


def _subject_first(clause: list[str], verb: int, words: Words) -> list[str]:
    """Moves an opening phrase to the end: "in 1988 the mill closed" becomes "the mill closed in 1988"."""
    if words.kind(clause[0]) != "prepositions":
        return clause
    for i in range(2, verb):
        previous, kind = clause[i - 1], words.kind(clause[i])
        after_date = (previous == GAP or previous.isdigit()) and kind not in ("prepositions", "conjunctions")
        opens_subject = clause[i] == GAP or kind in ("articles", "determiners", "pronouns")
        if after_date or (opens_subject and not words.kind(previous)):
            return clause[i:] + clause[:i]
    return []
