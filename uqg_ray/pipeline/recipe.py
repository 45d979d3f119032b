"""Every setting of a run."""

from dataclasses import dataclass, field
from typing import Annotated

from pydantic import BeforeValidator, ConfigDict, Field, NonNegativeInt, PositiveFloat, PositiveInt

from uqg_ray.corpus.annotators import AnnotatorSettings
from uqg_ray.corpus.answers import AnswerSettings
from uqg_ray.corpus.contexts import CorpusSettings
from uqg_ray.distributed.resources import Resources
from uqg_ray.hardware import Inference, Precision
from uqg_ray.identity import added
from uqg_ray.learning import Schedule
from uqg_ray.qa.bidaf_model import BidafSettings
from uqg_ray.qa.loading import ARCHITECTURES, PRETRAINED
from uqg_ray.qa.windows import WindowSettings
from uqg_ray.qg.layout import Layout
from uqg_ray.qg.losses import Direction
from uqg_ray.qg.penalties import Penalties
from uqg_ray.qg.routing import Routing
from uqg_ray.strategies.copy_type import ClozeSettings
from uqg_ray.strategies.intro_cloze import IntroClozeSettings
from uqg_ray.strategies.lm_type import LMSettings
from uqg_ray.strategies.unanswerable import UnanswerableSettings
from uqg_ray.words import Punctuation

Count = Annotated[PositiveInt | None, BeforeValidator(lambda count: None if count == "all" else count)]

Share = Annotated[float, Field(ge=0, le=1)]

# The strategies that need no trained generator, each with its `Asker`.
SEED_STRATEGIES = {
    "copy": "uqg_ray.pipeline.workers.asking:AskByCopying",
    "lm": "uqg_ray.pipeline.workers.asking:AskLanguageModel",
    "related": "uqg_ray.pipeline.workers.asking:AskFromAnotherSentence",
    "intro-cloze": "uqg_ray.pipeline.workers.clozes:AskIntroClozes",
}
STRATEGIES = ("student", "teacher", *SEED_STRATEGIES)

_ENCODER = "distilbert/distilroberta-base"


@dataclass(frozen=True, kw_only=True)
class Draw:
    """How much a stage asks about."""

    contexts: Count = 120
    answers: PositiveInt = 8  # at most, in each context
    limit: Count = None  # stop at this many questions


@dataclass(frozen=True, kw_only=True)
class AssistantSettings(Draw):
    seeds: str | None = None  # one of SEED_STRATEGIES
    file: str = ""  # a QA file to take the seeds from instead
    mix: dict[str, PositiveFloat] = field(default_factory=dict)  # or others' seeds, each weighted as in Eq. 1
    model: str = _ENCODER
    start_from: str = ""  # an earlier assistant, in place of `model`
    training: Schedule = field(default_factory=Schedule)


@dataclass(frozen=True, kw_only=True)
class DiscriminatorSettings(Draw):
    model: str = _ENCODER
    layers: NonNegativeInt = 0  # of the model's to keep; 0 for all
    held_out: Annotated[float, Field(ge=0, le=0.5)] = 0.125  # the share of contexts that measure its accuracy
    training: Schedule = field(default_factory=Schedule)


@dataclass(frozen=True, kw_only=True)
class TeacherSettings(Draw):
    routing: Routing = "discriminator"
    top_k: PositiveInt = 10


@dataclass(frozen=True, kw_only=True)
class StudentSettings:
    model: str = _ENCODER
    layers: NonNegativeInt = 0
    start_from: str = ""  # an assistant, in place of `model` and `layers`
    direction: Direction = "teacher-student"
    training: Schedule = field(default_factory=Schedule)


@dataclass(frozen=True, kw_only=True)
class QuestionSettings(Draw):
    strategy: str = "student"  # one of STRATEGIES, or NAME-assistant
    file: str = ""  # a QA file to take the questions from instead
    min_score: Share = 0.0


@dataclass(frozen=True, kw_only=True)
class ReaderSettings:
    architecture: str = PRETRAINED  # one of ARCHITECTURES; any other has its settings under its own name
    model: str = _ENCODER
    bidaf: BidafSettings = field(default_factory=BidafSettings)
    windows: WindowSettings = field(default_factory=WindowSettings)
    training: Schedule = field(default_factory=Schedule)
    finetuning: Schedule = field(default_factory=Schedule)
    context_words: NonNegativeInt = 0  # synthetic contexts are cropped to about this many; 0 for whole
    seeds: tuple[str, ...] = ()  # assistants whose seeds it learns from, beside the student's questions
    student: bool = True  # false leaves the seeds alone, as a baseline

    @property
    def pretrained_model(self) -> str:
        """The model that it starts from; empty for an architecture that starts from nothing."""
        return self.model if self.architecture == PRETRAINED else ""

    @property
    def sizes(self) -> object:
        """That architecture's own settings, if it has any."""
        return getattr(self, self.architecture, None)


