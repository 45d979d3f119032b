"""What a model remembers of the questions being written: a slot for each."""

from collections.abc import Sequence

import torch
from torch import Tensor

from uqg_ray.qg.encoder import QUESTION
from uqg_ray.qg.layout import Prompt, Steps, pack, padded
from uqg_ray.qg.models import QuestionModel

_CPU_TOKENS = 768  # in one pass; more would push the activations out of the processor's cache
_GPU_TOKENS = 1 << 16


class CachedMemory:
    """Prefix attention: keys and values stay in a static cache, each at its token's position."""

    def __init__(self, model: QuestionModel, slots: int, longest_prompt: int) -> None:
        shape, like = model.shape, model.encoder.words.weight
        self.model = model
        self.positions = torch.arange(longest_prompt + model.layout.question_tokens + 1, device=like.device)
        self.cache = like.new_zeros(
            shape.layers, 2, slots, shape.heads, len(self.positions), shape.width // shape.heads
        )
        self.starts = torch.ones(slots, dtype=torch.long, device=like.device)  # where each question begins

    def load(self, first: int, prompts: Sequence[Prompt]) -> None:
        """Encode prompts into the slots from `first` on. Equal prompts are encoded once."""
        device = self.starts.device
        slots: dict[Prompt, list[int]] = {}
        for slot, prompt in enumerate(prompts, first):
            slots.setdefault(prompt, []).append(slot)
        self.starts[first : first + len(prompts)] = torch.tensor([len(prompt.tokens) for prompt in prompts])
        for chunk in _chunks(list(slots), max(len(prompt.tokens) for prompt in prompts), device):
            tokens, roles = (padded(column).to(device) for column in zip(*chunk, strict=True))
            pairs = [(row, slot) for row, prompt in enumerate(chunk) for slot in slots[prompt]]
            rows, targets = torch.tensor(pairs, device=device).T
            self._encode(tokens, roles, [len(prompt.tokens) for prompt in chunk], rows, targets)

    def _encode(self, tokens: Tensor, roles: Tensor, lengths: list[int], rows: Tensor, slots: Tensor) -> None:
        width = tokens.shape[1]

        def keep(layer: int, key_value: Tensor) -> Tensor:
            shared = len(rows) > len(tokens)
            self.cache[layer, :, :, :, :width].index_copy_(
                1, slots, key_value[:, rows] if shared else key_value
            )
            return key_value

        positions = self.positions[:width]
        visible = (positions < tokens.new_tensor(lengths)[:, None, None]).expand(-1, width, -1)
        self.model.encoder(tokens, roles, positions, visible, tokens[:, :0], keep)

    def step(self, questions: Tensor, count: Tensor, wanted: Tensor | None, static: bool) -> Tensor:
        """Take in the last token of every question, and give the head's input for the `wanted` rows.

        [MASK] is written one place past that token, where the next token will overwrite it.
        """
        n = len(questions)
        tokens = questions.gather(1, count[:, None] - 1)
        if self.model.probe is not None:
            tokens = torch.cat([tokens, torch.full_like(tokens, self.model.probe)], dim=1)
        positions = (self.starts[:n] + count - 1)[:, None] + self.positions[: tokens.shape[1]]
        width = len(self.positions) if static else int(positions.max()) + 1
        rows = torch.arange(n, device=tokens.device)[:, None]

        def extend(layer: int, key_value: Tensor) -> Tensor:
            self.cache[layer][:, rows, :, positions] = key_value.permute(1, 3, 0, 2, 4)
            return self.cache[layer, :, :n, :, :width]

        visible = self.positions[:width] <= positions[:, :, None]
        read = torch.full_like(rows, tokens.shape[1] - 1)
        hidden = self.model.encoder(
            tokens, torch.full_like(tokens, QUESTION), positions, visible, read, extend
        )
        return hidden[:, 0] if wanted is None else hidden[wanted, 0]

    def move(self, sources: list[int], targets: list[int]) -> None:
        self.starts[targets] = self.starts[sources]
        self.cache[:, :, targets] = self.cache[:, :, sources]


class FullMemory:
    """Full attention: the context's states change with every token, so each step encodes it all again."""

    def __init__(self, model: QuestionModel, slots: int, longest_prompt: int) -> None:
        self.model = model
        self.prompts = [Prompt((), ())] * slots

    def load(self, first: int, prompts: Sequence[Prompt]) -> None:
        self.prompts[first : first + len(prompts)] = prompts

    def step(self, questions: Tensor, count: Tensor, wanted: Tensor | None, static: bool) -> Tensor:
        tokens, counts = questions.tolist(), count.tolist()
        rows = range(len(tokens)) if wanted is None else wanted.tolist()
        batch = [Steps(self.prompts[row], tokens[row], [counts[row]]) for row in rows]
        hidden = [self.model.encoder.words.weight[:0]]
        longest = max((len(steps.prompt.tokens) + steps.lengths[0] for steps in batch), default=1)
        for chunk in _chunks(batch, longest, questions.device):
            inputs, _ = pack(chunk, self.model.layout, self.model.probe)
            hidden.append(self.model.encoder(*(tensor.to(questions.device) for tensor in inputs))[:, 0])
        return torch.cat(hidden)

    def move(self, sources: list[int], targets: list[int]) -> None:
        for source, target in zip(sources, targets, strict=True):
            self.prompts[target] = self.prompts[source]


Memory = CachedMemory | FullMemory


def new_memory(model: QuestionModel, slots: int, longest_prompt: int) -> Memory:
    return (CachedMemory if model.layout.attention == "prefix" else FullMemory)(model, slots, longest_prompt)


def _chunks(items: list, tokens_each: int, device: torch.device) -> list[list]:
    size = max(1, (_CPU_TOKENS if device.type == "cpu" else _GPU_TOKENS) // tokens_each)
    return [items[start : start + size] for start in range(0, len(items), size)]
