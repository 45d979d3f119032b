"""A transformer reader. It is saved as a plain Hugging Face folder."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor
from transformers import AutoModelForQuestionAnswering, AutoTokenizer

from uqg_ray.errors import UserError, first_line
from uqg_ray.hardware import attention_kernel
from uqg_ray.learning import Row
from uqg_ray.qa.reader import Reader
from uqg_ray.qa.windows import Window, WindowSettings, stacked, windows


class TransformerReader(Reader):
    model: Any

    def __init__(self, model: Any, tokenizer: Any, settings: WindowSettings) -> None:
        super().__init__(model)
        self.tokenizer, self.threshold = tokenizer, getattr(model.config, "no_answer_threshold", None)
        tokens = min(settings.tokens, tokenizer.model_max_length)
        self.settings = replace(settings, tokens=tokens, stride=min(settings.stride, tokens - 16))

    @classmethod
    def load(cls, folder: Path, settings: WindowSettings, *, trained: bool = False) -> Self:
        try:
            model, report = AutoModelForQuestionAnswering.from_pretrained(
                folder, dtype=torch.float32, attn_implementation=attention_kernel(), output_loading_info=True
            )
        except ValueError as error:
            raise UserError(f"{folder} cannot serve as a reader: {first_line(error)}") from error
        if trained and report["missing_keys"]:
            raise UserError(f"{folder} is not a trained reader: it has no question-answering head")
        reader = cls(model, AutoTokenizer.from_pretrained(folder, split_special_tokens=True), settings)
        reader.trained_before = not report["missing_keys"]
        return reader

    def save(self, folder: Path) -> None:
        self.model.config.no_answer_threshold = self.threshold  # transformers keeps it, and ignores it
        self.model.save_pretrained(folder)
        self.tokenizer.backend_tokenizer.no_truncation()
        self.tokenizer.save_pretrained(folder)

    def embeddings(self) -> torch.nn.Module:
        return self.model.get_input_embeddings()

    def windows(self, rows: Sequence[Row]) -> list[Window]:
        questions, contexts = ([row[key] for row in rows] for key in ("question", "context"))
        return windows(self.tokenizer, questions, contexts, self.settings)

    def inputs(self, batch: Sequence[Window]) -> list[Tensor]:
        return stacked(batch, self.tokenizer.pad_token_id)

    def logits(self, *inputs: Tensor) -> Tensor:
        tokens, segments, mask = inputs
        typed = {"token_type_ids": segments} if "token_type_ids" in self.tokenizer.model_input_names else {}
        output = self.model(input_ids=tokens, attention_mask=mask, **typed)
        logits = torch.stack([output.start_logits, output.end_logits], dim=-1).float()
        return logits.masked_fill(mask[..., None] == 0, -torch.inf)
