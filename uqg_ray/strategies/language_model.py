"""Completing many similar prompts at once with a causal language model."""

import math
import random
import re
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from uqg_ray.hardware import Inference, for_inference
from uqg_ray.hub import model_folder
from uqg_ray.strategies.prompt_cache import PromptCache, cache_for, common_start

_SAMPLE_FROM = 20


@dataclass(frozen=True)
class Completion:
    text: str
    score: float  # the geometric mean of its tokens' probabilities


class LanguageModel:
    def __init__(self, name: str, precision: Inference, batch_size: int) -> None:
        folder = model_folder(name)
        self.tokenizer = AutoTokenizer.from_pretrained(folder, split_special_tokens=True)
        model = AutoModelForCausalLM.from_pretrained(folder)
        self.model = for_inference(
            model, precision, lambda text: model(torch.tensor([self.tokenizer.encode(text)]))
        )
        self.positions = getattr(self.model.config, "max_position_embeddings", math.inf)
        self.batch_size = batch_size

    @torch.inference_mode()
    def complete(
        self,
        prompts: Sequence[str],
        *,
        until: str,
        max_tokens: int,
        samplers: Sequence[random.Random] | None = None,
    ) -> list[Completion | None]:
        """Continue each prompt until what it has written holds the regular expression `until`.

        Greedy, unless each prompt has a sampler. A prompt too long for the model gives None.
        """
        encoded = self.tokenizer(list(prompts))["input_ids"] if prompts else []
        fitting = [i for i, tokens in enumerate(encoded) if len(tokens) + max_tokens <= self.positions]
        fitting.sort(key=lambda i: len(encoded[i]))
        results: list[Completion | None] = [None] * len(prompts)
        if not fitting:
            return results
        opening = common_start(encoded[i][:-1] for i in fitting)
        cache = cache_for(self.model, opening)
        size = self.batch_size if cache.batches else 1
        for start in range(0, len(fitting), size):
            batch = fitting[start : start + size]
            rests = [encoded[i][len(opening) :] for i in batch]
            drawing = [samplers[i] for i in batch] if samplers else None
            for i, done in zip(batch, self._decode(cache, rests, until, max_tokens, drawing), strict=True):
                results[i] = done
        return results

    def _decode(
        self,
        cache: PromptCache,
        prompts: list[list[int]],
        until: str,
        max_tokens: int,
        samplers: list[random.Random] | None,
    ) -> list[Completion]:
        cache.start([prompt[:-1] for prompt in prompts], max_tokens)
        written = [prompt[-1:] for prompt in prompts]
        log_probs: list[list[float]] = [[] for _ in prompts]
        live = list(range(len(prompts)))
        for _ in range(max_tokens):
            logits = cache.step(live, [written[i][-1] for i in live]).float().log_softmax(-1)
            values, ids = logits.topk(_SAMPLE_FROM) if samplers else logits.max(-1, keepdim=True)
            for i, top, logs in zip(live, ids.tolist(), values.tolist(), strict=True):
                pick = samplers[i].choices(range(len(top)), [*map(math.exp, logs)])[0] if samplers else 0
                written[i].append(top[pick])
                log_probs[i].append(logs[pick])
            if not (live := [i for i in live if not self._has_ended(written[i][1:], until)]):
                break
        return [
            Completion(self.tokenizer.decode(tokens[1:], True), math.exp(sum(logs) / len(logs)))
            for tokens, logs in zip(written, log_probs, strict=True)
        ]

    def _has_ended(self, tokens: list[int], until: str) -> bool:
        return tokens[-1] == self.tokenizer.eos_token_id or bool(
            re.search(until, self.tokenizer.decode(tokens))
        )
