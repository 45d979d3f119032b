"""What every reader hands over."""

from collections.abc import Iterable
from dataclasses import dataclass

HOLE = "\ufffc"  # stands where words were lost, as with a formula; its sentence is left out


@dataclass(frozen=True)
class Document:
    id: str
    title: str
    paragraphs: Iterable[str]  # may be lazy: read them before asking for the next document
    wiki: bool = False  # the text was once wikitext, and may hold its debris
    headless: bool = False  # known to hold no headings
