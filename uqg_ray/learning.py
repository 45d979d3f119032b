"""What the training loop needs to know of a model, and how it is to be trained. No Ray, no DeepSpeed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from uqg_ray.errors import UserError
from uqg_ray.identity import added

Row = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Schedule:
    epochs: float = 1.0
    min_steps: int = 0  # a small set is repeated until it fills this many
    batch_size: int = 16  # questions a step, over all workers
    learning_rate: float = 1e-4
    warmup: float = 0.1  # the share of steps over which the rate rises; then it falls to zero
    weight_decay: float = 0.0
    clip: float = 1.0  # the gradient's largest norm; 0 for none
    dropout: float = 0.0
    train_embeddings: bool = False  # they are a third of the weights, and learn little in a short run
    frozen_layers: int = added(0)  # of the lowest, which then need no backward pass. The last always learns
    anchor: int = added(0)  # what a trained reader already knows counts for this many rows

    def __post_init__(self) -> None:
        if min(self.epochs, self.batch_size, self.learning_rate) <= 0:
            raise ValueError("epochs, batch_size and learning_rate must be above 0")
        if min(self.frozen_layers, self.anchor) < 0:
            raise ValueError("frozen_layers and anchor can't be negative")
        if not (0 <= self.warmup <= 1 and 0 <= self.dropout < 1):
            raise ValueError("warmup and dropout must lie between 0 and 1")

    def steps(self, rows: int) -> int:
        return max(round(self.epochs * -(-rows // self.batch_size)), self.min_steps, 1)

    def rate(self, step: int, steps: int) -> float:
        rising = max(1, round(self.warmup * steps))
        return self.learning_rate * min((step + 1) / rising, (steps - step) / (steps - rising + 1))


class Learner(nn.Module):
    """A model with its loss. `learner(*learner.collate(rows))` gives one loss for each thing predicted."""

    trained_before = False  # at this task, so that its weights are worth staying close to

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def collate(self, rows: Sequence[Row]) -> list[Tensor]:
        raise NotImplementedError

    def length(self, row: Row) -> int:
        """A cheap guess at the row's size, so that like rows can share a batch."""
        raise NotImplementedError

    def embeddings(self) -> nn.Module:
        raise NotImplementedError

    def finish(self, rows: Iterable[Row], held_out: Iterable[Row]) -> dict[str, Any]:
        """Runs once, after the last step and before `save`. Returns figures for the stage's manifest."""
        return {}

    def save(self, folder: Path) -> None:
        raise NotImplementedError

    def optimizer(self, schedule: Schedule) -> torch.optim.Optimizer:
        """Put the model in training mode under the schedule, and give the optimizer for it."""
        self.train()
        self.embeddings().requires_grad_(schedule.train_embeddings)
        if schedule.frozen_layers:
            self._freeze(schedule.frozen_layers)
        for module in self.modules():
            if isinstance(module, nn.Dropout):
                module.p = schedule.dropout
        weights = [weight for weight in self.parameters() if weight.requires_grad]
        return torch.optim.AdamW(
            weights, schedule.learning_rate, weight_decay=schedule.weight_decay, fused=True
        )

    @torch.no_grad()
    def draw_back(self, start: "Learner", share: float) -> None:
        """Move the weights that share of the way back to where they began (Wortsman et al. 2022).

        Fitting a few labels makes a good reader worse, while a part of the same change does no harm.
        """
        for weight, before in zip(self.parameters(), start.parameters(), strict=True):
            weight.lerp_(before.to(weight), share)

    def _freeze(self, count: int) -> None:
        """The lowest layers of a plain stack, and the embeddings below them."""
        stacks = [module for module in self.modules() if isinstance(module, nn.ModuleList)]
        if len(stacks) != 1:
            raise UserError(
                f"frozen_layers must be 0: {type(self.model).__name__} is not one stack of layers"
            )
        stacks[0][: min(count, len(stacks[0]) - 1)].requires_grad_(False)
        inputs = next(module for module in self.modules() if self.embeddings() in module.children())
        for part in inputs.children():
            if isinstance(part, nn.Embedding | nn.LayerNorm):
                part.requires_grad_(False)
