"""What every annotator takes and gives."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from uqg_ray.corpus.annotators.patterns import PATTERNS
from uqg_ray.errors import UserError
from uqg_ray.identity import added


class Kind(NamedTuple):
    library: str
    install: str  # what to give pip
    model: str  # the usual one for English


# Each is a module beside this one, with `fetch(settings)` and `Adapter(settings, precision)`.
KINDS = {
    "huggingface": Kind("transformers", "transformers", "dslim/distilbert-NER"),
    "spacy": Kind("spacy", "'uqg-ray[spacy]'", "en_core_web_sm"),
    "stanza": Kind("stanza", "stanza", "default"),
}
_CONLL_LABELS = {"PER": "PERSON", "MISC": "NORP"}


class Span(NamedTuple):
    """A stretch of a text, in code points. The end is exclusive."""

    start: int
    end: int
    label: str = ""


class Link(NamedTuple):
    """A token's place in the dependency parse, in the scheme of spaCy's English models."""

    lemma: str
    relation: str
    head: int  # a place in the annotation's `tags`; -1 for a sentence's root


@dataclass(frozen=True)
class Annotation:
    """What an annotator found in one text. Each list is in reading order."""

    sentences: list[Span] = field(default_factory=list)  # found by rule if the model gives none
    entities: list[Span] = field(default_factory=list)  # OntoNotes labels
    phrases: list[Span] = field(default_factory=list)  # noun phrases, labelled "NP", if the model has them
    tags: list[Span] = field(default_factory=list)  # a Penn tag for each token, if the model has them
    links: list[Link] = field(default_factory=list)  # one for each tag, if asked for and the model has them


class Annotator(Protocol):
    def annotate(self, texts: Sequence[str]) -> list[Annotation]: ...


@dataclass(frozen=True, kw_only=True)
class Lemmas:
    """Those that matter in turning Universal Dependencies into links."""

    by: str = "by"
    such: str = "such"  # as in "such as"
    negations: tuple[str, ...] = ("not", "never")
    clause_adverbs: tuple[str, ...] = ("also", "still", "then", "now", "often", "always")
    # These open a clause even before a participle.
    conjunctions: tuple[str, ...] = ("while", "whilst", "when", "although", "though", "if", "unless")


@dataclass(frozen=True, kw_only=True)
class AnnotatorSettings:
    kind: str = "huggingface"
    model: str = ""  # a name or a folder; empty for the kind's usual English model
    language: str = "en"  # Stanza's language code; the other kinds' models know their own
    parse: bool = added(False)  # also give links, from which answers and copy-type questions are then made
    lemmas: Lemmas = added(Lemmas())  # for Stanza's parse
    batch_size: int = field(default=16, compare=False)  # texts, or windows of text, in one pass
    labels: dict[str, str] = field(default_factory=_CONLL_LABELS.copy)  # the model's label -> OntoNotes'
    # For Hugging Face models only:
    window_tokens: int = 256
    min_confidence: float = 0.7  # mean over an entity's words
    patterns: dict[str, str] = field(default_factory=PATTERNS.copy)  # label -> regex; the earlier wins

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise ValueError(f"kind must be one of {', '.join(KINDS)}, not {self.kind!r}")
        if self.batch_size < 1 or self.window_tokens < 16:
            raise ValueError("batch_size must be at least 1, and window_tokens at least 16")
        if not 0 <= self.min_confidence <= 1:
            raise ValueError("min_confidence must be between 0 and 1")
        check_patterns(*self.patterns.values())
        object.__setattr__(self, "model", self.model or KINDS[self.kind].model)

    def entity(self, start: int, end: int, label: str) -> Span:
        """The model's entity under its OntoNotes label."""
        return Span(start, end, self.labels.get(label, label))


def check_parsed_language(language: str) -> None:
    """Questions from a parse need Penn tags, which only English models give, and take English word order."""
    if language.lower() not in ("en", "english"):
        raise UserError(
            f"annotator.parse makes English questions, and the model is for {language!r}; "
            "set annotator.parse=false"
        )


def check_patterns(*patterns: str) -> None:
    for pattern in patterns:
        try:
            re.compile(pattern)
        except re.error as error:
            raise ValueError(f"{pattern!r} is not a regular expression: {error}") from error


def trimmed(text: str, spans: Iterable[Span]) -> list[Span]:
    """The spans without the white space at their ends, and without those that hold nothing else."""
    pieces = ((span, text[span.start : span.end]) for span in spans)
    return [
        Span(span.end - len(piece.lstrip()), span.start + len(piece.rstrip()), span.label)
        for span, piece in pieces
        if piece.strip()
    ]
