"""Where an answer is in its context. A wrong offset is repaired only when one place is possible."""

import re
import unicodedata
from typing import NamedTuple


class Span(NamedTuple):
    text: str
    start: int
    repair: str = ""  # what had to be put right, as a reason to count


class NoSpan(Exception):
    """The answer has no certain place. The message is a reason to count."""


def find_span(context: str, answer: str, start: int | None) -> Span:
    text = answer.strip()
    if start is not None:
        if start >= 0 and context.startswith(answer, start):
            return Span(answer, start)
        start += len(answer) - len(answer.lstrip())

    repair = "repaired a missing offset" if start is None else "repaired a wrong offset"
    places = _places(context, re.escape(text))
    if not places:
        repair = "repaired an answer's case or spacing"
        places = _places(context, _loosely(text))
    if not places and re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        raise NoSpan("answer is not in its context, perhaps because a spreadsheet made it a date")
    if not places:
        raise NoSpan("answer is not in its context")
    if len(places) > 1 and start is not None:
        places = [place for place in places if start in _miscounts(context[: place.start()])]
    if len(places) != 1:
        raise NoSpan("answer occurs more than once and no offset says where")
    return Span(places[0].group(), places[0].start(), repair)


def mrqa_span(context: str, answer: str, first: int, last: int) -> Span:
    """MRQA's ends are inclusive, and its text may differ from the span in case, spacing and articles."""
    spanned = context[first : last + 1] if 0 <= first <= last < len(context) else ""
    if spanned == answer or (spanned == spanned.strip() != "" and _essence(spanned) == _essence(answer)):
        return Span(spanned, first)
    return find_span(context, answer, first)


def _essence(text: str) -> str:
    return re.sub(r"\b(?:a|an|the)\b|\W", "", text.lower())


def _loosely(text: str) -> str:
    """A pattern for the text in any case and spacing, with its accents composed or not."""
    forms = (unicodedata.normalize("NFC", text), unicodedata.normalize("NFD", text))
    return "(?i)" + "|".join(r"\s+".join(map(re.escape, form.split())) for form in forms)


def _places(context: str, pattern: str) -> list[re.Match[str]]:
    """Matches that cut no word or number in two, overlapping ones included."""
    places: list[re.Match[str]] = []
    search = re.compile(pattern).search
    match = search(context)
    while match and len(places) < 1000:
        if not (_joined(context, match.start()) or _joined(context, match.end())):
            places.append(match)
        match = search(context, match.start() + 1)
    return places


def _joined(context: str, index: int) -> bool:
    pair = context[index - 1 : index + 1] if 0 < index < len(context) else " "
    return pair.isdigit() or (
        pair.isalpha() and pair.lower() != pair.upper()
    )  # scripts with case have spaces


def _miscounts(before: str) -> set[int]:
    """The offsets that other programs give to the place after `before`."""
    return {
        len(before),
        len(before) + 1,  # counted from one
        len(before) - 1,
        len(before.encode("utf-16-le")) // 2,
        len(before.encode()),
        len(before.lstrip()),
        len(before.replace("\r\n", "\n")),
        len(re.sub(r"\r?\n", "\r\n", before)),
        len(re.sub(r"\s+", " ", before).lstrip()),
    }
