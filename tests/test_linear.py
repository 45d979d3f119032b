import pytest
import torch
from torch import nn

from uqg_ray.hardware import best_device, for_inference, uses_int8
from uqg_ray.linear import FrozenLinear, Int8Linear

needs_int8 = pytest.mark.skipif(not uses_int8("int8", best_device()), reason="needs a CPU with AVX2")


def layer_and_inputs(dtype):
    """One channel is far larger than the rest, as in a transformer."""
    torch.manual_seed(0)
    layer, x = nn.Linear(64, 96), torch.randn(3, 7, 64)
    x[..., 5] *= 200
    layer.weight.data[:, 5] /= 200
    return layer.to(dtype).requires_grad_(False), x.to(dtype)


def error(approximate, exact):
    return float((approximate - exact).float().norm() / exact.float().norm())


@needs_int8
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_int8_stays_close_though_one_channel_is_large(dtype):
    layer, x = layer_and_inputs(dtype)
    assert error(Int8Linear(layer, x.abs().amax((0, 1)).float())(x), layer(x)) < 0.025
    assert error(Int8Linear(layer, layer.weight.abs().amax(0).float())(x), layer(x)) > 0.1  # not levelled


@needs_int8
def test_in_int8_a_token_does_not_depend_on_its_neighbours():
    layer, x = layer_and_inputs(torch.float32)
    rounded = Int8Linear(layer, x.abs().amax((0, 1)))
    assert torch.equal(rounded(x)[1, 2], rounded(x[1:2, 2:3])[0, 0])
    assert torch.equal(rounded(torch.zeros(1, 64))[0], layer.bias)
    assert rounded(x[:0]).shape == (0, 7, 96)


def test_without_the_instructions_int8_is_auto(monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx2_supported", lambda: False)
    model = for_inference(nn.Sequential(nn.Linear(4, 4)), "int8", lambda text: pytest.fail("exercised"))
    assert type(model[0]) is FrozenLinear
