"""The words that English Wikipedia's commonest inline templates stand for."""

import calendar
import re
from collections.abc import Callable

from uqg_ray.corpus.documents.document import HOLE

Argument = Callable[[str], str]  # an argument's text by name or number; empty if it is absent

# Notes, citations and maintenance tags: the sentence is whole without them.
_SILENT = re.compile(
    r"(?:cite|citation|sfn|efn|refn|harv(?:nb|col)?\b|infobox|use |pp-|short description|#tag:ref).*"
    r"|.* (?:needed|inline|missing)|r|rp|cn|fact|ref|note|clarify|dubious|vague|anchor"
    r"|when|who|which|where|why"
    r"|by whom|according to whom|dead link|failed verification|better source|update after|sic|clear|-"
)
_FIXED = {"ndash": "–", "mdash": "—", "snd": " – ", "spaced ndash": " – ", "nbsp": " ", "'": "'", "'s": "'s"}
_SHOWS_ARGUMENT = {"lang": "2", "transl": "2", "transliteration": "2"} | dict.fromkeys(
    [
        "nowrap",
        "nobr",
        "small",
        "smaller",
        "big",
        "sc",
        "smallcaps",
        "em",
        "abbr",
        "nihongo",
        "ill",
        "vanchor",
    ],
    "1",
)
_RANGES = {"-": "–", "–": "–", "to": " to ", "and": " and ", "or": " or ", "by": " by ", "x": " × "}
_UNITS = {
    "C": "°C",
    "F": "°F",
    "km2": "km²",
    "m2": "m²",
    "m3": "m³",
    "km3": "km³",
    "sqmi": "sq mi",
    "sqft": "sq ft",
}
_NUMBER = re.compile(r"[-−+]?[\d,.]+")


def render_template(name: str, argument: Argument, source: str) -> str:
    name = name.strip().lower().replace("_", " ")
    if name.startswith("formatnum:"):
        return number if _NUMBER.fullmatch(number := name.partition(":")[2].strip()) else HOLE
    if name in ("convert", "cvt"):
        return _measure(argument)
    if name == "as of":
        return _as_of(argument)
    if name in ("circa", "c."):
        return f"c. {argument('1')}".strip()
    if name in _SHOWS_ARGUMENT:
        return (name.startswith("transl") and argument("3")) or argument(_SHOWS_ARGUMENT[name]) or HOLE
    if name in _FIXED:
        return _FIXED[name]
    if _SILENT.fullmatch(name):
        return ""
    return f"\n{HOLE}\n" if source.count("\n") > 2 else HOLE  # a box stands apart from the text after it


def _measure(argument: Argument) -> str:
    """The quantity as its author gave it, without the conversion."""
    amount, unit, third, fourth = map(argument, "1234")
    if not _NUMBER.fullmatch(amount):
        return HOLE
    if (joint := _RANGES.get(unit.removesuffix("(-)"))) and _NUMBER.fullmatch(third):
        amount, unit = amount + joint + third, fourth
    elif _NUMBER.fullmatch(third) and fourth in ("in", "oz", "lb"):
        return f"{amount} {unit} {third} {fourth}"
    unit = _UNITS.get(unit, unit)
    return f"{amount} {unit}" if unit and not re.search(r"\d|^[-–]", unit) else HOLE


def _as_of(argument: Argument) -> str:
    month = argument("2")
    if month.isdecimal() and 1 <= int(month) <= 12:
        month = calendar.month_name[int(month)]
    if argument("alt") or argument("since") or argument("bare"):
        return argument("alt") or HOLE
    return " ".join(
        filter(None, ["as of" if argument("lc") else "As of", argument("3"), month, argument("1")])
    )
