"""BiDAF as a reader: its tokens, and its folder."""

import json
import re
import zlib
from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from uqg_ray.corpus.annotators import Annotator, AnnotatorSettings, Span, fetch_annotator, load_annotator
from uqg_ray.corpus.sources import find_sources
from uqg_ray.errors import UserError
from uqg_ray.learning import Row
from uqg_ray.qa.bidaf_model import CHARACTERS, TAGS, WORD_CHARACTERS, Bidaf, BidafSettings
from uqg_ray.qa.reader import Reader
from uqg_ray.qa.vectors import read_vectors
from uqg_ray.qa.windows import Window, WindowSettings

FORMAT = 1
_TOKEN = re.compile(r"\w+|\S")
_UNKNOWN, _OPENING, _FIRST_WORD = 1, 2, 3  # the opening token of a context stands for no answer
_OPENING_TOKEN = np.array([[_OPENING, 0, *[0] * WORD_CHARACTERS]], np.int32)
_REMEMBERED = 50_000  # texts, since tagging costs as much as learning from them


class BidafReader(Reader):
    model: Bidaf

    def __init__(
        self,
        sizes: BidafSettings,
        tagger: AnnotatorSettings,
        words: list[str],
        vectors: Tensor,
        settings: WindowSettings,
    ) -> None:
        super().__init__(Bidaf(sizes, vectors))
        self.sizes, self.tagger, self.settings, self.threshold = sizes, tagger, settings, None
        self.words = {word: number for number, word in enumerate(words, _FIRST_WORD)}
        self._features: dict[str, np.ndarray] = {}

    @classmethod
    def versions(cls, sizes: BidafSettings, tagger: AnnotatorSettings) -> dict[str, str]:
        versions = {}
        if sizes.words:
            if not sizes.vectors:
                raise UserError(
                    "BiDAF needs word vectors: set reader.bidaf.vectors to a GloVe or word2vec file"
                )
            read_vectors(sizes.vectors, 100)
            versions["word vectors"] = find_sources([sizes.vectors])[0].stamp
        if sizes.tags:
            if tagger.kind == "huggingface":
                raise UserError(
                    "BiDAF's tags need annotator.kind spacy or stanza; or set reader.bidaf.tags=false"
                )
            versions["tagger"] = fetch_annotator(tagger)
        return versions

    @classmethod
    def new(cls, sizes: BidafSettings, tagger: AnnotatorSettings, settings: WindowSettings) -> Self:
        words, vectors = (
            read_vectors(sizes.vectors, sizes.vocabulary) if sizes.words else ([], np.ones((0, 1)))
        )
        special = torch.zeros(_FIRST_WORD, vectors.shape[1])
        special[_OPENING] = 0.5
        return cls(sizes, tagger, words, torch.cat([special, torch.from_numpy(vectors).float()]), settings)

    @classmethod
    def load(cls, folder: Path, settings: WindowSettings, *, trained: bool = False) -> Self:
        config, words = (json.loads((folder / f"{name}.json").read_bytes()) for name in ("config", "vocab"))
        if config["format"] > FORMAT:
            raise UserError(f"{folder} was written by a newer uqg-ray")
        weights = load_file(folder / "model.safetensors")
        sizes, tagger = BidafSettings(**config["sizes"]), AnnotatorSettings(**config["tagger"])
        reader = cls(sizes, tagger, words, weights["embedding.words.weight"], settings)
        reader.model.load_state_dict(weights)
        reader.threshold, reader.trained_before = config["no_answer_threshold"], True
        return reader.eval()

    def save(self, folder: Path) -> None:
        config = {
            "model_type": "bidaf",
            "format": FORMAT,
            "sizes": asdict(self.sizes) | {"vectors": Path(self.sizes.vectors).name},
            "tagger": {key: getattr(self.tagger, key) for key in ("kind", "model", "language")},
            "no_answer_threshold": self.threshold,
        }
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in (("config", config), ("vocab", list(self.words))):
            (folder / f"{name}.json").write_text(json.dumps(content, indent=1), encoding="utf-8")
        save_file({k: v.clone() for k, v in self.model.state_dict().items()}, folder / "model.safetensors")

    def embeddings(self) -> torch.nn.Module:
        return self.model.embedding.words

    def _freeze(self, count: int) -> None:
        """It has no pretrained layers to keep."""

    @cached_property
    def annotator(self) -> Annotator:
        return load_annotator(self.tagger)

    def windows(self, rows: Sequence[Row]) -> list[Window]:
        features = self._featured([row[key] for row in rows for key in ("context", "question")])
        size, stride, made = self.settings.tokens - 1, self.settings.stride, []
        for number, row in enumerate(rows):
            offsets = [match.span() for match in _TOKEN.finditer(row["context"])]
            question = np.concatenate(
                [_OPENING_TOKEN, features[row["question"]][: self.settings.question_tokens]]
            )
            for first in range(0, max(1, len(offsets) - stride), size - stride):
                own = offsets[first : first + size]
                tokens = np.concatenate([_OPENING_TOKEN, features[row["context"]][first : first + size]])
                made.append(Window(number, tokens, question, [None, *own], [None, *range(len(own))]))
        return made

    def inputs(self, batch: Sequence[Window]) -> list[Tensor]:
        sides = ([window.tokens for window in batch], [window.beside for window in batch])
        return [pad_sequence(list(map(torch.from_numpy, side)), batch_first=True).long() for side in sides]

    def logits(self, *inputs: Tensor) -> Tensor:
        """Normalised, since an LSTM's raw scores can't be compared between windows."""
        return self.model(*inputs).log_softmax(1)

    def _featured(self, texts: list[str]) -> dict[str, np.ndarray]:
        """A mapping that holds at least these texts."""
        if len(self._features) > _REMEMBERED:
            self._features.clear()
        new = [text for text in dict.fromkeys(texts) if text not in self._features]
        tags = [found.tags for found in self.annotator.annotate(new)] if self.sizes.tags else [[]] * len(new)
        self._features.update(zip(new, map(self._tokens, new, tags), strict=True))
        return self._features

    def _tokens(self, text: str, tags: list[Span]) -> np.ndarray:
        tag_at = np.zeros(len(text), np.int32)
        for tag in tags:
            tag_at[tag.start : tag.end] = 1 + zlib.crc32(tag.label.encode()) % (TAGS - 1)
        matches = list(_TOKEN.finditer(text))
        rows = np.zeros((len(matches), 2 + WORD_CHARACTERS), np.int32)
        for row, match in zip(rows, matches, strict=True):
            word = self.words.get(match[0]) or self.words.get(match[0].lower(), _UNKNOWN)
            characters = [1 + ord(character) % (CHARACTERS - 1) for character in match[0][:WORD_CHARACTERS]]
            row[: 2 + len(characters)] = word, tag_at[match.start()], *characters
        return rows
