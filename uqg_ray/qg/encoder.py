"""A BERT-style encoder that takes any attention mask, a cache, and a list of the positions to read."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

CONTEXT, ANSWER, QUESTION = ROLES = range(3)  # the three segment ids of BERT-HLSQG

# Takes a layer's number and its new keys and values [2, B, heads, T, D]; returns all that it may attend to.
Cache = Callable[[int, Tensor], Tensor]


@dataclass(frozen=True, kw_only=True)
class Shape:
    vocabulary: int
    positions: int
    layers: int
    width: int
    heads: int
    inner: int
    norm_epsilon: float


class _Grid:
    """Where a flat list of tokens stands in a padded batch of `size` [B, T]."""

    def __init__(self, size: torch.Size, places: Tensor | None) -> None:
        self.size, self.places = size, places

    @cached_property
    def _sources(self) -> Tensor:
        assert self.places is not None
        numbers, count = torch.arange(self.size.numel(), device=self.places.device), len(self.places)
        return (numbers % count).index_copy_(0, self.places, numbers[:count])

    def spread(self, x: Tensor) -> Tensor:
        """The padding repeats real tokens, since gathering is much faster than scattering."""
        return (x if self.places is None else x.index_select(0, self._sources)).unflatten(0, self.size)

    def pick(self, x: Tensor) -> Tensor:
        return x.flatten(0, 1) if self.places is None else x.flatten(0, 1).index_select(0, self.places)


class Layer(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.heads = shape.heads
        self.query = nn.Linear(shape.width, shape.width)
        self.key_value = nn.Linear(shape.width, 2 * shape.width)
        self.mix = nn.Linear(shape.width, shape.width)
        self.attention_norm = nn.LayerNorm(shape.width, shape.norm_epsilon)
        self.up = nn.Linear(shape.width, shape.inner)
        self.down = nn.Linear(shape.inner, shape.width)
        self.output_norm = nn.LayerNorm(shape.width, shape.norm_epsilon)
        self.dropout = nn.Dropout(0.0)

    def forward(
        self, x: Tensor, grid: _Grid, wanted: _Grid, mask: Tensor, cache: Callable[[Tensor], Tensor] | None
    ) -> Tensor:
        """From the tokens of `grid` to those of `wanted`. Only attention sees the padding."""
        key_value = grid.spread(self.key_value(x)).unflatten(-1, (2, self.heads, -1)).permute(2, 0, 3, 1, 4)
        keys, values = cache(key_value) if cache else key_value
        if wanted is not grid:
            x = wanted.pick(grid.spread(x))
        if not len(x):
            return x
        queries = wanted.spread(self.query(x)).unflatten(-1, (self.heads, -1)).transpose(1, 2)
        attended = wanted.pick(_attend(queries, keys, values, mask).transpose(1, 2).flatten(2))
        x = self.attention_norm(x + self.dropout(self.mix(attended)))
        return self.output_norm(x + self.dropout(self.down(F.gelu(self.up(x)))))


class Encoder(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.words = nn.Embedding(shape.vocabulary, shape.width)
        self.positions = nn.Embedding(shape.positions, shape.width)
        self.roles = nn.Embedding(len(ROLES), shape.width)
        self.norm = nn.LayerNorm(shape.width, shape.norm_epsilon)
        self.dropout = nn.Dropout(0.0)
        self.layers = nn.ModuleList(Layer(shape) for _ in range(shape.layers))

    def forward(
        self,
        tokens: Tensor,  # [B, T]
        roles: Tensor,  # [B, T]
        positions: Tensor,  # [B, T]
        visible: Tensor,  # [B, T, keys], true where a token may attend
        real: Tensor | None,  # [N], the places in B x T that are not padding; None for all
        read: Tensor,  # [R], places in B x T
        cache: Cache | None = None,
    ) -> Tensor:  # [R, width]
        """The last layer works only on the tokens in `read`, since nothing looks at the others' output."""
        grid, last = _Grid(tokens.shape, real), _Grid(tokens.shape, read)
        tokens, roles, positions = (grid.pick(ids.expand_as(tokens)) for ids in (tokens, roles, positions))
        x = self.dropout(self.norm(self.words(tokens) + self.positions(positions) + self.roles(roles)))
        mask = torch.zeros_like(visible, dtype=x.dtype).masked_fill_(~visible, -torch.inf)[:, None]
        for number, layer in enumerate(self.layers):
            wanted = last if number == len(self.layers) - 1 else grid
            x = layer(x, grid, wanted, mask, partial(cache, number) if cache else None)
        return x


def _attend(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
    mask = mask.to(queries.dtype)
    if queries.is_cuda:
        with sdpa_kernel(
            [SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
        ):  # cuDNN's plans anew for each shape
            return F.scaled_dot_product_attention(queries, keys, values, mask)
    # At these lengths the fused CPU kernel is slower than two products, most of all in its backward pass.
    scores = torch.add(mask, queries @ keys.mT, alpha=queries.shape[-1] ** -0.5)
    return scores.softmax(-1, torch.float32).to(values.dtype) @ values  # bf16's is slow on short rows
