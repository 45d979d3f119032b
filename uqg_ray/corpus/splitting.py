"""Long paragraphs become several contexts, and no word is lost."""

import math
from collections.abc import Iterator

from uqg_ray.corpus.sentences import Splitter


def split_paragraph(paragraph: str, max_words: int, splitter: Splitter) -> Iterator[str]:
    """Pieces of about equal size that end where sentences do. `paragraph` is single-spaced."""
    remaining = paragraph.count(" ") + 1
    piece: list[str] = []
    for words in _units(paragraph, max_words, splitter):
        target = remaining / math.ceil(remaining / max_words)
        if piece and (len(piece) >= target or len(piece) + len(words) > max_words):
            yield " ".join(piece)
            remaining -= len(piece)
            piece = []
        piece += words
    yield " ".join(piece)


def _units(paragraph: str, max_words: int, splitter: Splitter) -> Iterator[list[str]]:
    """The words of each sentence; a sentence that is itself too long comes in equal parts."""
    cuts = [start for start, _ in splitter.split(paragraph) if start and paragraph[start - 1] == " "]
    for start, end in zip([0, *cuts], [*cuts, len(paragraph)], strict=True):
        words = paragraph[start:end].split()
        parts = math.ceil(len(words) / max_words)
        for part in range(parts):
            yield words[part * len(words) // parts : (part + 1) * len(words) // parts]
