"""Which assistant speaks the next token (Sections 3.4 and 4.4)."""

from typing import Literal

import torch
from torch import Tensor

Routing = Literal["discriminator", "random", "frequency"]


def by_discriminator(type_logits: Tensor) -> Tensor:
    """The assistant that the question sounds least like: Eq. 4 and the prose, against Eq. 11."""
    return type_logits.argmin(-1)


def at_random(draws: Tensor, assistants: int) -> Tensor:
    return (draws * assistants).long().clamp_max(assistants - 1)


def by_frequency(draws: Tensor, turns: Tensor) -> Tensor:
    """An assistant's chance is in proportion to the turns [B, assistants] that the others have had."""
    total = turns.sum(-1, keepdim=True)
    bounds = torch.where(total > 0, total - turns, 1).cumsum(-1)
    return (draws[:, None] * bounds[:, -1:] >= bounds).sum(-1).clamp_max(turns.shape[1] - 1)
