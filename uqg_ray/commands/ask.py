"""`ask`, which needs no Ray."""

import functools
import os
import re
import threading
from bisect import bisect_right
from collections import Counter
from itertools import accumulate
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from uqg_ray.commands.places import Place
from uqg_ray.corpus.documents import read_documents
from uqg_ray.corpus.documents.records import Columns
from uqg_ray.corpus.sentences import around
from uqg_ray.datasets.files import open_text, reading, suffixes
from uqg_ray.datasets.limits import check_size
from uqg_ray.errors import UserError

if TYPE_CHECKING:
    from uqg_ray.pipeline.recipe import Recipe
    from uqg_ray.qa.reader import Reader

_PLAIN = ("", ".txt", ".text", ".md", ".markdown", ".rst")
_PIECE, _OVERLAP = 3000, 100  # words that are tokenized at once, and that neighbouring pieces share


def ask(
    question: str,
    *,
    model: Place,
    context: Place | None = None,
    text: str | None = None,
    encoding: str = "utf-8",
) -> dict[str, Any]:
    """The best answer in one document: the file `context`, or the string `text`.

    Returns `answer`, its `start` and `end`, its `confidence` and its `sentence`. Where the reader abstains,
    the answer is empty and the rest are None.
    """
    if (context is None) == (text is None):
        raise UserError("give either a context file or a text")
    if not question.strip():
        raise UserError("the question is empty")
    text = _text_of(os.fspath(context), encoding) if context is not None else text or ""
    # The reader sees single spaces, however the file's lines are wrapped and ended.
    if not (words := list(re.finditer(r"\S+", text))):
        raise UserError(f"{context or 'the text'} holds no words")
    starts = list(accumulate((len(word[0]) + 1 for word in words), initial=0))
    flowing = " ".join(word[0] for word in words)

    from uqg_ray.pipeline.trained import reader_stamp
    from uqg_ray.qa.spans import best_of

    reader, recipe = _kept_open(name := os.fspath(model), reader_stamp(name), threading.get_ident())
    verdicts = []
    pieces = range(0, max(1, len(words) - _OVERLAP), _PIECE - _OVERLAP)
    for first in tqdm(pieces, unit="part", leave=False, disable=None, delay=2):
        at, stop = starts[first], starts[min(first + _PIECE, len(words))]
        [own] = reader.verdicts([{"question": " ".join(question.split()), "context": flowing[at:stop]}])
        verdicts += [each._replace(start=each.start + at, end=each.end + at) for each in own]
    found = best_of(flowing, verdicts)
    if not found.text or reader.abstains(found):
        return {"answer": ""} | dict.fromkeys(["start", "end", "confidence", "sentence"])

    def in_text(place: int) -> int:
        word = bisect_right(starts, place) - 1
        return words[word].start() + place - starts[word]

    start, end = in_text(found.start), in_text(found.start + len(found.text))
    near = max(0, start - 2000)
    nearby = text[near : end + 2000]
    first, last = around(recipe.corpus.sentences.split(nearby), start - near, end - near)
    return {
        "answer": text[start:end],
        "start": start,
        "end": end,
        "confidence": found.probability,
        "sentence": " ".join(nearby[first:last].split()),
    }


@functools.lru_cache(1)
def _kept_open(model: str, stamp: object, thread: int) -> tuple["Reader", "Recipe"]:
    """Loading takes longer than a short answer. Threads can't share a tokenizer."""
    from uqg_ray.pipeline.trained import open_reader

    return open_reader(model)


def _text_of(path: str, encoding: str) -> str:
    """A text file as it stands; any other kind as its paragraphs, with a blank line after each."""
    with reading(path):
        if suffixes(path)[0] in _PLAIN:
            with open_text(path, encoding) as file:
                return file.whole()
        paragraphs, size = [], 0
        for document in read_documents(path, path, encoding, Columns(None, None, None), Counter()):
            for paragraph in document.paragraphs:
                check_size(size := size + len(paragraph), "the document")
                paragraphs.append(paragraph)
        return "\n\n".join(paragraphs)
