"""The device and precision that this process should compute in."""

import contextlib
import ctypes
import platform
from collections.abc import Callable, Mapping
from functools import partial
from typing import Literal, TypeVar

import torch
from torch import Tensor, nn

from uqg_ray.linear import FrozenLinear, Int8Linear, cpu_has_bf16

Precision = Literal["auto", "bf16", "fp32"]
# For writing questions. On a CPU without AVX2, and on a GPU, it is "auto".
Inference = Precision | Literal["int8"]
Model = TypeVar("Model", bound=nn.Module)

# A fixed text, so that the weights are rounded alike on every worker.
_EXERCISE = (
    "In March 1912, after two wet summers, the council of Tressel (now part of Aldren) hired 340 workers to "
    "rebuild its old stone bridge, which floods had weakened; Ilse Varga, a young engineer, drew the plans."
)


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def compute_dtype(precision: Inference, device: torch.device) -> torch.dtype:
    """`auto` is bf16 where the hardware has instructions for it; emulated bf16 is slower than fp32."""
    if precision in ("bf16", "fp32"):
        return torch.bfloat16 if precision == "bf16" else torch.float32
    native = (
        torch.cuda.is_bf16_supported(including_emulation=False) if device.type == "cuda" else cpu_has_bf16()
    )
    return torch.bfloat16 if native else torch.float32


def attention_kernel() -> str | None:
    """For a transformers model. At our lengths the fused CPU kernel is the slower."""
    return None if best_device().type == "cuda" else "eager"


def for_training(precision: Precision, device: torch.device) -> torch.autocast:
    """Within this, products are in the compute precision, while weights and moments stay in fp32."""
    enabled = compute_dtype(precision, device) == torch.bfloat16
    return torch.autocast(device.type, torch.bfloat16, enabled=enabled)


def for_inference(
    model: Model, precision: Inference, exercise: Callable[[str], object] | None = None
) -> Model:
    """Move a model to the best device and precision, in place. It can't be trained or saved afterwards.

    int8 needs `exercise`, which runs the model on a text, to find the channels that carry large values.
    """
    device = best_device()
    keep_freed_memory()
    model.to(device, dtype := compute_dtype(precision, device)).eval().requires_grad_(False)
    layers = {name: layer for name, layer in model.named_modules() if type(layer) is nn.Linear}
    peaks = _input_peaks(layers, exercise) if exercise and uses_int8(precision, device) else {}
    for name in list(layers):
        layer = layers.pop(name)
        frozen = Int8Linear(layer, peaks[name]) if name in peaks else FrozenLinear(layer.weight, layer.bias)
        model.set_submodule(name, frozen)
    if device.type == "cpu" and (peaks or dtype == torch.bfloat16):
        # The layers were packed anew, and the few weights left would keep their whole file mapped.
        for weight in model.parameters():
            weight.data = weight.data.clone()
    return model


def uses_int8(precision: Inference, device: torch.device) -> bool:
    return precision == "int8" and device.type == "cpu" and torch.cpu._is_avx2_supported()


def _input_peaks(layers: Mapping[str, nn.Module], exercise: Callable[[str], object]) -> dict[str, Tensor]:
    peaks = {}

    def note(name: str, _: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        if len(rows := inputs[0].flatten(0, -2)) > 1:
            peaks[name] = rows[1:].abs().amax(0).float()  # a text's first token is like no other

    with contextlib.ExitStack() as hooks:
        for name, layer in layers.items():
            hooks.enter_context(layer.register_forward_pre_hook(partial(note, name)))
        exercise(_EXERCISE)
    return peaks


def keep_freed_memory() -> None:
    """Have glibc reuse freed tensors. It would hand each back to the system, and fault its pages in again."""
    if platform.libc_ver()[0] == "glibc":
        mallopt, trim_threshold, mmap_threshold = ctypes.CDLL(None).mallopt, -1, -3
        mallopt(mmap_threshold, 256 << 20)
        mallopt(trim_threshold, 1 << 30)
