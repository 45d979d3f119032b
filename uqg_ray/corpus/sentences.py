"""Sentence boundaries by rule: fast, and the same with any annotator or none."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

from uqg_ray.words import words

# Words whose full stop leads on to more of the sentence. "Inc." and "etc." are not among them:
# before a capital letter, they usually end one.
ABBREVIATIONS = frozenset(
    re.findall(
        r"\S+",
        """Mr Mrs Ms Messrs Dr Prof Rev Fr Hon St Ste Mt Ft Gen Col Maj Capt Lt Sgt Adm Cmdr Gov Sen Rep Pres
        v vs cf viz approx ca lit pl trans ed eds""",
    )
)
# Words that open a sentence even straight after an initial, as in "World War I. The ...".
OPENERS = frozenset(
    re.findall(
        r"\S+",
        """The This That These Those There It Its He His She Her They Their We In On At As By For From After
        Before During When While Although However But If Some Many Most An""",
    )
)

_STOP = re.compile(r"""[.!?…]++["'”’)\]]*+\s++(?=["'“‘(\[]*+(\w+))|[。！？]++\s*+|\n\s*\n\s*+""")
_LAST_WORD = re.compile(r"[\w.]*$")
_INITIALS = re.compile(r"(?:[^\W\d]{1,2}\.)*[^\W\d]")  # "J", "J.R.R", "e.g", "Ph.D"
_BEFORE_NUMBER = re.compile(
    r"(?i:nos?|vols?|pp|fig|art|ch|op|est|fl|jan|feb|ma?r|apr|ju[nl]|aug|sept?|oct|nov|dec)"
)


def split_sentences(text: str) -> list[tuple[int, int]]:
    """The (start, end) of each sentence, in order. Together they hold everything but the space between."""
    cuts = [0, *(stop.end() for stop in _STOP.finditer(text) if _ends_sentence(stop)), len(text)]
    spans = []
    for start, end in pairwise(cuts):
        piece = text[start:end]
        if piece.strip():
            spans.append((end - len(piece.lstrip()), start + len(piece.rstrip())))
    return spans


def around(sentences: Iterable[Sequence[Any]], start: int, end: int) -> tuple[int, int]:
    """The span, widened to the sentences that it touches."""
    touched = [at for first, last, *_ in sentences if first < end and start < last for at in (first, last)]
    return min([start, *touched]), max([end, *touched])


def closest_sentence(question: str, text: str) -> tuple[int, int]:
    """The first of those that share the most words with the question."""
    asked, spans = set(words(question)), split_sentences(text)
    return max(spans, key=lambda span: len(asked.intersection(words(text[slice(*span)]))), default=(0, 0))


def _ends_sentence(stop: re.Match[str]) -> bool:
    following = stop[1]
    if following is None:
        return True
    if following[0].islower():
        return False
    if stop[0].rstrip() != ".":
        return True
    word = _LAST_WORD.findall(stop.string[max(0, stop.start() - 12) : stop.start()])[0]
    if word in ABBREVIATIONS or _INITIALS.fullmatch(word):
        return following in OPENERS and (len(word) == 1 or word[-1].isupper()) and word not in ABBREVIATIONS
    return not (following[0].isdigit() and _BEFORE_NUMBER.fullmatch(word))
