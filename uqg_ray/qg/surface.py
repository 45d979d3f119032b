"""Turning decoded tokens into a question that a person can read."""

import re
from collections.abc import Callable, Collection

from uqg_ray.words import fold

_UNIT = re.compile(r"[\w\u0300-\u036f]+|\S")
_NO_SPACE_BEFORE = frozenset(",.;:!?)]%'’-–/")
_NO_SPACE_AFTER = frozenset("([$£€'’-–/")


class Speller:
    """Gives words the casing, accents and spacing that they have in one context."""

    def __init__(
        self, context: str, function_words: Collection[str], usually_lower: Callable[[str], bool]
    ) -> None:
        self.context, self.function_words, self.usually_lower = context, function_words, usually_lower
        self.units = list(_UNIT.finditer(context))
        self.keys = [fold(unit[0]) for unit in self.units]
        self.places: dict[str, list[int]] = {}
        for place, key in enumerate(self.keys):
            self.places.setdefault(key, []).append(place)

    def restore(self, decoded: str) -> str:
        """Copy each longest run of words from the context as it stands there."""
        units = _UNIT.findall(decoded.rstrip("?"))
        keys = [fold(unit) for unit in units]
        pieces, at = units[:1], 1  # the wh-word is ours, whatever the context says of "WHO"
        while at < len(units):
            length, _, place = max(
                (
                    (self._run(keys, at, place), self.units[place][0].islower(), place)
                    for place in self.places.get(keys[at], ())
                ),
                default=(0, False, 0),
            )
            if length == 0 or (length == 1 and keys[at] in self.function_words):
                pieces.append(keys[at] if keys[at] in self.function_words else units[at])
            else:
                pieces.append(self._copy(place, length))
            at += max(length, 1)
        question = _joined(pieces).rstrip(" ,.;:-–(")
        return question[:1].upper() + question[1:] + "?"

    def _run(self, keys: list[str], at: int, place: int) -> int:
        length = 0
        for ours, theirs in zip(keys[at:], self.keys[place : place + len(keys)], strict=False):
            if ours != theirs:
                break
            length += 1
        return length

    def _copy(self, place: int, length: int) -> str:
        text = " ".join(
            self.context[self.units[place].start() : self.units[place + length - 1].end()].split()
        )
        return (
            text[0].lower() + text[1:] if self._opens_sentence(place) and self._is_ordinary(place) else text
        )

    def _opens_sentence(self, place: int) -> bool:
        return place == 0 or self.keys[place - 1] in ".!?"

    def _is_ordinary(self, place: int) -> bool:
        """Whether a sentence's first word owes its capital to that alone."""
        word, following = self.units[place][0], self.units[place + 1 : place + 2]
        if not word.istitle():
            return False
        if self.keys[place] in self.function_words:
            return True
        if any(unit[0][0].isupper() for unit in following):
            return False  # the start of a name
        others = [self.units[at][0] for at in self.places[self.keys[place]] if not self._opens_sentence(at)]
        return word not in others and (word.lower() in others or self.usually_lower(word))


def _joined(pieces: list[str]) -> str:
    """Quotation marks and brackets go unless they come in pairs."""
    text = ""
    for piece in pieces:
        closes_quote, opened_quote = (
            (piece[0] == '"', text.endswith('"')) if text.count('"') % 2 else (False, False)
        )
        tight = not text or piece[0] in _NO_SPACE_BEFORE or closes_quote or opened_quote
        tight = tight or (text[-1] in _NO_SPACE_AFTER and not (text.endswith(("s'", "s’")) and piece != "s"))
        text += piece if tight else " " + piece
    for left, right in ('""', "()", "“”"):
        if (text.count(left) % 2) if left == right else (text.count(left) != text.count(right)):
            text = text.replace(left, "").replace(right, "")
    return " ".join(text.split())
