"""Paragraphs from plain text, whether it is hard-wrapped or has one paragraph a line."""

import itertools
import re
from collections.abc import Iterable, Iterator

from uqg_ray.datasets.limits import check_size

_LINES_AT_ONCE = 2000  # the width is judged afresh this often
_WIDTHS = range(32, 141)  # at which people and programs wrap
_BULLET = re.compile(r"[-*•◦▪] +")
_BREAK_AT_HYPHEN = re.compile(r"(?<=\w)-\n(?!(?:and|or|to) )")  # but "pre- and post-war"
_LEADING_ON = (
    ",",
    " a",
    " an",
    " the",
    " and",
    " or",
    " of",
    " in",
    " on",
    " at",
    " to",
    " by",
    " for",
    " from",
)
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
        margin = _margin(paragraph[-20:] + batch)
        for line in batch:
            if paragraph and not (line and _continues(paragraph, line, margin)):
                yield _joined(paragraph)
                paragraph, size = [], 0
            if line:
                paragraph.append(line)
                check_size(size := size + len(line), "a paragraph")
    if paragraph:
        yield _joined(paragraph)


def _joined(lines: list[str]) -> str:
    text = "\n".join(lines)
    if len(lines) > 1:
        text = _BREAK_AT_HYPHEN.sub("-", text).replace("\N{SOFT HYPHEN}\n", "").replace("\n", " ")
    return text[bullet.end() :] if (bullet := _BULLET.match(text)) else text


def _reach(line: str, following: str) -> int:
    """How long the line would be with the next word on it."""
    return len(line) + 1 + len(following.partition(" ")[0])


def _margin(lines: list[str]) -> float:
    """The column at which lines are broken, judged by those that break in mid-sentence; 0 if they are not."""
    pairs = [
        (line, following)
        for line, following in itertools.pairwise(lines)
        if following and len(line) >= _WIDTHS.start and not _BULLET.match(following)
    ]
    broken = [pair for pair in pairs if len(pair[0]) in _WIDTHS and not ends_sentence(pair[0])]
    if not broken or 3 * len(broken) < len(pairs):
        return 0
    widths = sorted(len(line) for line, _ in broken)
    width = widths[len(widths) * 9 // 10]
    if 5 * sum(len(line) > 1.25 * width + 10 for line in lines) > len(broken):
        return 0  # they were headings, over longer lines
    is_exact = min(itertools.starmap(_reach, broken)) > widths[-1]
    return widths[-1] if is_exact else 0.85 * width  # typists and proportional fonts leave a ragged edge


def _continues(paragraph: list[str], line: str, margin: float) -> bool:
    previous = paragraph[-1]
    if _OWN_LINE.match(previous) or _OWN_LINE.match(line):
        return False
    full = _reach(previous, line) > margin > 0
    if ends_sentence(previous):
        return full and not _BULLET.match(line)
    if _BULLET.match(line):
        return full and not previous.endswith(":") and not _BULLET.match(paragraph[0])  # a dash, not a bullet
    is_heading = len(paragraph) == 1 and len(previous) < 0.7 * margin
    return full or line[0].islower() or previous.endswith(_LEADING_ON) or (margin > 0 and not is_heading)
