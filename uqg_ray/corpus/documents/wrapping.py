"""Paragraphs from plain text, whether it is hard-wrapped or has one paragraph a line."""

import itertools
import re
from collections.abc import Iterable, Iterator

from uqg_ray.datasets.limits import check_size

_LINES_AT_ONCE = 2000  # the width is judged afresh this often
_WIDTHS = range(25, 141)  # at which people and programs wrap
_BULLET = re.compile(r"[-*•◦▪] +")
_OWN_LINE = re.compile(r"={2,}.*={2,}$|#{1,6} |([-=*_~])\1{2,}$")  # a heading or a rule


def ends_sentence(text: str) -> bool:
    if text.endswith("]"):
        text = re.sub(r"(\[\w{1,4}\])+$", "", text[-40:])  # footnote marks
    return text.rstrip("\"'”’»)]").endswith((".", "!", "?", "…", "。", "！", "？", "।", "؟"))


def unwrap(lines: Iterable[str]) -> Iterator[str]:
    stripped = map(str.strip, lines)
    paragraph: list[str] = []
    size = 0
    while batch := list(itertools.islice(stripped, _LINES_AT_ONCE)):
        width = _wrap_width(paragraph[-20:] + batch)
        for line in batch:
            if paragraph and not (line and _continues(paragraph, line, width)):
                yield " ".join(paragraph)
                paragraph, size = [], 0
            if line:
                paragraph.append(
                    line[bullet.end() :] if not paragraph and (bullet := _BULLET.match(line)) else line
                )
                check_size(size := size + len(line), "a paragraph")
    if paragraph:
        yield " ".join(paragraph)


def _wrap_width(lines: list[str]) -> int:
    """The width of the text if most of its lines break in mid-sentence; otherwise 0."""
    inner = [
        line
        for line, following in itertools.pairwise(lines)
        if following and len(line) >= _WIDTHS.start and not _BULLET.match(following)
    ]
    broken = sorted(len(line) for line in inner if len(line) in _WIDTHS and not ends_sentence(line))
    too_long = sum(len(line) >= _WIDTHS.stop for line in lines)
    if 2 * len(broken) <= len(inner) or 5 * too_long > len(broken):
        return 0
    width = broken[len(broken) * 9 // 10]
    # Headings break in mid-sentence too, but the lines under them are longer.
    return width if 3 * sum(len(line) > 1.25 * width + 10 for line in lines) < len(broken) else 0


def _continues(paragraph: list[str], line: str, width: int) -> bool:
    previous = paragraph[-1]
    if _OWN_LINE.match(previous) or _OWN_LINE.match(line):
        return False
    finished = ends_sentence(previous)
    full = len(previous) + 1 + len(line.partition(" ")[0]) > 0.85 * width > 0  # the next word had no room
    if _BULLET.match(line):
        return full and not finished and not previous.endswith(":")  # a dash that fell at the margin
    if line[0].islower() and not finished:
        return True
    is_heading = len(paragraph) == 1 and len(previous) < 0.6 * width
    return full or (width > 0 and not finished and not is_heading)
