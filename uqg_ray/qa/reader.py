"""What all readers share: their loss, how they answer, and when they abstain."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, islice
from pathlib import Path
from typing import Any, Self

import torch
import torch.nn.functional as F
from torch import Tensor

from uqg_ray.corpus.annotators import AnnotatorSettings
from uqg_ray.hardware import Inference, for_inference
from uqg_ray.learning import Learner, Row
from uqg_ray.qa.metrics import f1_of
from uqg_ray.qa.spans import Found, Verdict, best_of, judge
from uqg_ray.qa.windows import Window, WindowSettings

_CPU_TOKENS = 1024  # in one pass
_GPU_TOKENS = 1 << 16
_CALIBRATION_ROWS = 2000
_LEAST_OF_A_KIND = 10  # or a stray unanswerable label could make the reader abstain from everything


class Reader(Learner):
    """A subclass makes windows, whose first token stands for no answer, and scores their tokens."""

    settings: WindowSettings
    threshold: float | None  # it abstains at more doubt than this; None if it has learnt only to answer

    @classmethod
    def versions(cls, sizes: Any, tagger: AnnotatorSettings) -> dict[str, str]:
        """Checks the files and models that `new` needs, and says which they are."""
        return {}

    @classmethod
    def new(cls, sizes: Any, tagger: AnnotatorSettings, settings: WindowSettings) -> Self:
        """An untrained reader, for an architecture that has no pretrained model to load."""
        raise NotImplementedError

    @classmethod
    def load(cls, folder: Path, settings: WindowSettings, *, trained: bool = False) -> Self:
        """With `trained`, a model that has no answer head yet is refused."""
        raise NotImplementedError

    def windows(self, rows: Sequence[Row]) -> list[Window]:
        raise NotImplementedError

    def inputs(self, batch: Sequence[Window]) -> list[Tensor]:
        raise NotImplementedError

    def logits(self, *inputs: Tensor) -> Tensor:
        """[B, T, 2]: each token's score as a start and as an end. Padding can be neither."""
        raise NotImplementedError

    def for_answering(self, precision: Inference) -> Self:
        return for_inference(self, precision, lambda text: self.answer([{"question": text, "context": text}]))

    def collate(self, rows: Sequence[Row]) -> list[Tensor]:
        batch = self.windows(rows)
        targets = [window.locate(*_first_answer(rows[window.row])) for window in batch]
        return [torch.tensor(targets), *self.inputs(batch)]

    def forward(self, targets: Tensor, *inputs: Tensor) -> Tensor:
        return F.cross_entropy(self.logits(*inputs), targets, reduction="none").mean(-1)

    def length(self, row: Row) -> int:
        return len(row["context"]) + len(row["question"])

    def finish(self, rows: Iterable[Row], held_out: Iterable[Row]) -> dict[str, Any]:
        """A reader that has met unanswerable questions takes its threshold from held-out training rows."""
        if all(row["answers"]["text"] for row in rows):
            self.threshold = None
            return {}
        sample = list(islice(held_out, _CALIBRATION_ROWS))
        golds = [row["answers"]["text"] for row in sample]
        enough = _LEAST_OF_A_KIND <= sum(map(bool, golds)) <= len(golds) - _LEAST_OF_A_KIND
        self.threshold = best_threshold(self.read(sample), golds) if enough else 0.0
        return {"no_answer_threshold": self.threshold, "held_out_rows": len(sample)}

    def abstains(self, found: Found) -> bool:
        return self.threshold is not None and found.doubt > self.threshold

    def answer(self, rows: Sequence[Row]) -> list[str]:
        """Empty where it abstains."""
        return ["" if self.abstains(found) else found.text for found in self.read(rows)]

    def read(self, rows: Sequence[Row], *, check: bool = False) -> list[Found]:
        """For each row's question, the best span of its context. With `check`, its own answer's support."""
        return [
            best_of(row["context"], own) for row, own in zip(rows, self.verdicts(rows, check), strict=True)
        ]

    @torch.inference_mode()
    def verdicts(self, rows: Sequence[Row], check: bool = False) -> list[list[Verdict]]:
        device = next(self.parameters()).device
        verdicts: list[list[Verdict]] = [[] for _ in rows]
        waiting = sorted(self.windows(rows) if rows else [], key=lambda window: -len(window.tokens))
        while waiting:
            size = max(1, (_CPU_TOKENS if device.type == "cpu" else _GPU_TOKENS) // len(waiting[0].tokens))
            batch, waiting = waiting[:size], waiting[size:]
            logits = self.logits(*(tensor.to(device) for tensor in self.inputs(batch))).cpu()
            for window, own in zip(batch, logits, strict=True):
                given = _first_answer(rows[window.row]) if check else None
                verdicts[window.row].append(judge(window, own, self.settings.answer_tokens, given))
        return verdicts


def best_threshold(found: Sequence[Found], golds: Sequence[Sequence[str]]) -> float:
    """The doubt with the best F1, were both kinds of question equally common; 0 if one is lacking."""
    answerable = sum(map(bool, golds))
    if not 0 < answerable < len(golds):
        return 0.0
    gains = sorted(  # from answering, over abstaining
        (each.doubt, f1_of(each.text, gold) / answerable if gold else -1 / (len(golds) - answerable))
        for each, gold in zip(found, golds, strict=True)
        if each.text
    )
    totals = list(accumulate(gain for _, gain in gains))
    last = totals.index(max(totals))
    return (gains[last][0] + gains[min(last + 1, len(gains) - 1)][0]) / 2


def _first_answer(row: Row) -> tuple[int, int]:
    """An empty span if the question has no answer."""
    texts, starts = row["answers"]["text"], row["answers"]["answer_start"]
    return (starts[0], starts[0] + len(texts[0])) if texts else (0, 0)
