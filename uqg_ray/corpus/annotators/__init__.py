"""Sentences, entities, tags and noun phrases, from any of three libraries behind one interface."""

import importlib
import importlib.util
from types import ModuleType
from typing import TYPE_CHECKING

from uqg_ray.corpus.annotators.interface import KINDS, Annotation, Annotator, AnnotatorSettings, Link, Span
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


def load_annotator(settings: AnnotatorSettings, precision: "Inference" = "auto") -> Annotator:
    """On the GPU if there is one, spaCy aside. Only Hugging Face models have a choice of precision."""
    return _module(settings.kind).Adapter(settings, precision)


def _module(kind: str) -> ModuleType:
    library, install, _ = KINDS[kind]
    if importlib.util.find_spec(library) is None:
        raise UserError(f"the {kind} annotator needs {library}: pip install {install}")
    return importlib.import_module(f"{__name__}.{kind}")
