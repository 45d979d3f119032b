"""How many workers a stage gets, and what each holds."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from uqg_ray.errors import UserError

_ACTOR_MEMORY = 3 << 30


@dataclass(frozen=True, kw_only=True)
class Resources:
    """None of these changes a result, so changing one redoes nothing."""

    actors: int = 0  # for a map stage; 0 for as many as fit
    gpus_per_actor: float = 1.0
    train_workers: int = 0  # 0 for one on each GPU, or one with all of a machine's cores
    zero_stage: Literal[0, 1, 2, 3] = 0
    checkpoint_seconds: float = 300.0
    slots: int = 0  # questions that an actor decodes at once; 0 to suit the device

    def __post_init__(self) -> None:
        if min(self.actors, self.train_workers, self.slots, self.checkpoint_seconds) < 0:
            raise ValueError("counts and times can't be negative")
        if not 0 < self.gpus_per_actor <= 1:
            raise ValueError("gpus_per_actor must be above 0 and at most 1")


class Node(NamedTuple):
    cpus: int
    gpus: int
    memory: float


class Pool(NamedTuple):
    size: int
    cpus: float  # for each worker
    gpus: float


def cluster_nodes() -> list[Node]:
    import ray

    alive = (node["Resources"] for node in ray.nodes() if node["Alive"])
    return [Node(int(has.get("CPU", 0)), int(has.get("GPU", 0)), has.get("memory", 0)) for has in alive]


def actor_pool(resources: Resources, nodes: list[Node], tasks: int, *, model: bool) -> Pool:
    """Actors read and write their own shards, so no CPU has to be left free for Ray Data's tasks."""
    if model and any(node.gpus for node in nodes):
        room = sum(node.gpus for node in nodes) * int(1 / resources.gpus_per_actor)
        return Pool(
            min(tasks, _granted(resources.actors, room, "resources.actors")), 0, resources.gpus_per_actor
        )
    room = sum(
        min(node.cpus, max(1, int(node.memory // _ACTOR_MEMORY))) if model else node.cpus for node in nodes
    )
    size = min(tasks, resources.actors or room)
    cpus = _cpus_each(size, nodes)
    return Pool(size, cpus if model else min(cpus, 1), 0)


def training_pool(resources: Resources, nodes: list[Node], batch_size: int) -> Pool:
    if gpus := sum(node.gpus for node in nodes):
        return Pool(min(batch_size, _granted(resources.train_workers, gpus, "resources.train_workers")), 0, 1)
    size = resources.train_workers or 1
    return Pool(size, _cpus_each(size, nodes), 0)


def _granted(wanted: int, room: int, setting: str) -> int:
    if wanted > room:
        raise UserError(f"{setting} is {wanted}, and the cluster's GPUs have room for {room}")
    return wanted or room


def _cpus_each(workers: int, nodes: list[Node]) -> float:
    """The most cores that each worker can have and still all be placed; a fraction if they must share."""
    if not (largest := max(node.cpus for node in nodes)):
        raise UserError("the Ray cluster has no node with a CPU to work on")
    shares = [*range(largest, 0, -1), *(0.5**halvings for halvings in range(1, 12))]
    return next(share for share in shares if sum(node.cpus // share for node in nodes) >= workers)
