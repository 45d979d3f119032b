"""Completing many similar prompts at once with a causal language model.

The prompts of a batch go into one sequence as a tree: tokens that they share (the worked examples, then
a sentence with several answers) are computed and stored once, and a mask shows each branch its own path.
"""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

import torch
from torch import Tensor
from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache

from uqg_ray.hardware import Precision, for_inference
from uqg_ray.hub import model_folder

_PREFILL_CHUNK = 256  # a chunk attends only to what precedes it, which halves the work of one square mask
_SAMPLE_FROM = 20


@dataclass(frozen=True)
class Completion:
    text: str
    score: float  # the geometric mean of its tokens' probabilities


class LanguageModel:
    def __init__(self, name: str, precision: Precision, batch_size: int) -> None:
        folder = model_folder(name)
        self.tokenizer = AutoTokenizer.from_pretrained(folder, split_special_tokens=True)
        self.model = for_inference(AutoModelForCausalLM.from_pretrained(folder), precision)
        self.positions = getattr(self.model.config, "max_position_embeddings", math.inf)
        self.cache = DynamicCache()
        self.trunk: list[int] = []  # the tokens at the start of the cache, kept from the previous batch
        self.branches = self._follows_tree_masks()
        self.batch_size = batch_size if self.branches else 1

    def complete(
        self,
        prompts: Sequence[str],
        *,
        stops: str,
        max_tokens: int,
        samplers: Sequence[random.Random] | None = None,
    ) -> list[Completion | None]:
        """Continue each prompt through the first token that holds a character of `stops`.

        Greedy, unless each prompt has a sampler. A prompt too long for the model gives None.
        """
        encoded = self.tokenizer(list(prompts))["input_ids"] if prompts else []
        fitting = [i for i, tokens in enumerate(encoded) if len(tokens) + max_tokens <= self.positions]
        results: list[Completion | None] = [None] * len(prompts)
        for start in range(0, len(fitting), self.batch_size):
            batch = fitting[start : start + self.batch_size]
            drawing = [samplers[i] for i in batch] if samplers else None
            completions = self._decode([encoded[i] for i in batch], stops, max_tokens, drawing)
            for i, completion in zip(batch, completions, strict=True):
                results[i] = completion
        return results

    @torch.inference_mode()
    def _decode(
        self, prompts: list[list[int]], stops: str, max_tokens: int, samplers: list[random.Random] | None
    ) -> list[Completion]:
        visible = self._prefill([prompt[:-1] for prompt in prompts])  # [B, cached tokens]
        sequences = [list(prompt) for prompt in prompts]
        log_probs: list[list[float]] = [[] for _ in prompts]
        live = list(range(len(prompts)))
        for _ in range(max_tokens):
            visible = torch.cat([visible, torch.eye(len(prompts), dtype=torch.bool)[:, live]], dim=1)
            tokens, positions = [sequences[i][-1] for i in live], [len(sequences[i]) - 1 for i in live]
            logits = self.model(**self._inputs(tokens, positions, visible[live])).logits[0]
            top = logits.float().log_softmax(-1).topk(_SAMPLE_FROM if samplers else 1)
            for i, ids, values in zip(live, top.indices.tolist(), top.values.tolist(), strict=True):
                pick = samplers[i].choices(range(len(ids)), [*map(math.exp, values)])[0] if samplers else 0
                sequences[i].append(ids[pick])
                log_probs[i].append(values[pick])
            if not (live := [i for i in live if not self._is_stop(sequences[i][-1], stops)]):
                break
        return [
            Completion(self.tokenizer.decode(sequence[len(prompt) :], True), math.exp(sum(logs) / len(logs)))
            for prompt, sequence, logs in zip(prompts, sequences, log_probs, strict=True)
        ]

    def _prefill(self, prompts: list[list[int]]) -> Tensor:
        """Cache the tree of the prompts, and say which cached tokens lie on each one's path."""
        nodes: dict[tuple[int, int], int] = {}  # (parent, token) -> place in the cache
        tokens: list[int] = []
        positions, owners, paths = [], [], []
        for owner, prompt in enumerate(prompts):
            path = [-1]
            for position, token in enumerate(prompt):
                path.append(nodes.setdefault((path[-1], token), len(nodes)))
                if len(nodes) > len(tokens):
                    tokens.append(token)
                    positions.append(position)
                    owners.append(owner)
            paths.append(path[1:])
        visible = torch.zeros(len(prompts), len(tokens), dtype=torch.bool)
        for owner, path in enumerate(paths):
            visible[owner, path] = True

        kept = sum(takewhile(bool, map(int.__eq__, self.trunk, prompts[0])))
        if kept:
            self.cache.crop(kept - self.cache.get_seq_length())
        else:
            self.cache = DynamicCache()
        self.trunk = prompts[0]
        for start in range(kept, len(tokens), _PREFILL_CHUNK):
            end = min(start + _PREFILL_CHUNK, len(tokens))
            mask = visible[owners[start:end], :end].tril(start)
            self.model.base_model(**self._inputs(tokens[start:end], positions[start:end], mask))
        return visible

    def _inputs(self, tokens: list[int], positions: list[int], visible: Tensor) -> dict[str, object]:
        device, dtype = self.model.device, self.model.dtype
        inputs = {"input_ids": torch.tensor([tokens], device=device), "cache": self.cache, "use_cache": True}
        if self.branches:
            # Only an additive mask is read rightly by every attention implementation.
            mask = torch.zeros(visible.shape, dtype=dtype).masked_fill_(~visible, torch.finfo(dtype).min)
            inputs["attention_mask"] = mask[None, None].to(device)
            inputs["position_ids"] = torch.tensor([positions], device=device)
        return inputs

    def _follows_tree_masks(self) -> bool:
        """Models that take position from the order of the cache (ALiBi, local layers) can't read a tree."""
        config = self.model.config
        return not (config.model_type in {"bloom", "mpt", "gpt_neo"} or getattr(config, "alibi", False))

    def _is_stop(self, token: int, stops: str) -> bool:
        return token == self.tokenizer.eos_token_id or not set(self.tokenizer.decode([token])).isdisjoint(
            stops
        )
