"""Noun phrases from Penn tags, for models that have no parser."""

import re

from uqg_ray.corpus.annotators.interface import Span

# One letter for each token, so that a regular expression can serve as the grammar.
_LETTERS = {"DT": "d", "PRP$": "d", "CD": "a", "JJ": "a", "NN": "n", "VBN": "v", "POS": "s", "HYPH": "-"}
_NOUN_PHRASE = re.compile(r"(?:dv?)?(?:.-.|[an]|(?<=n)s)*n")


def noun_phrases(tags: list[Span]) -> list[Span]:
    letters = "".join(_LETTERS.get(tag.label) or _LETTERS.get(tag.label[:2], " ") for tag in tags)
    return [Span(tags[m.start()].start, tags[m.end() - 1].end, "NP") for m in _NOUN_PHRASE.finditer(letters)]
