"""Keeping what the reader will be scored on out of what it learns from."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from urllib.parse import unquote

from uqg_ray.corpus.sentences import Splitter
from uqg_ray.datasets.schemas import QUESTIONS, Row
from uqg_ray.datasets.shards import Shard, read_rows
from uqg_ray.distributed.work import Worker
from uqg_ray.identity import added
from uqg_ray.qa.cropping import cropped
from uqg_ray.storage import Location
from uqg_ray.words import words

_RUN = 8  # words
_SHARED = 0.2  # of a context's runs; an edited or differently split copy still has more


@dataclass(frozen=True, kw_only=True)
class DropOverlap(Worker):
    root: Location = field(compare=False)
    gold: list[Shard] = field(compare=False)
    gold_digests: list[str]
    by_title: bool  # on Wikipedia a title names one article, whose other paragraphs tell the same facts
    context_words: int = added(0)  # what is kept is cropped to about this many; 0 for none
    splitter: Splitter = added(Splitter())

    schema = QUESTIONS

    @cached_property
    def forbidden(self) -> tuple[set[str], set[int]]:
        titles: set[str] = set()
        runs: set[int] = set()
        for row in read_rows(self.root, self.gold, ["title", "context"]):
            titles.add(_title(row["title"]))
            runs |= _runs(row["context"])
        return titles - {""} if self.by_title else set(), runs

    def map(self, rows: list[Row], dropped: Counter[str]) -> Iterator[Row]:
        titles, runs = self.forbidden
        for row in rows:
            kept = cropped(row, self.context_words, self.splitter) if self.context_words else row
            if _title(row["title"]) in titles:
                dropped["article is in an evaluation file"] += 1
            elif any(
                len(own & runs) >= _SHARED * len(own) for own in map(_runs, (row["context"], kept["context"]))
            ):
                dropped["paragraph is in an evaluation file"] += 1
            else:
                yield kept


def _title(title: str) -> str:
    return unquote(title).replace("_", " ").casefold()  # SQuAD spells titles as in a URL


@lru_cache(4)  # a context's questions stand together
def _runs(context: str) -> frozenset[int]:
    found = words(context)
    return frozenset(hash(tuple(found[at : at + _RUN])) for at in range(max(1, len(found) - _RUN + 1)))
