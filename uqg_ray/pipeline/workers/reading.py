"""From files to contexts, and from contexts to annotations."""

import pickle
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

from uqg_ray.corpus.annotators import Annotator, AnnotatorSettings, load_annotator
from uqg_ray.corpus.contexts import BrokenFile, CorpusSettings, read_contexts
from uqg_ray.corpus.sentences import Splitter
from uqg_ray.corpus.sources import Source
from uqg_ray.datasets.files import is_remote, locate
from uqg_ray.datasets.schemas import Row
from uqg_ray.distributed.work import Worker
from uqg_ray.errors import UserError
from uqg_ray.identity import added, digest, text_digest
from uqg_ray.pipeline.workers.rows import ANNOTATED, CONTEXTS
from uqg_ray.storage import Location

if TYPE_CHECKING:
    from uqg_ray.hardware import Inference

BROKEN = "set aside "  # opens the reason under which a broken file is counted
_GROUP_BYTES = 8 << 20
_GROUP_FILES = 64  # on average


@dataclass(frozen=True)
class Files:
    """Files that are read as one task."""

    sources: list[Source]

    @property
    def digest(self) -> str:
        return digest([(source.name, source.stamp) for source in self.sources])


def grouped(sources: Sequence[Source]) -> list[Files]:
    """Names decide where a group ends, so a new file leaves the other groups as they were."""
    groups, size = [Files([])], 0
    for source in sources:
        groups[-1].sources.append(source)
        size += source.size
        if size >= _GROUP_BYTES or int(text_digest(source.name), 16) % _GROUP_FILES == 0:
            groups.append(Files([]))
            size = 0
    return [group for group in groups if group.sources]


@dataclass(frozen=True)
class Read(Worker):
    settings: CorpusSettings
    first: int = added(0)  # stop after this many contexts; 0 for all

    schema = CONTEXTS

    def items(self, root: Location, source: Files) -> list[Source]:
        return source.sources

    def map(self, files: list[Source], dropped: Counter[str]) -> Iterator[Row]:
        return islice(self._contexts(files, dropped), self.first or None)

    def lose(self, unit: list[Source]) -> None:
        raise UserError(f"workers keep dying while they read {unit[0].name}; run it again, or leave that out")

    def _contexts(self, files: list[Source], dropped: Counter[str]) -> Iterator[Row]:
        for file in files:
            try:
                try:
                    yield from self._whole(file, dropped)
                except BrokenFile:
                    if not is_remote(file.uri):
                        raise
                    filesystem, path = locate(file.uri)
                    filesystem.open(
                        path, "rb"
                    ).close()  # raises while the storage is at fault, and not the file
                    yield from self._whole(file, dropped)
            except BrokenFile as error:
                dropped[f"{BROKEN}{error}"] += 1

    def _whole(self, file: Source, dropped: Counter[str]) -> Iterator[Row]:
        """Damage may show late in a file, so its contexts wait on disk until it has been read through."""
        with tempfile.SpooledTemporaryFile(_GROUP_BYTES) as spool:
            own: Counter[str] = Counter()
            try:
                for context in islice(read_contexts(file, self.settings, own), self.first or None):
                    pickle.dump(vars(context), spool)
            except BrokenFile as error:
                if isinstance(error.__cause__, FileNotFoundError):
                    raise UserError(
                        f"a worker cannot see {file.uri}; every node must reach the corpus"
                    ) from None
                raise
            dropped.update(own)
            end = spool.tell()
            spool.seek(0)
            while spool.tell() < end:
                yield pickle.load(spool)


@dataclass(frozen=True)
class Annotate(Worker):
    settings: AnnotatorSettings
    version: str
    precision: "Inference"
    splitter: Splitter = added(Splitter())

    schema = ANNOTATED
    uses_model = True

    @property
    def gpu_share(self) -> float:
        return 0.0 if self.settings.kind == "spacy" else 0.25

    @cached_property
    def annotator(self) -> Annotator:
        return load_annotator(self.settings, self.precision, self.splitter)

    def map(self, rows: list[Row], dropped: Counter[str]) -> Iterator[Row]:
        annotations = self.annotator.annotate([row["context"] for row in rows])
        return (row | vars(annotation) for row, annotation in zip(rows, annotations, strict=True))
