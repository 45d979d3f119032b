"""What the map and the training loop are given. Importing this does not import Ray."""

from collections import Counter
from collections.abc import Callable, Iterable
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
    def gpu_share(self) -> float:
        """Of a GPU, for one actor's model. 0 keeps it on the CPU."""
        return 1.0

    @property
    def schema(self) -> pa.Schema:
        raise NotImplementedError

    def items(self, root: Location, source: Any) -> list[Any]:
        """What a task's source holds: a shard's rows, unless a subclass reads something else."""
        return list(read_rows(root, [source]))

    def units(self, items: list[Any]) -> list[list[Any]]:
        """The smallest runs of items that give the same rows alone as in their shard."""
        return [[item] for item in items]

    def lose(self, unit: list[Any]) -> None:
        """Raises if the stage may not go on without a unit that kills its worker."""

    def map(self, items: list[Any], /, dropped: Counter[str]) -> Iterable[Row]:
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
    monitors: dict[str, dict[str, Any]]  # DeepSpeed's settings for each
    folder: Location  # gets progress.json and checkpoint/ on the way, then model/ and, last, trained.json
