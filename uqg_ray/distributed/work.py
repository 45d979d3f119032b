"""What the map and the training loop are given. Importing this does not import Ray."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import pyarrow as pa

from uqg_ray.datasets.schemas import Row
from uqg_ray.datasets.shards import Shard, read_rows
from uqg_ray.storage import Location

if TYPE_CHECKING:
    from uqg_ray.hardware import Precision
    from uqg_ray.learning import Learner, Schedule


class Worker:
    """The work of a map stage. Subclasses are dataclasses, whose fields are the stage's fingerprint.

    Models load at first use, in the actor, so that a failure to load is an ordinary error.
    """

    uses_model: ClassVar[bool] = False

    @property
    def schema(self) -> pa.Schema:
        raise NotImplementedError

    def run(self, root: Location, source: Any, dropped: Counter[str]) -> Iterator[Row]:
        """A task's rows. Its source is a shard, unless a subclass reads something else."""
        yield from self.map(list(read_rows(root, [source])), dropped)

    def map(self, rows: list[Row], dropped: Counter[str]) -> Iterable[Row]:
        raise NotImplementedError


class Task(NamedTuple):
    source: Any
    path: str  # of the shard to write


@dataclass(frozen=True, kw_only=True)
class Training:
    learner: "Callable[[], Learner]"
    root: Location
    shards: list[Shard]
    held_out: Callable[[Row], bool] | None = None
    schedule: "Schedule"
    precision: "Precision"
    seed: int
    zero_stage: int
    checkpoint_seconds: float
    folder: Location  # gets progress.json and checkpoint/ on the way, then model/ and, last, trained.json