@dataclass(frozen=True, kw_only=True)
class RoundTripSettings:
    """A first reader, trained on seeds, answers the student's questions. The reader then starts from it."""

    seeds: tuple[str, ...] = ()  # assistants whose seeds it learns from; none for no round trip
    limit: Count = None  # of each one's
    training: Schedule = field(default_factory=Schedule)
    min_score: Share = 0.1  # the support that a question's answer needs
    adopt: Share = 1.0  # its own answer is taken where it gives that a higher probability than this


@dataclass(frozen=True, kw_only=True)
class Recipe:
    __pydantic_config__ = ConfigDict(extra="forbid", allow_inf_nan=False)

    seed: int = 0
    precision: Precision = "auto"
    int8: bool = added(False)  # with `auto` precision, for all inference but scoring, if the CPU has it
    shard_contexts: PositiveInt = 256  # about; a shard is the unit of work, and of resuming
    corpus: CorpusSettings = field(default_factory=CorpusSettings)
    annotator: AnnotatorSettings = field(default_factory=AnnotatorSettings)
    answers: AnswerSettings = field(default_factory=AnswerSettings)
    cloze: ClozeSettings = field(default_factory=ClozeSettings)
    lm: LMSettings = field(default_factory=LMSettings)
    intro_cloze: IntroClozeSettings = field(default_factory=IntroClozeSettings)
    unanswerable: UnanswerableSettings = field(default_factory=UnanswerableSettings)
    punctuation: Punctuation = field(default_factory=Punctuation)
    layout: Layout = field(default_factory=Layout)
    penalties: Penalties = field(default_factory=Penalties)
    assistants: dict[Annotated[str, Field(pattern="^[a-z0-9_]+$")], AssistantSettings] = field(
        default_factory=lambda: {"copy": AssistantSettings(seeds="copy"), "lm": AssistantSettings(seeds="lm")}
    )
    discriminator: DiscriminatorSettings = field(default_factory=DiscriminatorSettings)
    teacher: TeacherSettings = field(default_factory=TeacherSettings)
    student: StudentSettings = field(default_factory=StudentSettings)
    questions: QuestionSettings = field(default_factory=QuestionSettings)
    reader: ReaderSettings = field(default_factory=ReaderSettings)
    round_trip: RoundTripSettings = field(default_factory=RoundTripSettings)
    resources: Resources = field(default_factory=Resources)

    def __post_init__(self) -> None:
        names = list(self.assistants)
        for name, assistant in self.assistants.items():
            if not (assistant.seeds or assistant.file or assistant.mix):
                raise ValueError(f"there is no assistant {name}; to add one, give its `seeds` or `file`")
            if assistant.seeds not in (None, *SEED_STRATEGIES):
                raise ValueError(f"assistants.{name}.seeds must be one of {', '.join(SEED_STRATEGIES)}")
        if self.reader.architecture not in ARCHITECTURES:
            raise ValueError(f"reader.architecture must be one of {', '.join(ARCHITECTURES)}")
        mixed = [name for assistant in self.assistants.values() for name in assistant.mix]
        for name in (*self.reader.seeds, *self.round_trip.seeds, *mixed):
            if name not in names or self.assistants[name].mix:
                raise ValueError(f"the seeds of {name!r} are wanted, which is not an assistant with its own")
        strategies = [*STRATEGIES, *(f"{name}-assistant" for name in names)]
        if self.questions.strategy not in strategies:
            raise ValueError(f"questions.strategy must be one of {', '.join(strategies)}")
        if not (self.reader.student or self.reader.seeds):
            raise ValueError("with reader.student off, reader.seeds must name an assistant")
        starts = [(assistant.start_from, names[:i]) for i, assistant in enumerate(self.assistants.values())]
        for start, earlier in [*starts, (self.student.start_from, names)]:
            if start and start not in earlier:
                raise ValueError(f"start_from is {start!r}, which is not an assistant trained before it")

    def trained_like(self, assistant: str) -> AssistantSettings:
        """Whose model and schedule it has: its own or, for a mix, those of the first part."""
        return self.assistants[next(iter(self.assistants[assistant].mix), assistant)]

    @property
    def inference(self) -> Inference:
        return "int8" if self.int8 and self.precision == "auto" else self.precision

    @property
    def annotation_precision(self) -> Inference:
        return self.inference if self.annotator.kind == "huggingface" else self.precision

    @property
    def checks_questions(self) -> bool:
        return bool(self.round_trip.seeds and self.reader.student)

    @property
    def discriminates(self) -> bool:
        return self.teacher.routing == "discriminator"
