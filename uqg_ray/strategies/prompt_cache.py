"""Keys and values for a batch of prompts that open alike, as they do with worked examples."""

import copy
from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import Any, Protocol

import torch
from torch import Tensor
from transformers import AttentionInterface, DynamicCache

_PREFILL_TOKENS = {"cpu": 512, "cuda": 1 << 14}  # in one pass
# Their attention is a plain softmax over all earlier tokens, so ours can stand in for it.
_PLAIN = {"gpt2", "gpt_neox", "llama", "mistral", "olmo", "olmo2", "phi", "qwen2", "qwen3", "smollm3"}


class PromptCache(Protocol):
    batches: bool  # whether it gains from more than one prompt at a time

    def start(self, prompts: Sequence[list[int]], steps: int) -> None:
        """Read a new batch: what each prompt has after the opening. `steps` more tokens may follow."""

    def step(self, rows: list[int], tokens: list[int]) -> Tensor:
        """Add a token to each of these prompts, and give the logits [rows, V] for the next."""


def common_start(sequences: Iterable[list[int]]) -> list[int]:
    columns = zip(*sequences, strict=False)
    return [alike[0] for alike in takewhile(lambda tokens: len(set(tokens)) == 1, columns)]


def cache_for(model: Any, opening: list[int]) -> PromptCache:
    config = model.config
    plain = config.model_type in _PLAIN and not getattr(config, "sliding_window", None)
    return (SharedOpening if plain else OneByOne)(model, opening)


class SharedOpening:
    """The opening is computed and stored once. Each token attends to it and to its own prompt's rest."""

    batches = True

    def __init__(self, model: Any, opening: list[int]) -> None:
        model.set_attn_implementation("shared_opening")
        self.model, self.offset = model, 0
        self.shared: dict[int, Tensor] = {}  # by layer: [2, groups, T, D]
        self.start([opening], 0)
        self.shared, self.offset = {layer: own[:, :, 0] for layer, own in self.own.items()}, len(opening)

    def start(self, prompts: Sequence[list[int]], steps: int) -> None:
        """A prompt that is mostly the same as another, as when they hold one sentence, copies what it can."""
        self.own: dict[int, Tensor] = {}  # by layer: [2, groups, prompts, T, D]
        self.room = max(map(len, prompts)) + steps
        self.lengths = torch.tensor([len(prompt) for prompt in prompts], device=self.model.device)
        known, lenders, lender = {}, {}, -1
        for row in sorted(range(len(prompts)), key=prompts.__getitem__):
            alike = len(common_start([prompts[row], prompts[lender]])) if lender >= 0 else 0
            if 2 * alike > len(prompts[row]):
                known[row], lenders[row] = alike, lender
            else:
                lender = row
        self._read(prompts, {row: 0 for row in range(len(prompts)) if row not in known})
        for own in self.own.values():
            own[:, :, list(lenders)] = own[:, :, list(lenders.values())]
        self._read(prompts, known)

    def _read(self, prompts: Sequence[list[int]], known: dict[int, int]) -> None:
        """These prompts, from the places given. Padding is overwritten before anything attends to it."""
        rests = {row: prompts[row][first:] for row, first in known.items() if first < len(prompts[row])}
        waiting, new = sorted(rests, key=lambda row: -len(rests[row])), self.lengths.new_tensor
        while waiting:
            width = len(rests[waiting[0]])
            size = max(1, _PREFILL_TOKENS[self.lengths.device.type] // width)
            rows, waiting = waiting[:size], waiting[size:]
            tokens = new([rests[row] + [0] * (width - len(rests[row])) for row in rows])
            places = new([range(known[row], known[row] + width) for row in rows]).clamp_max(self.room - 1)
            self._run(self.model.base_model, tokens, new(rows), places)

    def step(self, rows: list[int], tokens: list[int]) -> Tensor:
        live, last = (self.lengths.new_tensor(values) for values in (rows, tokens))
        output = self._run(self.model, last[:, None], live, self.lengths[live, None])
        self.lengths[live] += 1
        return output.logits[:, 0]

    def _run(self, model: Any, tokens: Tensor, rows: Tensor, places: Tensor) -> Any:
        self.rows, self.places = rows, places
        self.unseen = torch.arange(int(places.max()) + 1, device=rows.device) > places[:, None, :, None]
        return model(tokens, position_ids=places + self.offset, use_cache=False, prompt_cache=self)

    def attend(self, layer: int, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        """From [B, heads, T, D] and twice [B, groups, T, D], to [B, T, heads, D]."""
        batch, groups, length, depth = keys.shape
        if layer not in self.own:
            self.own[layer] = keys.new_zeros(2, groups, len(self.lengths), self.room, depth)
        self.own[layer][:, :, self.rows[:, None], self.places] = torch.stack([keys, values]).transpose(1, 2)
        own_keys, own_values = self.own[layer][..., : self.unseen.shape[-1], :].index_select(2, self.rows)
        keys, values = self.shared.get(layer, keys.new_empty(2, groups, 0, depth))

        queries = queries.reshape(batch, groups, -1, depth).transpose(0, 1)  # a group's heads share its keys
        own = (queries @ own_keys.mT).unflatten(2, (-1, length)).masked_fill_(self.unseen, -torch.inf)
        weights = torch.cat([queries.flatten(1, 2) @ keys.mT, own.flatten(1, 3)], dim=-1).softmax(-1)
        to_shared, to_own = weights.tensor_split([keys.shape[1]], dim=-1)
        attended = (to_shared @ values).view(queries.shape) + to_own.unflatten(1, (batch, -1)) @ own_values
        return attended.transpose(0, 1).reshape(batch, -1, length, depth).transpose(1, 2)


def _attention(
    module: Any, queries: Tensor, keys: Tensor, values: Tensor, mask: None, **options: Any
) -> tuple[Tensor, None]:
    scale = options.get("scaling") or queries.shape[-1] ** -0.5
    return options["prompt_cache"].attend(module.layer_idx, queries * scale, keys, values), None


AttentionInterface.register("shared_opening", _attention)


class OneByOne:
    """For any other model, with its own attention."""

    batches = False

    def __init__(self, model: Any, opening: list[int]) -> None:
        self.model, self.opened = model, DynamicCache()
        if opening:
            model.base_model(torch.tensor([opening], device=model.device), cache=self.opened, use_cache=True)

    def start(self, prompts: Sequence[list[int]], steps: int) -> None:
        [self.unread] = prompts
        self.cache = copy.deepcopy(self.opened)

    def step(self, rows: list[int], tokens: list[int]) -> Tensor:
        inputs, self.unread = torch.tensor([self.unread + tokens], device=self.model.device), []
        return self.model(inputs, cache=self.cache, use_cache=True).logits[:, -1]
