"""How a training worker builds its learner. These are dataclasses, so that they count in a fingerprint."""

import re
from dataclasses import dataclass

from uqg_ray.corpus.annotators import AnnotatorSettings
from uqg_ray.datasets.schemas import Row
from uqg_ray.hub import model_folder, model_version
from uqg_ray.identity import added, seeded
from uqg_ray.learning import Learner
from uqg_ray.pipeline.folder import StoredModel
from uqg_ray.pipeline.workers.generating import load
from uqg_ray.qa.loading import load_reader, reader_class
from uqg_ray.qa.windows import WindowSettings
from uqg_ray.qg.layout import Layout
from uqg_ray.qg.learners import AssistantLearner, DiscriminatorLearner, MixedLearner, StudentLearner
from uqg_ray.qg.losses import Direction
from uqg_ray.qg.models import Generator
from uqg_ray.qg.pretrained import pretrained_discriminator, pretrained_generator


@dataclass(frozen=True)
class Pretrained:
    name: str
    version: str
    layers: int = 0

    @classmethod
    def named(cls, name: str, layers: int = 0) -> "Pretrained":
        return cls(name, model_version(name), layers)


@dataclass(frozen=True)
class NewGenerator:
    start: Pretrained | StoredModel
    layout: Layout
    distil: Direction | None = None  # for the student
    weights: dict[str, float] = added({})  # by strategy, for an assistant that learns from several

    def __call__(self) -> Learner:
        if isinstance(self.start, StoredModel):
            generator = load(Generator, self.start)
        else:
            generator = pretrained_generator(self.start.name, self.layout, self.start.layers)
        if self.weights:
            return MixedLearner(generator, self.weights)
        return StudentLearner(generator, self.distil) if self.distil else AssistantLearner(generator)


@dataclass(frozen=True)
class NewDiscriminator:
    start: Pretrained
    layout: Layout
    types: list[str]

    def __call__(self) -> Learner:
        return DiscriminatorLearner(
            pretrained_discriminator(self.start.name, self.layout, self.types, self.start.layers)
        )


@dataclass(frozen=True)
class Untrained:
    architecture: str
    sizes: object
    tagger: AnnotatorSettings
    versions: dict[str, str]  # of the vectors and the tagger


@dataclass(frozen=True)
class NewReader:
    start: Pretrained | Untrained | StoredModel
    windows: WindowSettings

    def __call__(self) -> Learner:
        start = self.start
        if isinstance(start, Untrained):
            return reader_class(start.architecture).new(start.sizes, start.tagger, self.windows)
        return load_reader(
            model_folder(start.name) if isinstance(start, Pretrained) else start.on_disk(), self.windows
        )


@dataclass(frozen=True)
class HeldOut:
    """Whole contexts are held out, so that no passage is on both sides."""

    share: float
    by_source: bool = added(False)  # a synthetic row's context may be cropped, but its id names the whole

    def __call__(self, row: Row) -> bool:
        source = re.match("[0-9a-f]{24}(?=-)", row["id"]) if self.by_source else None
        return seeded(source[0] if source else row["context"]).random() < self.share
