"""spaCy: entities, tags and noun phrases, fast on a CPU."""

import importlib.metadata
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from uqg_ray.corpus.annotators.chunks import noun_phrases
from uqg_ray.corpus.annotators.interface import (
    Annotation,
    AnnotatorSettings,
    Link,
    Span,
    check_parsed_language,
    trimmed,
)
from uqg_ray.errors import UserError
from uqg_ray.hub import folder_digest


def fetch(settings: AnnotatorSettings) -> str:
    """spaCy's models are Python packages, so installing one is left to the user."""
    source = _source(settings.model)
    if settings.parse:
        check_parsed_language(_language(source))
    return (
        folder_digest(source)
        if isinstance(source, Path)
        else f"{source} {importlib.metadata.version(source)}"
    )


def _source(model: str) -> Path | str:
    if (folder := Path(model).expanduser()).is_dir():
        if not (folder / "config.cfg").is_file():
            raise UserError(f"{model} is not a spaCy pipeline: it has no config.cfg")
        return folder
    if not model.isidentifier() or not any(importlib.metadata.distributions(name=model)):
        raise UserError(
            f"the spaCy model {model} is not a folder or installed: python -m spacy download {model}"
        )
    return model


def _language(source: Path | str) -> str:
    folder = (
        source if isinstance(source, Path) else importlib.metadata.distribution(source).locate_file(source)
    )
    return json.loads(Path(str(folder), "meta.json").read_bytes())["lang"]


class Adapter:
    def __init__(self, settings: AnnotatorSettings, precision: str) -> None:
        import spacy

        self.settings = settings
        self.pipeline = spacy.load(_source(settings.model), exclude=[] if settings.parse else ["lemmatizer"])

    def annotate(self, texts: Sequence[str]) -> list[Annotation]:
        documents = self.pipeline.pipe(texts, batch_size=self.settings.batch_size)
        return [self._annotation(text, document) for text, document in zip(texts, documents, strict=True)]

    def _annotation(self, text: str, document: Any) -> Annotation:
        tokens = [token for token in document if token.tag_ and not token.is_space]
        tags = [Span(token.idx, token.idx + len(token), token.tag_) for token in tokens]
        entities = [self.settings.entity(e.start_char, e.end_char, e.label_) for e in document.ents]
        splits = document.has_annotation("SENT_START")
        sentences = [Span(each.start_char, each.end_char) for each in document.sents] if splits else []
        if document.has_annotation("DEP") and document.noun_chunks_iterator:
            phrases = [Span(chunk.start_char, chunk.end_char, "NP") for chunk in document.noun_chunks]
        else:
            phrases = noun_phrases(tags)
        links = _links(tokens) if self.settings.parse and document.has_annotation("DEP") else []
        return Annotation(
            trimmed(text, sentences), trimmed(text, entities), trimmed(text, phrases), tags, links
        )


def _links(tokens: list[Any]) -> list[Link]:
    places = {token.i: place for place, token in enumerate(tokens)}
    return [
        Link(
            token.lemma_.lower() or token.lower_,
            token.dep_,
            -1 if token.head == token else places.get(token.head.i, -1),
        )
        for token in tokens
    ]
