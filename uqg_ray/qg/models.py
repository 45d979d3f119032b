"""The question generator (BERT-HLSQG) and the discriminator, and their folder format."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

import torch
import torch.nn.functional as F
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer
from torch import Tensor, nn

from uqg_ray.errors import UserError
from uqg_ray.hardware import Inference, for_inference
from uqg_ray.linear import FrozenLinear
from uqg_ray.qg.encoder import Encoder, Shape
from uqg_ray.qg.layout import Inputs, Layout, Passage, Prompt, Steps, pack, prompt
from uqg_ray.qg.vocabulary import SpecialTokens, Vocabulary

FORMAT = 1


class QuestionModel(nn.Module):
    """An encoder that reads a passage and a question so far, under a head."""

    probe: int | None  # the token that the head reads, or None for the question's last

    def __init__(self, shape: Shape, layout: Layout, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.shape, self.layout, self.vocabulary = shape, layout, vocabulary
        self.encoder = Encoder(shape)

    def forward(self, inputs: Inputs) -> Tensor:
        """Logits for the readings that `layout.pack` asked for, in order."""
        return self.head(self.encoder(*inputs))

    def head(self, hidden: Tensor) -> Tensor:
        raise NotImplementedError

    def prompt(self, passage: Passage) -> Prompt:
        return prompt(self.vocabulary, passage, highlight=self.probe is not None)

    def for_decoding(self, precision: Inference) -> Self:
        def exercise(text: str) -> None:
            tokens = self.vocabulary.encode(text)[: self.layout.context_tokens]
            question = tokens[: self.layout.question_tokens // 2]
            prompt = self.prompt(Passage(tokens[:4], tokens[4:6], tokens[6:]))
            self(pack([Steps(prompt, question, range(1, len(question) + 1))], self.layout, self.probe))

        return for_inference(self, precision, exercise)

    def details(self) -> dict[str, Any]:
        """The subclass's own constructor arguments."""
        raise NotImplementedError

    def save(self, folder: Path) -> None:
        config = {
            "format": FORMAT,
            "kind": type(self).__name__,
            "shape": asdict(self.shape),
            "layout": asdict(self.layout),
            "special_tokens": asdict(self.vocabulary.special),
            "details": self.details(),
        }
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "config.json").write_text(json.dumps(config, indent=1), encoding="utf-8")
        self.vocabulary.tokenizer.save(str(folder / "tokenizer.json"))
        # Under ZeRO the weights are views of one buffer, which safetensors refuses.
        save_file(
            {name: weight.clone() for name, weight in self.state_dict().items()}, folder / "model.safetensors"
        )

    @classmethod
    def load(cls, folder: Path) -> Self:
        config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
        if config.get("kind") != cls.__name__:
            raise UserError(f"{folder} does not hold a {cls.__name__.lower()} trained by uqg-ray")
        if config["format"] > FORMAT:
            raise UserError(f"{folder} was written by a newer uqg-ray")
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        vocabulary = Vocabulary(tokenizer, SpecialTokens(**config["special_tokens"]))
        with torch.device("meta"):
            model = cls(Shape(**config["shape"]), Layout(**config["layout"]), vocabulary, **config["details"])
        model.load_state_dict(load_file(folder / "model.safetensors"), assign=True)
        return model.eval()


class Generator(QuestionModel):
    """Predicts the next token at [MASK] with a masked-LM head, whose output is tied to the embeddings."""

    def __init__(
        self, shape: Shape, layout: Layout, vocabulary: Vocabulary, own_tokens: Sequence[int] = ()
    ) -> None:
        super().__init__(shape, layout, vocabulary)
        self.probe = vocabulary.special.mask
        self.own_tokens = list(own_tokens)  # what its training questions used beyond their passages
        self.dense = nn.Linear(shape.width, shape.width)
        self.norm = nn.LayerNorm(shape.width, shape.norm_epsilon)
        self.bias = nn.Parameter(torch.zeros(shape.vocabulary))

    def head(self, hidden: Tensor, output: nn.Module | None = None) -> Tensor:
        """Logits over the vocabulary, or from a layer that `output_layer` gave."""
        hidden = self.norm(F.gelu(self.dense(hidden)))
        return output(hidden) if output else F.linear(hidden, self.encoder.words.weight, self.bias)

    def output_layer(self, tokens: Tensor | slice) -> nn.Module:
        """For decoding, over these tokens alone."""
        return FrozenLinear(self.encoder.words.weight[tokens], self.bias[tokens])

    def details(self) -> dict[str, Any]:
        return {"own_tokens": self.own_tokens}


class Discriminator(QuestionModel):
    """Says which assistant a question so far sounds like."""

    probe = None

    def __init__(self, shape: Shape, layout: Layout, vocabulary: Vocabulary, types: Sequence[str]) -> None:
        super().__init__(shape, layout, vocabulary)
        self.types = list(types)
        self.classifier = nn.Linear(shape.width, len(types))

    def head(self, hidden: Tensor) -> Tensor:
        return self.classifier(hidden)

    def details(self) -> dict[str, Any]:
        return {"types": self.types}
