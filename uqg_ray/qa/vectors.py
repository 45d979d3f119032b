"""Word vectors from a GloVe or word2vec file."""

import re
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from uqg_ray.datasets.files import open_bytes, open_text, reading, suffixes
from uqg_ray.datasets.limits import Unreadable

_HEADER = re.compile(r"\s*\d+\s+(\d+)\s*")  # word2vec's first line: how many vectors, and their width


def read_vectors(path: str, most: int) -> tuple[list[str], np.ndarray]:
    """The first `most` words, which in both kinds of file are the commonest, and a row for each."""
    with reading(path):
        entries = dict(islice(_binary(path) if suffixes(path)[0] == ".bin" else _text(path), most))
        if not entries:
            raise Unreadable("it holds no word vectors")
        return list(entries), np.stack([*entries.values()])


def _text(path: str) -> Iterator[tuple[str, np.ndarray]]:
    with open_text(path, "utf-8") as text:
        lines = (line.rstrip() for line in text.lines() if line.strip())
        header = _HEADER.fullmatch(first := next(lines, "0 0"))
        width = int(header[1]) if header else len(first.split()) - 1
        for line in lines if header else chain([first], lines):
            word, *numbers = line.replace("\t", " ").rsplit(" ", width)  # a few of GloVe's words hold spaces
            if len(numbers) != width or not width:
                raise Unreadable(f"the line for {word[:40]!r} is not a word and {width or 'some'} numbers")
            yield word, np.array(numbers, np.float32)


def _binary(path: str) -> Iterator[tuple[str, np.ndarray]]:
    with open_bytes(path) as file:
        if not (header := _HEADER.fullmatch(file.readline(64).decode("latin-1"))):
            raise Unreadable("it is not in word2vec's binary format")
        while word := b"".join(iter(lambda: file.read(1).strip(b" "), b"")).strip():
            vector = np.frombuffer(file.read(4 * int(header[1])), "<f4", int(header[1]))
            yield word.decode(errors="replace"), vector
