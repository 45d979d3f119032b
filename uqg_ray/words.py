"""Comparing text by its words, whatever their case, accents and punctuation."""

import re
import unicodedata
from dataclasses import dataclass

_FUNCTION_WORDS = """a about after against among an and are as at be because been before being between but by
    can could did do does during for from had has have he her his in into is it its many more most much not of
    on one or other over she since some such than that the their there these they this those through to under
    until was were while will with would"""
FUNCTION_WORDS = tuple(_FUNCTION_WORDS.split())

_ACCENTS = re.compile("[\u0300-\u036f]")


@dataclass(frozen=True, kw_only=True)
class Punctuation:
    """The marks around a finished question. Generators themselves always end with a plain "?"."""

    opening: str = ""
    closing: str = "?"

    def around(self, question: str) -> str:
        if not question.endswith("?"):
            return question  # a cloze is a statement
        return self.opening + question.removeprefix(self.opening)[:-1] + self.closing


def fold(text: str) -> str:
    """The text as an uncased tokenizer sees it."""
    return text.lower() if text.isascii() else _ACCENTS.sub("", unicodedata.normalize("NFD", text.lower()))


def words(text: str) -> list[str]:
    return re.findall(r"\w+", fold(text))


def holds(text: str, phrase: str) -> bool:
    """Whether the phrase's words stand together in the text."""
    return f" {' '.join(words(phrase))} " in f" {' '.join(words(text))} "
