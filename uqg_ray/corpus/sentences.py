"""Sentence boundaries by rule: fast, and the same with any annotator or none."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any

from uqg_ray.words import words

_LAST_WORD = re.compile(r"[\w.]*$")
_INITIALS = re.compile(r"(?:[^\W\d]{1,2}\.)*[^\W\d]")  # "J", "J.R.R", "e.g", "Ph.D"


@dataclass(frozen=True, kw_only=True)
class Splitter:
    """What the rules know of a language. Each list is one string of words with spaces between."""

    # Words whose full stop leads on to more of the sentence. "Inc." and "etc." are not among them:
    # before a capital letter, they usually end one.
    abbreviations: str = (
        "Mr Mrs Ms Messrs Dr Prof Rev Fr Hon St Ste Mt Ft Gen Col Maj Capt Lt Sgt Adm Cmdr Gov Sen Rep Pres "
        "v vs cf viz approx ca lit pl trans ed eds"
    )
    # The same, but in any case and only before a number.
    before_numbers: str = (
        "no nos vol vols pp fig art ch op est fl jan feb mr mar apr jun jul aug sep sept oct nov dec"
    )
    # Words that open a sentence even straight after an initial, as in "World War I. The ...".
    openers: str = (
        "The This That These Those There It Its He His She Her They Their We In On At As By For From After "
        "Before During When While Although However But If Some Many Most An"
    )
    # Characters that may stand before a sentence's first word, and after its stop.
    opening_marks: str = "\"'“‘(["
    closing_marks: str = "\"'”’)]"

    def split(self, text: str) -> list[tuple[int, int]]:
        """Each sentence's (start, end), in order. Together they hold everything but the space between."""
        stops = _stop_pattern(self.opening_marks, self.closing_marks).finditer(text)
        cuts = [0, *(stop.end() for stop in stops if self._ends_sentence(stop)), len(text)]
        spans = []
        for start, end in pairwise(cuts):
            piece = text[start:end]
            if piece.strip():
                spans.append((end - len(piece.lstrip()), start + len(piece.rstrip())))
        return spans

    def closest(self, question: str, text: str) -> tuple[int, int]:
        """The first of the sentences that share the most words with the question."""
        asked, spans = set(words(question)), self.split(text)
        return max(spans, key=lambda span: len(asked.intersection(words(text[slice(*span)]))), default=(0, 0))

    def _ends_sentence(self, stop: re.Match[str]) -> bool:
        following = stop[1]
        if following is None:
            return True
        if following[0].islower():
            return False
        if stop[0].rstrip() != ".":
            return True
        word = _LAST_WORD.findall(stop.string[max(0, stop.start() - 12) : stop.start()])[0]
        if _among(word, self.abbreviations):
            return False
        if _INITIALS.fullmatch(word):
            return _among(following, self.openers) and (len(word) == 1 or word[-1].isupper())
        return not (following[0].isdigit() and _among(word.lower(), self.before_numbers))


def around(sentences: Iterable[Sequence[Any]], start: int, end: int) -> tuple[int, int]:
    """The span, widened to the sentences that it touches."""
    touched = [at for first, last, *_ in sentences if first < end and start < last for at in (first, last)]
    return min([start, *touched]), max([end, *touched])


@cache
def _stop_pattern(*marks: str) -> re.Pattern[str]:
    opening, closing = (own and f"[{re.escape(own)}]*+" for own in marks)
    return re.compile(rf"[.!?…]++{closing}\s++(?={opening}(\w+))|[。！？]++\s*+|\n\s*\n\s*+")


def _among(word: str, listed: str) -> bool:
    return word in listed and word in listed.split()
