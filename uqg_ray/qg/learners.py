"""What assistants, student and discriminator learn from rows of questions. See `uqg_ray.learning`."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from uqg_ray.identity import seeded
from uqg_ray.learning import Learner, Row
from uqg_ray.qg.layout import Inputs, Passage, Steps, pack, passage, question_tokens
from uqg_ray.qg.losses import Direction, distillation_loss, log_probs_of
from uqg_ray.qg.models import Discriminator, Generator, QuestionModel

OWN_TOKENS = 2000
_ROWS_TO_COUNT = 20_000


def row_passage(model: QuestionModel, row: Row) -> Passage:
    start, text = row["answers"]["answer_start"][0], row["answers"]["text"][0]
    sentence = row["sentence_start"], row["sentence_end"]
    return passage(model.vocabulary, model.layout, row["context"], (start, start + len(text)), sentence)


class QuestionLearner(Learner):
    model: QuestionModel

    def embeddings(self) -> torch.nn.Module:
        return self.model.encoder.words

    def length(self, row: Row) -> int:
        sentence = self.model.layout.window == "sentence"
        window = row["sentence_end"] - row["sentence_start"] if sentence else len(row["context"])
        return window + 2 * len(row["question"])

    def save(self, folder: Path) -> None:
        self.model.save(folder)

    def steps(self, row: Row) -> Steps:
        raise NotImplementedError

    def packed(self, batch: Sequence[Steps]) -> list[Tensor]:
        return list(pack(batch, self.model.layout, self.model.probe))

    def logits(self, *inputs: Tensor) -> Tensor:
        return self.model(Inputs(*inputs))


class AssistantLearner(QuestionLearner):
    """Cross-entropy on seed questions, for every token after the first."""

    model: Generator

    def steps(self, row: Row) -> Steps:
        question = question_tokens(self.model.vocabulary, self.model.layout, row["question"])
        return Steps(
            self.model.prompt(row_passage(self.model, row)), question, range(1, max(2, len(question)))
        )

    def collate(self, rows: Sequence[Row]) -> list[Tensor]:
        batch = [self.steps(row) for row in rows]
        targets = [
            steps.question[min(at, len(steps.question) - 1)] for steps in batch for at in steps.lengths
        ]
        return [torch.tensor(targets), *self.packed(batch)]

    def forward(self, targets: Tensor, *packed: Tensor) -> Tensor:
        return -log_probs_of(self.logits(*packed), targets[:, None])[:, 0]

    def finish(self, rows: Iterable[Row], held_out: Iterable[Row]) -> dict[str, Any]:
        """Note the tokens that questions use without copying them, for the shortlist."""
        counts = Counter(self.model.own_tokens)
        for steps in map(self.steps, islice(rows, _ROWS_TO_COUNT)):
            counts.update(set(steps.question) - set(steps.prompt.tokens))
        own = set(self.model.own_tokens)
        self.model.own_tokens = sorted(t for t, n in counts.most_common(OWN_TOKENS) if n > 1 or t in own)
        return {}


class MixedLearner(AssistantLearner):
    """Eq. 1: a batch's loss is a weighted sum of each strategy's mean loss."""

    def __init__(self, model: Generator, weights: dict[str, float]) -> None:
        super().__init__(model)
        self.weights = weights

    def collate(self, rows: Sequence[Row]) -> list[Tensor]:
        strategies = [row["strategy"] for row in rows for _ in self.steps(row).lengths]
        tokens = Counter(strategies)
        weights = torch.tensor([self.weights[strategy] / tokens[strategy] for strategy in strategies])
        return [weights / weights.mean(), *super().collate(rows)]

    def forward(self, weights: Tensor, *rest: Tensor) -> Tensor:
        return weights * super().forward(*rest)


class StudentLearner(AssistantLearner):
    """Distillation from the teacher's stored soft targets."""

    def __init__(self, model: Generator, direction: Direction) -> None:
        super().__init__(model)
        self.direction = direction

    def steps(self, row: Row) -> Steps:
        tokens = row["tokens"]
        spoken = range(len(tokens) - len(row["top_ids"]), len(tokens))
        return Steps(self.model.prompt(row_passage(self.model, row)), tokens, spoken)

    def collate(self, rows: Sequence[Row]) -> list[Tensor]:
        targets = (
            torch.tensor([top for row in rows for top in row[key]]) for key in ("top_ids", "top_probs")
        )
        return [*targets, *self.packed([self.steps(row) for row in rows])]

    def forward(self, top_ids: Tensor, *rest: Tensor) -> Tensor:
        top_probs, *packed = rest
        return distillation_loss(self.logits(*packed), top_ids, top_probs, self.direction)


class DiscriminatorLearner(QuestionLearner):
    """Tells apart the assistants' own questions, by their prefixes."""

    model: Discriminator

    def steps(self, row: Row) -> Steps:
        tokens = row["tokens"]
        return Steps(self.model.prompt(row_passage(self.model, row)), tokens, range(1, len(tokens)))

    def collate(self, rows: Sequence[Row]) -> list[Tensor]:
        batch = [self.steps(row) for row in rows]
        if self.model.layout.attention == "full":  # each prefix costs a pass, so take one, as the paper does
            batch = [
                steps._replace(lengths=[seeded(row["id"], row["strategy"]).choice(steps.lengths)])
                for row, steps in zip(rows, batch, strict=True)
            ]
        return [self._types(rows, batch), *self.packed(batch)]

    def forward(self, types: Tensor, *packed: Tensor) -> Tensor:
        return F.cross_entropy(self.logits(*packed).float(), types, reduction="none")

    def finish(self, rows: Iterable[Row], held_out: Iterable[Row]) -> dict[str, Any]:
        """Held-out accuracy by prefix length."""
        seen: Counter[int] = Counter()
        right: Counter[int] = Counter()
        held_out, device = islice(held_out, _ROWS_TO_COUNT), self.model.classifier.weight.device
        while chunk := list(islice(held_out, 8)):
            batch = [self.steps(row) for row in chunk]
            guesses = self.logits(*(tensor.to(device) for tensor in self.packed(batch))).argmax(-1).cpu()
            lengths = torch.tensor([length for steps in batch for length in steps.lengths])
            seen.update(lengths.tolist())
            right.update(lengths[guesses == self._types(chunk, batch)].tolist())
        return {
            "held_out_accuracy": round(right.total() / seen.total(), 4) if seen else None,
            "accuracy_by_prefix_length": {
                str(length): {"accuracy": round(right[length] / n, 4), "prefixes": n}
                for length, n in sorted(seen.items())
            },
        }

    def _types(self, rows: Sequence[Row], batch: Sequence[Steps]) -> Tensor:
        types = torch.tensor([self.model.types.index(row["strategy"]) for row in rows])
        return types.repeat_interleave(torch.tensor([len(steps.lengths) for steps in batch]))
