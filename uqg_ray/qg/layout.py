"""The one input layout, for training and decoding, for generators and the discriminator.

    [CLS] context [HL] answer [HL] context [SEP] question so far [MASK]

The discriminator's has no highlight and no [MASK]: it is read at the question's last token.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import torch
from torch import Tensor

from uqg_ray.qg.encoder import ANSWER, CONTEXT, QUESTION
from uqg_ray.qg.vocabulary import Vocabulary


@dataclass(frozen=True, kw_only=True)
class Layout:
    # With "prefix", the context can't see the question and the question can't see ahead, so both are cached.
    attention: Literal["prefix", "full"] = "prefix"
    window: Literal["sentence", "paragraph"] = "sentence"
    context_tokens: int = 96  # a longer window is trimmed to this many, around the answer
    question_tokens: int = 28

    def __post_init__(self) -> None:
        if self.context_tokens < 8 or self.question_tokens < 4:
            raise ValueError("context_tokens must be at least 8, and question_tokens at least 4")

    @property
    def positions(self) -> int:
        return self.context_tokens + self.question_tokens + 5  # [CLS], two [HL], [SEP], [MASK]


class Passage(NamedTuple):
    """The tokens of the window around an answer."""

    before: list[int]
    answer: list[int]
    after: list[int]


class Request(NamedTuple):
    """A question to be written."""

    key: str  # seeds the routing, so that a question doesn't depend on its neighbours in the batch
    passage: Passage
    opening: list[int]  # the wh-phrase


class Prompt(NamedTuple):
    """What a model reads before the question."""

    tokens: tuple[int, ...]
    roles: tuple[int, ...]


class Inputs(NamedTuple):
    """The encoder's arguments."""

    tokens: Tensor
    roles: Tensor
    positions: Tensor
    visible: Tensor
    real: Tensor
    read: Tensor


class Steps(NamedTuple):
    """A question, and the lengths of the prefixes that the model is to be read after."""

    prompt: Prompt
    question: Sequence[int]
    lengths: Sequence[int]


def passage(
    vocabulary: Vocabulary, layout: Layout, context: str, answer: tuple[int, int], sentence: tuple[int, int]
) -> Passage:
    start, end = answer
    left, right = sentence if layout.window == "sentence" else (0, len(context))
    # A leading space gives a word the same token wherever it stands, so that it can be copied.
    lead = context[left:start].strip()
    before = vocabulary.encode(" " + lead) if lead else []
    inside = vocabulary.encode(" " + context[start:end])[: layout.context_tokens]
    after = vocabulary.encode(context[end:right])
    room = layout.context_tokens - len(inside)
    kept_before = min(len(before), max(room // 2, room - len(after)))
    return Passage(before[len(before) - kept_before :], inside, after[: room - kept_before])


def prompt(vocabulary: Vocabulary, passage: Passage, *, highlight: bool) -> Prompt:
    before, after = [vocabulary.special.cls, *passage.before], [*passage.after, vocabulary.special.sep]
    answer = [vocabulary.highlight, *passage.answer, vocabulary.highlight] if highlight else passage.answer
    roles = (
        [CONTEXT] * len(before) + [ANSWER if highlight else CONTEXT] * len(answer) + [CONTEXT] * len(after)
    )
    return Prompt((*before, *answer, *after), tuple(roles))


def question_tokens(vocabulary: Vocabulary, layout: Layout, question: str) -> list[int]:
    """The question mark is a token of its own, whatever stands before it. A cut question doesn't get one."""
    tokens = [*vocabulary.encode(" " + question.rstrip("? ").lstrip()), vocabulary.question_mark]
    return tokens[: layout.question_tokens]


def pack(batch: Sequence[Steps], layout: Layout, probe: int | None) -> Inputs:
    """Inputs that read the model after each wanted prefix, in order.

    `probe` is the [MASK] token, or None to read at the prefix's last token. Prefix attention puts all
    the steps of a question in one sequence; full attention needs a sequence for each.
    """
    if layout.attention == "full":
        batch = [steps._replace(lengths=[length]) for steps in batch for length in steps.lengths]
    columns, reads = zip(*(_sequence(steps, probe) for steps in batch), strict=True)
    tokens, roles, positions, order, seen = (padded(column) for column in zip(*columns, strict=True))
    width = tokens.shape[1]
    visible = seen.bool()[:, None, :].repeat(1, width, 1)
    if layout.attention == "prefix":
        visible &= order[:, None, :] <= order[:, :, None]
    else:
        visible |= (roles == QUESTION)[:, None, :]  # the lone [MASK] is seen like any token
    visible |= torch.eye(width, dtype=torch.bool)
    real = places([range(len(sequence[0])) for sequence in columns], width)
    return Inputs(tokens, roles, positions, visible, real, places(reads, width))


def _sequence(steps: Steps, probe: int | None) -> tuple[tuple[list[int], ...], list[int]]:
    """Columns of token, role, position, place in time and whether others see it; and where to read."""
    start, said = len(steps.prompt.tokens), max(steps.lengths)
    probes = [] if probe is None else list(steps.lengths)
    columns = (
        [*steps.prompt.tokens, *steps.question[:said], *[probe or 0] * len(probes)],
        [*steps.prompt.roles, *[QUESTION] * (said + len(probes))],
        [*range(start + said), *(start + length for length in probes)],  # [MASK] stands where its token will
        [*[0] * start, *range(1, said + 1), *probes],
        [1] * (start + said) + [0] * len(probes),
    )
    if probe is None:
        return columns, [start + length - 1 for length in steps.lengths]
    return columns, list(range(start + said, start + said + len(probes)))


def places(rows: Sequence[Iterable[int]], width: int) -> Tensor:
    """Each row's columns, as places in a flattened batch."""
    return torch.tensor(
        [row * width + at for row, columns in enumerate(rows) for at in columns], dtype=torch.long
    )


def padded(rows: Sequence[Sequence[int]], width: int | None = None, fill: int = 0) -> Tensor:
    width = max(map(len, rows)) if width is None else width
    return torch.tensor([[*row, *[fill] * (width - len(row))] for row in rows], dtype=torch.long)
