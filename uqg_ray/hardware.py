"""The device and precision that this process should compute in."""

import ctypes
import platform
from typing import Literal, TypeVar

import torch
from torch import Tensor, nn

Precision = Literal["auto", "bf16", "fp32"]
Model = TypeVar("Model", bound=nn.Module)


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def compute_dtype(precision: Precision, device: torch.device) -> torch.dtype:
    """`auto` is bf16 where the hardware has instructions for it; emulated bf16 is slower than fp32."""
    if precision != "auto":
        return torch.bfloat16 if precision == "bf16" else torch.float32
    native = (
        torch.cuda.is_bf16_supported(including_emulation=False) if device.type == "cuda" else _cpu_has_bf16()
    )
    return torch.bfloat16 if native else torch.float32


def for_training(precision: Precision, device: torch.device) -> torch.autocast:
    """Within this, products are in the compute precision, while weights and moments stay in fp32."""
    enabled = compute_dtype(precision, device) == torch.bfloat16
    return torch.autocast(device.type, torch.bfloat16, enabled=enabled)


def for_inference(model: Model, precision: Precision) -> Model:
    """Move a model to the best device and precision, in place. It can't be trained or saved afterwards."""
    device = best_device()
    dtype = compute_dtype(precision, device)
    keep_freed_memory()
    model.to(device, dtype).eval().requires_grad_(False)
    for parent in list(model.modules()):
        for name, child in parent.named_children():
            if type(child) is nn.Linear:
                setattr(parent, name, FrozenLinear(child.weight, child.bias))
    return model


def keep_freed_memory() -> None:
    """Have glibc reuse freed tensors. It would hand each back to the system, and fault its pages in again."""
    if platform.libc_ver()[0] == "glibc":
        mallopt, trim_threshold, mmap_threshold = ctypes.CDLL(None).mallopt, -1, -3
        mallopt(mmap_threshold, 256 << 20)
        mallopt(trim_threshold, 1 << 30)


def _cpu_has_bf16() -> bool:
    return torch.cpu._is_avx512_bf16_supported()


class FrozenLinear(nn.Module):
    """On a CPU, bf16 weights are put in oneDNN's layout once. `nn.Linear` converts them on every call."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        packs = weight.is_cpu and weight.dtype == torch.bfloat16 and _cpu_has_bf16()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(weight, 128) if packs else weight
        self.bias = bias

    def forward(self, x: Tensor) -> Tensor:
        if self.weight.is_mkldnn:
            return torch.ops.mkldnn._linear_pointwise(x, self.weight, self.bias, "none", [], "")
        return nn.functional.linear(x, self.weight, self.bias)
