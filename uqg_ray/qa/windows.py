"""Sliding windows: a question with as much of its context as the reader takes at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence


@dataclass(frozen=True, kw_only=True)
class WindowSettings:
    tokens: int = 384  # question, context and special tokens together
    stride: int = 128  # tokens that neighbouring windows share
    question_tokens: int = 64  # a longer question is shortened
    answer_tokens: int = 30

    def __post_init__(self) -> None:
        if min(self.question_tokens, self.answer_tokens) < 1 or not 0 <= self.stride <= self.tokens - 16:
            raise ValueError("the lengths must be at least 1, and stride must be from 0 to tokens - 16")


class Window(NamedTuple):
    row: int  # which of the (question, context) pairs it belongs to
    tokens: Any  # a list or an array, with an item for each offset
    beside: Any  # the rest of the model's input: a transformer's segments, or BiDAF's question
    offsets: list[tuple[int, int] | None]  # into the context; None for other tokens
    words: list[int | None]

    def locate(self, start: int, end: int) -> tuple[int, int]:
        """The first and last token of a span, or (0, 0) unless the window holds all of it."""
        placed = [(at, offset) for at, offset in enumerate(self.offsets) if offset]
        inside = [at for at, (left, right) in placed if left < end and start < right]
        if not inside or start < placed[0][1][0] or end > placed[-1][1][1]:
            return 0, 0
        return inside[0], inside[-1]


def windows(
    tokenizer: Any, questions: Sequence[str], contexts: Sequence[str], settings: WindowSettings
) -> list[Window]:
    # Each window must have room for more than the stride, or it would never move on.
    longest = min(settings.question_tokens, (settings.tokens - settings.stride) // 2)
    stripped = [question.strip() for question in questions]
    spans = tokenizer(stripped, add_special_tokens=False, return_offsets_mapping=True)["offset_mapping"]
    shortened = [q[: s[longest][0]] if len(s) > longest else q for q, s in zip(stripped, spans, strict=True)]
    encoded = tokenizer(
        shortened,
        list(contexts),
        truncation="only_second",
        max_length=settings.tokens,
        stride=settings.stride,
        return_overflowing_tokens=True,
    )
    return [
        Window(
            row,
            window.ids,
            window.type_ids,
            [
                span if part == 1 else None
                for span, part in zip(window.offsets, window.sequence_ids, strict=True)
            ],
            window.word_ids,
        )
        for row, window in zip(encoded["overflow_to_sample_mapping"], encoded.encodings, strict=True)
    ]


def stacked(batch: Sequence[Window], pad_token: int) -> list[Tensor]:
    """Tokens, segments and attention mask, padded to the longest window."""
    columns = (
        ([window.tokens for window in batch], pad_token),
        ([window.beside for window in batch], 0),
        ([[1] * len(window.tokens) for window in batch], 0),
    )
    return [pad_sequence(list(map(torch.tensor, rows)), True, fill) for rows, fill in columns]
