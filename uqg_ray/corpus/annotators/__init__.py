"""Sentences, entities, tags and noun phrases, from any of three libraries behind one interface."""

import importlib
import importlib.util
from collections.abc import Sequence
from dataclasses import dataclass, replace
from types import ModuleType
from typing import TYPE_CHECKING

from uqg_ray.corpus.annotators.interface import KINDS, Annotation, Annotator, AnnotatorSettings, Link, Span
from uqg_ray.corpus.sentences import Splitter
from uqg_ray.errors import UserError

if TYPE_CHECKING:
    from uqg_ray.hardware import Inference

__all__ = [
    "Annotation",
    "Annotator",
    "AnnotatorSettings",
    "Link",
    "Span",
    "fetch_annotator",
    "load_annotator",
]


def fetch_annotator(settings: AnnotatorSettings) -> str:
    """Make sure that the library and the model are on this machine, and say which model it is."""
    return f"{settings.kind} {_module(settings.kind).fetch(settings)}"


def load_annotator(
    settings: AnnotatorSettings, precision: "Inference" = "auto", splitter: Splitter = Splitter()
) -> Annotator:
    """On the GPU if there is one, spaCy aside. Only Hugging Face models have a choice of precision."""
    return _WithSentences(_module(settings.kind).Adapter(settings, precision), splitter)


@dataclass(frozen=True)
class _WithSentences:
    adapter: Annotator
    splitter: Splitter

    def annotate(self, texts: Sequence[str]) -> list[Annotation]:
        return [
            replace(found, sentences=found.sentences or [Span(*span) for span in self.splitter.split(text)])
            for text, found in zip(texts, self.adapter.annotate(texts), strict=True)
        ]


def _module(kind: str) -> ModuleType:
    library, install, _ = KINDS[kind]
    if importlib.util.find_spec(library) is None:
        raise UserError(f"the {kind} annotator needs {library}: pip install {install}")
    return importlib.import_module(f"{__name__}.{kind}")
