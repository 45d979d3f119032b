"""The paragraphs and answers that every side is timed on, and how a side is timed."""

import contextlib
import json
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, cycle, islice
from pathlib import Path
from typing import Any

import torch

from uqg_ray.corpus.sentences import Splitter
from uqg_ray.errors import UserError
from uqg_ray.identity import seeded
from uqg_ray.learning import Row
from uqg_ray.qg.asking import Target

Comparison = dict[str, Any]

TOKENS = 12  # that every side writes, or learns, for each question
_ANSWERS = 4  # in each paragraph
_PARAGRAPHS = 2000
_NAME_OR_NUMBER = re.compile(r"(?<= )(?:[A-Z]\w+(?: [A-Z]\w+)*|\d[\d,]*\d)")


def sample_paragraphs() -> list[str]:
    lines = (Path(__file__).parents[1] / "sample/corpus.jsonl").read_text(encoding="utf-8").splitlines()
    return [paragraph for line in lines for paragraph in json.loads(line)["text"].split("\n\n")]


def targets_in(paragraphs: Iterable[str]) -> list[Target]:
    """A pattern finds the answers, so that no annotator is needed."""
    chosen = list(islice(paragraphs, _PARAGRAPHS))
    seeded("benchmark").shuffle(chosen)
    if not (targets := list(chain.from_iterable(map(_targets, chosen)))):
        raise UserError("the corpus has no names or numbers to ask about")
    return targets


def _targets(context: str) -> Iterator[Target]:
    """Each opens with "in", which is one token in any vocabulary."""
    found = [
        Target(str(match.span()), context, match.span(), sentence, "in")
        for sentence in Splitter().split(context)
        for match in _NAME_OR_NUMBER.finditer(context, *sentence)
    ]
    yield from seeded(context).sample(found, min(_ANSWERS, len(found)))


def within_sentence(target: Target) -> Target:
    (first, last), (start, end) = target.sentence, target.answer
    return target._replace(
        context=target.context[first:last], answer=(start - first, end - first), sentence=(0, last - first)
    )


def as_row(target: Target) -> Row:
    """A training row. Its question is too long, so that the layout cuts it to the common length."""
    start, end = target.answer
    return {
        "context": target.context,
        "question": " ".join(["What", *islice(cycle(target.context.split()), TOKENS)]),
        "answers": {"text": [target.context[start:end]], "answer_start": [start]},
        "sentence_start": target.sentence[0],
        "sentence_end": target.sentence[1],
    }


@contextlib.contextmanager
def single_threaded() -> Iterator[int]:
    """Gives the number of threads that torch had, and gives them back to it afterwards."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield threads
    finally:
        torch.set_num_threads(threads)


def rate(work: Callable[[list[Any]], object], items: Sequence[Any], count: int, warm_up: int) -> float:
    """Items a second over the first `count`, after `warm_up` others."""
    work(list(islice(cycle(reversed(items)), warm_up)))
    timed = list(islice(cycle(items), count))
    started = _now()
    work(timed)
    return count / (_now() - started)


def compared(what: str, ours: float, against: str, theirs: float, target: float | None) -> Comparison:
    return {
        "what": what,
        "ours": ours,
        "against": against,
        "theirs": theirs,
        "ratio": ours / theirs,
        "target": target,
    }


def _now() -> float:
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter()
