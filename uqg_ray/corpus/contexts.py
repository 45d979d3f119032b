"""Contexts: the paragraphs that questions are asked about."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from uqg_ray.corpus.cleaning import is_heading, tidy, without_debris
from uqg_ray.corpus.documents import read_documents
from uqg_ray.corpus.documents.document import Document
from uqg_ray.corpus.documents.records import Columns
from uqg_ray.corpus.sentences import Splitter
from uqg_ray.corpus.sources import Source, find_sources
from uqg_ray.corpus.splitting import split_paragraph
from uqg_ray.datasets.files import codec, reading
from uqg_ray.errors import UserError
from uqg_ray.identity import added, text_digest

_LONGEST_MEAN_WORD = 40  # characters
_log = logging.getLogger("uqg_ray")


class BrokenFile(UserError):
    """A file that cannot be read. The message has its name and the reason."""


@dataclass(frozen=True, kw_only=True)
class CorpusSettings:
    min_words: int = 3  # shorter paragraphs are counted and left out
    max_words: int = 200  # longer paragraphs are split at sentences
    encoding: str = "utf-8"
    text_column: str | None = None  # these three are found by name unless they are given
    id_column: str | None = None
    title_column: str | None = None
    sentences: Splitter = added(Splitter())

    def __post_init__(self) -> None:
        codec(self.encoding)
        if not 1 <= self.min_words <= self.max_words:
            raise UserError(
                f"min_words is {self.min_words}; it must be from 1 to max_words, which is {self.max_words}"
            )

    def pieces(self, paragraph: str) -> Iterable[str]:
        """A single-spaced paragraph, whole if it is short enough."""
        if paragraph.count(" ") < self.max_words:
            return [paragraph]
        return split_paragraph(paragraph, self.max_words, self.sentences)


@dataclass(frozen=True)
class Context:
    id: str  # a digest of the text
    doc_id: str
    title: str
    context: str
    position: int  # 0 opens its document; a paragraph that is too short or spoiled leaves a gap
    wiki: bool = False  # from a wiki, where a title names one article


def read_contexts(source: Source, settings: CorpusSettings, dropped: Counter[str]) -> Iterator[Context]:
    """One file's contexts in order. Damage far into a file raises BrokenFile after those before it."""
    columns = Columns(settings.text_column, settings.id_column, settings.title_column)
    with reading(source.name, BrokenFile):
        for document in read_documents(source.uri, source.name, settings.encoding, columns, dropped):
            yield from _document_contexts(document, settings, dropped)


def _document_contexts(
    document: Document, settings: CorpusSettings, dropped: Counter[str]
) -> Iterator[Context]:
    title, position = tidy(document.title), 0
    for paragraph in filter(None, map(tidy, document.paragraphs)):
        if not document.headless and (paragraph == title or is_heading(paragraph)):
            dropped["heading or fragment"] += 1
            continue
        paragraph = without_debris(paragraph, settings.sentences, dropped, wiki=document.wiki)
        words = paragraph.count(" ") + 1
        if len(paragraph) > _LONGEST_MEAN_WORD * words:
            dropped["paragraph without spaces between words"] += 1
        elif paragraph and words < settings.min_words:
            dropped["paragraph too short"] += 1
        elif paragraph:
            for text in settings.pieces(paragraph):
                yield Context(text_digest(text), document.id, title, text, position, document.wiki)
                position += 1
            continue
        position += 1
    if not position:
        dropped["document without prose"] += 1


def check_broken(broken: Sequence[str], total_files: int) -> None:
    """Stop if more than half of the files were set aside. `broken` holds their BrokenFile messages."""
    if 2 * len(broken) > total_files:
        if total_files == 1:
            raise UserError(broken[0])
        raise UserError(f"{len(broken):,} of {total_files:,} files cannot be read; the first is {broken[0]}")


def contexts(
    paths: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
    *,
    settings: CorpusSettings = CorpusSettings(),
    dropped: Counter[str] | None = None,
) -> Iterator[dict[str, str]]:
    """The contexts that a run would read, each once. `dropped` counts the rest by reason."""
    paths = [paths] if isinstance(paths, str | os.PathLike) else paths
    sources = find_sources([os.fspath(path) for path in paths])
    return _distinct_contexts(sources, settings, Counter() if dropped is None else dropped)


def _distinct_contexts(
    sources: list[Source], settings: CorpusSettings, dropped: Counter[str]
) -> Iterator[dict[str, str]]:
    seen: set[int] = set()
    broken: list[str] = []
    for source in sources:
        try:
            for found in read_contexts(source, settings, dropped):
                if (key := int(found.id, 16)) in seen:
                    dropped["duplicate"] += 1
                    continue
                seen.add(key)
                yield {"id": found.id, "doc_id": found.doc_id, "title": found.title, "context": found.context}
        except BrokenFile as error:
            broken.append(str(error))
            dropped["broken file"] += 1
            check_broken(broken, len(sources))
            _log.warning("set aside %s", error)
    if not seen:
        reasons = ", ".join(f"{reason}: {count:,}" for reason, count in dropped.most_common())
        raise UserError(f"the corpus is empty: no usable paragraph was found ({reasons or 'no text at all'})")
