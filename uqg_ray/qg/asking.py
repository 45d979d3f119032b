"""From text and answers to readable questions."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from uqg_ray.qg.decoding import Decoded, Teacher
from uqg_ray.qg.layout import Request, passage
from uqg_ray.qg.surface import Speller


class Target(NamedTuple):
    """An answer to ask about."""

    key: str  # seeds the routing
    context: str
    answer: tuple[int, int]
    sentence: tuple[int, int]
    wh: str


def ask(teacher: Teacher, targets: Sequence[Target], slots: int = 0) -> Iterator[tuple[str, Decoded]]:
    vocabulary, layout = teacher.assistants[0].vocabulary, teacher.assistants[0].layout
    requests = [
        Request(
            key,
            passage(vocabulary, layout, context, answer, sentence),
            vocabulary.encode(" " + wh.capitalize()),
        )
        for key, context, answer, sentence, wh in targets
    ]

    @lru_cache(1)  # a context's answers stand together
    def speller(context: str) -> Speller:
        return Speller(context, teacher.penalties.function_words, vocabulary.usually_lower)

    for target, decoded in zip(targets, teacher.decode(requests, slots), strict=True):
        yield speller(target.context).restore(vocabulary.decode(decoded.tokens)), decoded
