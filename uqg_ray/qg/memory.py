"""What a model remembers of the questions being written: a slot for each."""

from collections.abc import Sequence
from itertools import groupby

import torch
from torch import Tensor

from uqg_ray.qg.encoder import QUESTION
from uqg_ray.qg.layout import Prompt, Steps, pack, padded, places
from uqg_ray.qg.models import QuestionModel

_CPU_TOKENS = 768  # in one pass; more would push the activations out of the processor's cache
_GPU_TOKENS = 1 << 16
_SLACK = 6  # tokens


class CachedMemory:
    """Prefix attention: keys and values stay in a cache, each at its token's position."""

    def __init__(self, model: QuestionModel, slots: int, longest_prompt: int, static: bool) -> None:
        shape, like = model.shape, model.encoder.words.weight
        self.model = model
        self.places = torch.arange(longest_prompt + model.layout.question_tokens + 1, device=like.device)
        self.static = static
        self.width = len(self.places)
        size = (2, slots, shape.heads, self.width, shape.width // shape.heads)
        # Refitting takes turns with one spare block: new blocks of ever new sizes would fragment the heap.
        self.blocks = [like.new_zeros(size) for _ in range(shape.layers + (not static))]
        self.cache = self.blocks[: shape.layers]
        self.starts = torch.ones(slots, dtype=torch.long, device=like.device)  # where each question begins

    def load(self, first: int, prompts: Sequence[Prompt]) -> None:
        """Encode prompts into the slots from `first` on. Equal neighbours are encoded once."""
        starts = [len(prompt.tokens) for prompt in prompts]
        self.starts[first : first + len(prompts)] = torch.tensor(starts)
        self._fit(max(self.width if first else 0, max(starts) + 1))  # at 0, no question is under way
        runs = [(prompt, len(list(run))) for prompt, run in groupby(prompts)]
        for chunk in _chunks(runs, max(starts), self.starts.device):
            rows = [row for row, (_, count) in enumerate(chunk) for _ in range(count)]
            self._encode([prompt for prompt, _ in chunk], self.starts.new_tensor(rows), first)
            first += len(rows)

    def _encode(self, prompts: list[Prompt], rows: Tensor, first: int) -> None:
        """`rows` says which prompt each slot from `first` on is to hold."""
        tokens, roles = (padded(column).to(rows.device) for column in zip(*prompts, strict=True))
        lengths, width = [len(prompt.tokens) for prompt in prompts], tokens.shape[1]

        def keep(layer: int, key_value: Tensor) -> Tensor:
            own = key_value.index_select(1, rows) if len(rows) > len(prompts) else key_value
            self.cache[layer][:, first : first + len(rows), :, :width] = own
            return key_value

        visible = self.places[:width] < tokens.new_tensor(lengths)[:, None, None]
        real = places([range(length) for length in lengths], width).to(rows.device)
        self.model.encoder(tokens, roles, self.places[:width], visible, real, real[:0], keep)

    def step(self, questions: Tensor, count: Tensor, wanted: Tensor | None) -> Tensor:
        """Take in the last token of every question, and give the head's input for the `wanted` rows.

        Only those get a [MASK]. It is written one place past the token, where the next will overwrite it.
        """
        n, device = len(questions), questions.device
        tokens = questions.gather(1, count[:, None] - 1)
        if self.model.probe is not None:
            tokens = torch.cat([tokens, torch.full_like(tokens, self.model.probe)], dim=1)
        size = tokens.shape[1]
        at = (self.starts[:n] + count - 1)[:, None] + self.places[:size]
        if not self.static:
            self._fit(int(at.max()) + 1)
        everyone = torch.arange(n, device=device)
        read = (everyone if wanted is None else wanted) * size + size - 1
        real = None if wanted is None else torch.cat([everyone * size, read])
        visible = self.places[: self.width] <= at[:, :, None]

        def extend(layer: int, key_value: Tensor) -> Tensor:
            self.cache[layer][:, everyone[:, None], :, at] = key_value.permute(1, 3, 0, 2, 4)
            return self.cache[layer][:, :n]

        return self.model.encoder(tokens, torch.full_like(tokens, QUESTION), at, visible, real, read, extend)

    def _fit(self, needed: int) -> None:
        """Keep the cache about as wide as is needed. Attending to a slice would copy it at every step."""
        if self.static or needed <= self.width <= needed + 2 * _SLACK:
            return
        self.width, before = min(needed + _SLACK, len(self.places)), self.width
        kept = min(before, self.width)
        for layer, cache in enumerate(self.cache):
            size = torch.Size([*cache.shape[:3], self.width, cache.shape[4]])
            self.blocks[layer], self.blocks[-1] = self.blocks[-1], self.blocks[layer]
            self.cache[layer] = self.blocks[layer].flatten()[: size.numel()].view(size)
            self.cache[layer][..., :kept, :] = cache[..., :kept, :]

    def move(self, sources: list[int], targets: list[int]) -> None:
        origins, ends = self.starts.new_tensor([sources, targets])
        self.starts[ends] = self.starts[origins]
        for cache in self.cache:
            cache.index_copy_(1, ends, cache.index_select(1, origins))


class FullMemory:
    """Full attention: the context's states change with every token, so each step encodes it all again."""

    def __init__(self, model: QuestionModel, slots: int, longest_prompt: int, static: bool) -> None:
        self.model = model
        self.prompts = [Prompt((), ())] * slots

    def load(self, first: int, prompts: Sequence[Prompt]) -> None:
        self.prompts[first : first + len(prompts)] = prompts

    def step(self, questions: Tensor, count: Tensor, wanted: Tensor | None) -> Tensor:
        tokens, counts = questions.tolist(), count.tolist()
        rows = range(len(tokens)) if wanted is None else wanted.tolist()
        batch = [Steps(self.prompts[row], tokens[row], [counts[row]]) for row in rows]
        hidden = [self.model.encoder.words.weight[:0]]
        longest = max((len(steps.prompt.tokens) + steps.lengths[0] for steps in batch), default=1)
        for chunk in _chunks(batch, longest, questions.device):
            inputs = pack(chunk, self.model.layout, self.model.probe)
            hidden.append(self.model.encoder(*(tensor.to(questions.device) for tensor in inputs)))
        return torch.cat(hidden)

    def move(self, sources: list[int], targets: list[int]) -> None:
        for source, target in zip(sources, targets, strict=True):
            self.prompts[target] = self.prompts[source]


Memory = CachedMemory | FullMemory


def new_memory(model: QuestionModel, slots: int, longest_prompt: int, static: bool) -> Memory:
    kind = CachedMemory if model.layout.attention == "prefix" else FullMemory
    return kind(model, slots, longest_prompt, static)


def _chunks(items: list, tokens_each: int, device: torch.device) -> list[list]:
    size = max(1, (_CPU_TOKENS if device.type == "cpu" else _GPU_TOKENS) // tokens_each)
    return [items[start : start + size] for start in range(0, len(items), size)]


def slot_bytes(model: QuestionModel, longest_prompt: int) -> int:
    """What a question costs in the cache."""
    tokens = longest_prompt + model.layout.question_tokens + 1
    blocks = model.shape.layers + 1
    return 2 * blocks * tokens * model.shape.width * model.encoder.words.weight.element_size()
