"""A transformer reader: how it is trained and how it answers. It is saved as a plain Hugging Face folder."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor
from transformers import AutoModelForQuestionAnswering, AutoTokenizer

from uqg_ray.errors import UserError, first_line
from uqg_ray.hardware import Inference, attention_kernel, for_inference
from uqg_ray.learning import Learner, Row
from uqg_ray.qa.windows import Window, WindowSettings, stacked, windows

_CPU_TOKENS = 1024  # in one pass
_GPU_TOKENS = 1 << 16


class Found(NamedTuple):
    text: str
    start: int
    probability: float  # among the spans of its window
    support: float  # with `check`: from 0 to 1, for the answer that the row gives


class _Span(NamedTuple):
    score: float
    start: int
    end: int
    probability: float


class Reader(Learner):
    model: Any

    def __init__(self, folder: Path, settings: WindowSettings, *, trained: bool = False) -> None:
        """With `trained`, a model that has no answer head yet is refused."""
        try:
            model, report = AutoModelForQuestionAnswering.from_pretrained(
                folder, dtype=torch.float32, attn_implementation=attention_kernel(), output_loading_info=True
            )
        except ValueError as error:
            raise UserError(f"{folder} cannot serve as a reader: {first_line(error)}") from error
        if trained and report["missing_keys"]:
            raise UserError(f"{folder} is not a trained reader: it has no question-answering head")
        super().__init__(model)
        self.tokenizer = AutoTokenizer.from_pretrained(folder, split_special_tokens=True)
        tokens = min(settings.tokens, self.tokenizer.model_max_length)
        self.settings = replace(settings, tokens=tokens, stride=min(settings.stride, tokens - 16))

    @classmethod
    def for_answering(cls, folder: Path, settings: WindowSettings, precision: Inference) -> "Reader":
        reader = cls(folder, settings, trained=True)
        return for_inference(
            reader, precision, lambda text: reader.answer([{"question": text, "context": text}])
        )

    def collate(self, rows: Sequence[Row]) -> list[Tensor]:
        batch = self._windows(rows)
        targets = [window.locate(*_first_answer(rows[window.row])) for window in batch]
        return [torch.tensor(targets), *stacked(batch, self.tokenizer.pad_token_id)]

    def forward(self, targets: Tensor, *inputs: Tensor) -> Tensor:
        return F.cross_entropy(self._logits(*inputs), targets, reduction="none").mean(-1)

    def length(self, row: Row) -> int:
        return len(row["context"]) + len(row["question"])

    def embeddings(self) -> torch.nn.Module:
        return self.model.get_input_embeddings()

    def save(self, folder: Path) -> None:
        self.model.save_pretrained(folder)
        self.tokenizer.backend_tokenizer.no_truncation()
        self.tokenizer.save_pretrained(folder)

    def answer(self, rows: Sequence[Row]) -> list[str]:
        return [found.text for found in self.read(rows)]

    @torch.inference_mode()
    def read(self, rows: Sequence[Row], *, check: bool = False) -> list[Found]:
        """For each row's question, the best span of its context over all windows."""
        device = self.model.device
        best = [_Span(-torch.inf, 0, 0, 0.0)] * len(rows)
        support = [0.0] * len(rows)
        waiting = sorted(self._windows(rows), key=lambda window: -len(window.tokens))
        while waiting:
            size = max(1, (_CPU_TOKENS if device.type == "cpu" else _GPU_TOKENS) // len(waiting[0].tokens))
            batch, waiting = waiting[:size], waiting[size:]
            inputs = (tensor.to(device) for tensor in stacked(batch, self.tokenizer.pad_token_id))
            for window, logits in zip(batch, self._logits(*inputs).cpu(), strict=True):
                at, scores = window.row, _span_scores(window, logits, self.settings.answer_tokens)
                best[at] = max(best[at], _best_span(window, scores))
                if check:
                    support[at] = max(support[at], _support(scores, *window.locate(*_first_answer(rows[at]))))
        return [
            Found(row["context"][span.start : span.end], span.start, span.probability, given)
            for row, span, given in zip(rows, best, support, strict=True)
        ]

    def _windows(self, rows: Sequence[Row]) -> list[Window]:
        questions, contexts = ([row[key] for row in rows] for key in ("question", "context"))
        return windows(self.tokenizer, questions, contexts, self.settings)

    def _logits(self, tokens: Tensor, segments: Tensor, mask: Tensor) -> Tensor:
        """[B, T, 2]: each token's score as a start and as an end. Padding can be neither."""
        inputs = {"input_ids": tokens, "attention_mask": mask}
        if "token_type_ids" in self.tokenizer.model_input_names:
            inputs["token_type_ids"] = segments
        output = self.model(**inputs)
        logits = torch.stack([output.start_logits, output.end_logits], dim=-1).float()
        return logits.masked_fill(mask[..., None] == 0, -torch.inf)


def _first_answer(row: Row) -> tuple[int, int]:
    """An empty span if the question has no answer."""
    texts, starts = row["answers"]["text"], row["answers"]["answer_start"]
    return (starts[0], starts[0] + len(texts[0])) if texts else (0, 0)


def _span_scores(window: Window, logits: Tensor, longest: int) -> Tensor:
    """[first token, further tokens], for the spans that start and end at the edges of words."""
    spans = [offset if offset and offset[0] < offset[1] else None for offset in window.offsets]
    words = [None, *(word if span else None for word, span in zip(window.words, spans, strict=True)), None]
    edges = [
        (word is not None and word != before, word is not None and word != after)
        for before, word, after in zip(words, words[1:], words[2:], strict=False)
    ]
    starts, ends = logits[: len(edges)].masked_fill(~torch.tensor(edges), -torch.inf).T
    return starts[:, None] + F.pad(ends, (0, longest - 1), value=-torch.inf).unfold(0, longest, 1)


def _best_span(window: Window, scores: Tensor) -> _Span:
    first, extra = divmod(int(scores.argmax()), scores.shape[1])
    (start, _), (_, end) = (window.offsets[at] or (0, 0) for at in (first, first + extra))
    if (score := float(scores[first, extra])) == -torch.inf:
        return _Span(score, 0, 0, 0.0)
    return _Span(score, start, end, math.exp(score - scores.flatten().logsumexp(0)))


def _support(scores: Tensor, first: int, last: int) -> float:
    """The overlap (F1, in tokens) with this span that the reader's answer is expected to have."""
    starts, extras = torch.arange(len(scores))[:, None], torch.arange(scores.shape[1])
    shared = ((starts + extras).clamp_max(last) - starts.clamp_min(first) + 1).clamp_min(0)
    overlap = 2 * shared / (extras + last - first + 2)
    return float((scores.flatten().softmax(0).nan_to_num() * overlap.flatten()).sum())
