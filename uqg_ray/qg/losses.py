"""The generators' losses."""

from collections.abc import Iterator
from typing import Any, Literal

import torch
from torch import Tensor

Direction = Literal["teacher-student", "student-teacher"]

_FLOOR = 1e-6
_CPU_LOGITS, _GPU_LOGITS = 1 << 18, 1 << 27  # in fp32 at a time


def log_probs_of(logits: Tensor, ids: Tensor) -> Tensor:
    """`logits.float().log_softmax(-1).gather(-1, ids)`, from [N, V] and [N, K] to [N, K].

    Done plainly, that and its gradient would make five fp32 copies of a training step's largest tensor.
    """
    return _LogProbs.apply(logits, ids)


class _LogProbs(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, logits: Tensor, ids: Tensor) -> Tensor:
        context.save_for_backward(logits, ids)
        return torch.cat([own.float().log_softmax(-1).gather(-1, at) for own, at in _in_parts(logits, ids)])

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        """Each id gets its own gradient, and every token loses their sum times its probability."""
        logits, ids = context.saved_tensors
        whole = torch.empty_like(logits)
        for own, at, gradient, part in _in_parts(logits, ids, *gradients, whole):
            spread = own.float().softmax(-1).mul_(-gradient.sum(-1, keepdim=True))
            part.copy_(spread.scatter_add_(-1, at, gradient))
        return whole, None


def _in_parts(logits: Tensor, *beside: Tensor) -> Iterator[tuple[Tensor, ...]]:
    rows = max(1, (_CPU_LOGITS if logits.is_cpu else _GPU_LOGITS) // logits.shape[1])
    return zip(*(tensor.split(rows) for tensor in (logits, *beside)), strict=True)


def distillation_loss(logits: Tensor, top_ids: Tensor, top_probs: Tensor, direction: Direction) -> Tensor:
    """KL(teacher || student) for each of N steps, from [N, V], [N, K] and [N, K]. Eq. 15 prints the reverse.

    All that lies outside the teacher's top K counts as one more outcome. That makes both sides
    distributions, so the loss is zero only where they agree, in either direction.
    """
    student = _with_rest(log_probs_of(logits, top_ids))
    teacher = _with_rest(top_probs.clamp_min(_FLOOR).log())
    p, q = (teacher, student) if direction == "teacher-student" else (student, teacher)
    return (p.exp() * (p - q)).sum(-1)


def _with_rest(log_probs: Tensor) -> Tensor:
    rest = 1 - log_probs.exp().sum(-1, keepdim=True)
    return torch.cat([log_probs, rest.clamp_min(_FLOOR).log()], dim=-1)
