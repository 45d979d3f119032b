"""Stanza, the paper's annotator: entities and tags, with noun phrases made from the tags."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import stanza
from stanza.resources import common

from uqg_ray.corpus.annotators.chunks import noun_phrases
from uqg_ray.corpus.annotators.interface import Annotation, AnnotatorSettings, Span
from uqg_ray.errors import UserError, first_line
from uqg_ray.identity import digest

_PROCESSORS = ("tokenize", "pos", "ner")


def fetch(settings: AnnotatorSettings) -> str:
    """The version is made of the checksums that Stanza's own index gives for the files."""
    folder, package = _location(settings.model)
    language = settings.language
    try:
        if folder == Path(common.DEFAULT_MODEL_DIR) and not _checksums(folder, language, package):
            # Unlike `stanza.download`, a pipeline also fetches the "mwt" model that tokenizing needs.
            _pipeline(settings, download_method="reuse_resources", use_gpu=False)
        checksums = _checksums(folder, language, package)
    except Exception as error:  # Stanza passes on whatever its HTTP clients raise
        raise UserError(
            f"Stanza could not supply {settings.model} for language {language} ({first_line(error)})"
        ) from error
    if not checksums:
        raise UserError(
            f"{folder} lacks Stanza's {package} models ({', '.join(_PROCESSORS)}) for language {language}"
        )
    return digest(checksums)


def _location(model: str) -> tuple[Path, str]:
    """A folder as `stanza.download` lays it out, and the package to use from it."""
    if (folder := Path(model).expanduser()).is_dir():
        return folder, "default"
    if len(folder.parts) > 1:
        raise UserError(f"the Stanza folder {model} does not exist")
    return Path(common.DEFAULT_MODEL_DIR), model


def _checksums(folder: Path, language: str, package: str) -> dict[str, str]:
    """Those of all the files that the pipeline needs, or none if one is missing."""
    index = common.load_resources_json(folder) if (folder / "resources.json").is_file() else {}
    if language not in index:
        return {}
    with common.logging_level_context("ERROR", None):
        models = common.maintain_processor_list(index, language, None, dict.fromkeys(_PROCESSORS, package))
    needed = common.flatten_processor_list(common.add_dependencies(index, language, models))
    checksums = {f"{kind}/{name}.pt": index[language][kind][name]["md5"] for kind, name in needed}
    whole = set(_PROCESSORS) <= {kind for kind, _ in needed}
    return checksums if whole and all((folder / language / file).is_file() for file in checksums) else {}


def _pipeline(settings: AnnotatorSettings, **options: object) -> Any:
    folder, package = _location(settings.model)
    return stanza.Pipeline(settings.language, str(folder), package, _PROCESSORS, verbose=False, **options)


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
        )
