"""The student's loss."""

from typing import Literal

import torch
from torch import Tensor

Direction = Literal["teacher-student", "student-teacher"]

_FLOOR = 1e-6


def distillation_loss(logits: Tensor, top_ids: Tensor, top_probs: Tensor, direction: Direction) -> Tensor:
    """KL(teacher || student) for each of N steps, from [N, V], [N, K] and [N, K]. Eq. 15 prints the reverse.

    All that lies outside the teacher's top K counts as one more outcome. That makes both sides
    distributions, so the loss is zero only where they agree, in either direction.
    """
    student = _with_rest(logits.float().log_softmax(-1).gather(-1, top_ids))
    teacher = _with_rest(top_probs.clamp_min(_FLOOR).log())
    p, q = (teacher, student) if direction == "teacher-student" else (student, teacher)
    return (p.exp() * (p - q)).sum(-1)


def _with_rest(log_probs: Tensor) -> Tensor:
    rest = 1 - log_probs.exp().sum(-1, keepdim=True)
    return torch.cat([log_probs, rest.clamp_min(_FLOOR).log()], dim=-1)
