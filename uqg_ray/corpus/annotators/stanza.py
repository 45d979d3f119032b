"""Stanza, the paper's annotator: entities, tags and a parse, with noun phrases made from the tags."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import stanza
from stanza.resources import common

from uqg_ray.corpus.annotators.chunks import noun_phrases
from uqg_ray.corpus.annotators.interface import (
    Annotation,
    AnnotatorSettings,
    Lemmas,
    Link,
    Span,
    check_parsed_language,
)
from uqg_ray.corpus.annotators.relations import from_universal
from uqg_ray.errors import UserError, first_line
from uqg_ray.identity import digest

_PROCESSORS = ("tokenize", "pos", "ner")
_FOR_PARSE = ("lemma", "depparse")


def fetch(settings: AnnotatorSettings) -> str:
    """The version is made of the checksums that Stanza's own index gives for the files."""
    if settings.parse:
        check_parsed_language(settings.language)
    folder, package = _location(settings.model)
    language, processors = settings.language, _processors(settings)
    try:
        if folder == Path(common.DEFAULT_MODEL_DIR) and not _checksums(folder, language, package, processors):
            # Unlike `stanza.download`, a pipeline also fetches the "mwt" model that tokenizing needs.
            _pipeline(settings, download_method="reuse_resources", use_gpu=False)
        checksums = _checksums(folder, language, package, processors)
    except Exception as error:  # Stanza passes on whatever its HTTP clients raise
        raise UserError(
            f"Stanza could not supply {settings.model} for language {language} ({first_line(error)})"
        ) from error
    if not checksums:
        raise UserError(
            f"{folder} lacks Stanza's {package} models ({', '.join(processors)}) for language {language}"
        )
    return digest(checksums)


def _processors(settings: AnnotatorSettings) -> tuple[str, ...]:
    return _PROCESSORS + _FOR_PARSE if settings.parse else _PROCESSORS


def _location(model: str) -> tuple[Path, str]:
    """A folder as `stanza.download` lays it out, and the package to use from it."""
    if (folder := Path(model).expanduser()).is_dir():
        return folder, "default"
    if len(folder.parts) > 1:
        raise UserError(f"the Stanza folder {model} does not exist")
    return Path(common.DEFAULT_MODEL_DIR), model


def _checksums(folder: Path, language: str, package: str, processors: Sequence[str]) -> dict[str, str]:
    """Those of all the files that the pipeline needs, or none if one is missing."""
    index = common.load_resources_json(folder) if (folder / "resources.json").is_file() else {}
    if language not in index:
        return {}
    with common.logging_level_context("ERROR", None):
        models = common.maintain_processor_list(index, language, None, dict.fromkeys(processors, package))
    needed = common.flatten_processor_list(common.add_dependencies(index, language, models))
    checksums = {f"{kind}/{name}.pt": index[language][kind][name]["md5"] for kind, name in needed}
    whole = set(processors) <= {kind for kind, _ in needed}
    return checksums if whole and all((folder / language / file).is_file() for file in checksums) else {}


def _pipeline(settings: AnnotatorSettings, **options: object) -> Any:
    folder, package = _location(settings.model)
    processors = _processors(settings)
    return stanza.Pipeline(settings.language, str(folder), package, processors, verbose=False, **options)


class Adapter:
    def __init__(self, settings: AnnotatorSettings, precision: str) -> None:
        fetch(settings)
        self.settings = settings
        self.pipeline = _pipeline(settings, download_method=None)

    def annotate(self, texts: Sequence[str]) -> list[Annotation]:
        return [self._annotation(document) for document in self.pipeline.bulk_process(texts)]

    def _annotation(self, document: Any) -> Annotation:
        tags = [
            Span(word.start_char, word.end_char, word.xpos or "")
            for word in document.iter_words()
            if word.start_char is not None  # a word that its token does not spell out, as in French "du"
        ]
        return Annotation(
            sentences=[Span(s.tokens[0].start_char, s.tokens[-1].end_char) for s in document.sentences],
            entities=[self.settings.entity(e.start_char, e.end_char, e.type) for e in document.entities],
            phrases=noun_phrases(tags),
            tags=tags,
            links=_links(document.sentences, self.settings.lemmas) if self.settings.parse else [],
        )


def _links(sentences: Sequence[Any], lemmas: Lemmas) -> list[Link]:
    """One for each word that has offsets. What hung from any other word hangs from the next one above."""
    links: list[Link] = []
    for sentence in sentences:
        words = sentence.words  # their heads count from 1 within the sentence, and 0 is the root's
        universal = [Link(_lemma(word), word.deprel, word.head - 1) for word in words]
        converted = from_universal(universal, [word.xpos or "" for word in words], lemmas)
        spelt = [at for at, word in enumerate(words) if word.start_char is not None]
        places = {-1: -1} | {at: place for place, at in enumerate(spelt, len(links))}
        for at in spelt:
            head = converted[at].head
            while head not in places:
                head = converted[head].head
            links.append(converted[at]._replace(head=places[head]))
    return links


def _lemma(word: Any) -> str:
    return (word.text if word.lemma in (None, "_") else word.lemma).lower()
