"""Any Hugging Face token classifier for names, with patterns for dates and numbers. It gives no tags."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from statistics import fmean
from typing import TYPE_CHECKING, Any, NamedTuple

from uqg_ray.corpus.annotators.interface import Annotation, AnnotatorSettings, Span, trimmed
from uqg_ray.errors import UserError
from uqg_ray.hub import model_folder, model_version

if TYPE_CHECKING:
    from uqg_ray.hardware import Inference


def fetch(settings: AnnotatorSettings) -> str:
    if "ForTokenClassification" not in (model_folder(settings.model) / "config.json").read_text("utf-8"):
        raise UserError(f"{settings.model} cannot find entities: it is not a token classification model")
    return model_version(settings.model)


class _Guess(NamedTuple):
    """The model's label for a token or a word."""

    start: int
    end: int
    word: int
    label: str
    confidence: float
    margin: int  # tokens between this one and the nearer edge of its window


class Adapter:
    def __init__(self, settings: AnnotatorSettings, precision: "Inference") -> None:
        from transformers import AutoModelForTokenClassification, AutoTokenizer

        from uqg_ray.hardware import attention_kernel, for_inference

        fetch(settings)
        folder = model_folder(settings.model)
        self.settings = settings
        self.tokenizer = AutoTokenizer.from_pretrained(folder, split_special_tokens=True)
        model = AutoModelForTokenClassification.from_pretrained(
            folder, attn_implementation=attention_kernel()
        )
        self.model = for_inference(
            model,
            precision,
            lambda text: model(**self.tokenizer(text, return_tensors="pt", truncation=True, max_length=48)),
        )
        # RoBERTa keeps its first two positions for padding.
        self.window = min(settings.window_tokens, getattr(model.config, "max_position_embeddings", 514) - 2)

    def annotate(self, texts: Sequence[str]) -> list[Annotation]:
        annotations = []
        for text, tokens in zip(texts, self._tokens(texts), strict=True):
            names = trimmed(text, self._names(_words(tokens)))
            entities = _with_patterns(text, names, self.settings.patterns)
            annotations.append(Annotation(entities=entities))
        return annotations

    def _tokens(self, texts: Sequence[str]) -> list[list[_Guess]]:
        """Each text's tokens in order. Where windows overlap, the one with more text around it decides."""
        if not texts:
            return []
        encoded = self.tokenizer(
            list(texts),
            truncation=True,
            max_length=self.window,
            stride=self.window // 4,
            return_overflowing_tokens=True,
        )
        windows = zip(encoded["overflow_to_sample_mapping"], encoded.encodings, strict=True)
        by_length = sorted(windows, key=lambda pair: len(pair[1]))
        guesses: list[list[_Guess]] = [[] for _ in texts]
        for first in range(0, len(by_length), self.settings.batch_size):
            owners, batch = zip(*by_length[first : first + self.settings.batch_size], strict=True)
            for owner, found in zip(owners, self._classify(batch), strict=True):
                guesses[owner] += found
        best = ({guess.start: guess for guess in sorted(found, key=lambda g: g.margin)} for found in guesses)
        return [sorted(tokens.values()) for tokens in best]

    def _classify(self, windows: Sequence[Any]) -> Iterator[list[_Guess]]:
        ids = {"input_ids": [window.ids for window in windows]}
        inputs = self.tokenizer.pad(ids, padding_side="right", return_tensors="pt").to(self.model.device)
        top = self.model(**inputs).logits.float().softmax(-1).max(-1)
        names = self.model.config.id2label
        for window, labels, confidences in zip(
            windows, top.indices.tolist(), top.values.tolist(), strict=True
        ):
            yield [
                _Guess(start, end, word, names[labels[i]], confidences[i], min(i, len(window) - i))
                for i, (word, (start, end)) in enumerate(zip(window.word_ids, window.offsets, strict=True))
                if word is not None
            ]

    def _names(self, words: Iterator[_Guess]) -> Iterator[Span]:
        """Runs of words with one type. "B-" starts a new name only after a space: "O'Brien" stays whole."""
        for label, run in groupby(words, key=lambda word: re.sub("^[BIES]-", "", word.label)):
            names: list[list[_Guess]] = []
            for word in run:
                if not names or (word.label.startswith(("B-", "S-")) and word.start > names[-1][-1].end):
                    names.append([])
                names[-1].append(word)
            for name in names:
                if label != "O" and fmean(word.confidence for word in name) >= self.settings.min_confidence:
                    yield self.settings.entity(name[0].start, name[-1].end, label)


def _words(tokens: list[_Guess]) -> Iterator[_Guess]:
    """A word takes the label of its first token, the one that such models are trained on."""
    for _, group in groupby(tokens, key=lambda token: token.word):
        pieces = list(group)
        yield pieces[0]._replace(end=pieces[-1].end)


def _with_patterns(text: str, names: list[Span], patterns: dict[str, str]) -> list[Span]:
    """The names, and whole-word matches in the text that neither a name nor an earlier pattern has taken."""
    entities = list(names)
    taken = {i for name in names for i in range(name.start, name.end)}
    for label, pattern in patterns.items():
        for match in re.finditer(rf"(?<!\w)(?<!\d[.,])(?:{pattern})(?!\w|[.,]\d)", text):
            if match[0] and taken.isdisjoint(place := range(*match.span())):
                entities.append(Span(*match.span(), label))
                taken.update(place)
    return sorted(entities)
