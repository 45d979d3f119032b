"""Linear layers for inference. `nn.Linear` converts its weights to oneDNN's layout on every call."""

import torch
from torch import Tensor, nn

_TYPICAL_ROWS = 128
_ROW_STEP = 8


def cpu_has_bf16() -> bool:
    return torch.cpu._is_avx512_bf16_supported()


class FrozenLinear(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        packs = weight.is_cpu and weight.dtype == torch.bfloat16 and cpu_has_bf16()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(weight, _TYPICAL_ROWS) if packs else weight
        self.bias = bias

    def forward(self, x: Tensor) -> Tensor:
        if self.weight.is_mkldnn and x.numel():
            return torch.ops.mkldnn._linear_pointwise(x, self.weight, self.bias, "none", [], "")
        return nn.functional.linear(x, self.weight, self.bias) if x.numel() else _no_rows(x, len(self.weight))


class Int8Linear(nn.Module):
    """Weights have a scale for each output, and inputs one for each token, so no token affects another.

    A few channels of a transformer's hidden state are far larger than the rest, which would round to
    nothing beside them. So half of each channel's size, by its `peaks`, moves into the weights (SmoothQuant).
    The wide middle of a feed-forward block has no such steady channels.
    """

    def __init__(self, layer: nn.Linear, peaks: Tensor) -> None:
        super().__init__()
        weight, self.bias, self.levels = layer.weight.float(), layer.bias, None
        if layer.in_features < 2 * layer.out_features:
            levels = (weight.abs().amax(0).clamp_min(1e-5) / peaks.clamp_min(1e-3)).sqrt()
            self.levels = (levels / levels.median()).to(layer.weight.dtype)
            weight = weight / self.levels
        # Without VNNI, pairs of products are summed in 16 bits, which larger weights would overflow.
        whole, scales = _rounded(weight, 126 if torch.cpu._is_vnni_supported() else 63)
        self.weight = torch.ops.onednn.qlinear_prepack(
            whole.to(torch.int8), [_TYPICAL_ROWS, layer.in_features]
        )
        self.scales, self.zeros = scales[:, 0], torch.zeros(layer.out_features, dtype=torch.long)

    def forward(self, x: Tensor) -> Tensor:
        if not x.numel():
            return _no_rows(x, len(self.scales))
        whole, scales = _rounded((x if self.levels is None else x * self.levels).flatten(0, -2))
        # oneDNN compiles a kernel for each number of rows, so it gets only a few. Spare rows are ignored.
        padded = torch.empty(-(-len(whole) // _ROW_STEP) * _ROW_STEP, x.shape[-1], dtype=torch.int8)
        padded[: len(whole)] = whole
        # Its fast kernel takes unsigned inputs only; flipping the top bit adds 128.
        unsigned = padded.view(torch.uint8).bitwise_xor_(128)
        y = torch.ops.onednn.qlinear_pointwise(
            unsigned, 1.0, 128, self.weight, self.scales, self.zeros, None, 1.0, 0, x.dtype, "none", [], ""
        )[: len(whole)]
        y = y.mul_(scales) if self.bias is None else torch.addcmul(self.bias, y, scales, out=y)
        return y.unflatten(0, x.shape[:-1])


def _rounded(rows: Tensor, largest: int = 126) -> tuple[Tensor, Tensor]:
    """Whole numbers, and a scale for each row. 126 leaves room for the rounding of a bf16 scale."""
    sizes = rows.abs()
    # Positive floats sort as their bits do, and integers compare faster.
    bits = torch.int16 if rows.element_size() == 2 else torch.int32
    scales = sizes.view(bits).amax(-1, keepdim=True).view(rows.dtype).clamp_min_(1e-12) / largest
    return torch.div(rows, scales, out=sizes).round_(), scales


def _no_rows(x: Tensor, width: int) -> Tensor:
    return x.new_empty(*x.shape[:-1], width)
