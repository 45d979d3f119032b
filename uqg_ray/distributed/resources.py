"""How many workers a stage gets, and what each holds."""

import sys
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from uqg_ray.errors import UserError

MODEL_MEMORY = 3 << 30  # what a worker with a model is allowed, on a CPU
_LEAST_MEMORY = 512 << 20  # a worker that has imported torch


@dataclass(frozen=True, kw_only=True)
class Resources:
    """None of these changes a result, so changing one redoes nothing."""

    actors: int = 0  # for a map stage; 0 for as many as fit
    gpus_per_actor: float = 0.0  # 0 for a share that suits the stage's model
    train_workers: int = 0  # 0 for one on each GPU, or one with all of a machine's cores
    zero_stage: Literal[0, 1, 2, 3] = 0
    checkpoint_seconds: float = 300.0
    slots: int = 0  # questions that an actor decodes at once; 0 to suit the device
    outage_seconds: float = 900.0  # how long to wait for storage that has stopped answering
    monitors: dict[Literal["tensorboard", "wandb"], dict[str, Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if min(self.actors, self.train_workers, self.slots, self.checkpoint_seconds, self.outage_seconds) < 0:
            raise ValueError("counts and times can't be negative")
        if not 0 <= self.gpus_per_actor <= 1:
            raise ValueError("gpus_per_actor must be from 0 to 1")


class Node(NamedTuple):
    cpus: int
    gpus: int
    memory: float
    running: bool = True  # false for one of those that an autoscaler may have


class Pool(NamedTuple):
    size: int
    cpus: float  # for each worker
    gpus: float
    memory: float = 0  # that each reserves, where the pool may grow


def actor_pool(
    resources: Resources, nodes: list[Node], tasks: int, *, model: bool, gpu_share: float = 1.0
) -> Pool:
    """Actors read and write their own shards, so no CPU has to be left free for Ray Data's tasks."""
    if model and gpu_share and any(node.gpus for node in nodes):
        share = resources.gpus_per_actor or gpu_share
        return Pool(min(tasks, _on_gpus(resources.actors, nodes, int(1 / share))), 0, share)
    nodes = _with_cpus(nodes, resources.actors, "actors")
    room = sum(
        min(node.cpus, max(1, int(node.memory // MODEL_MEMORY))) if model else node.cpus for node in nodes
    )
    size = min(tasks, resources.actors or room)
    cpus = _cpus_each(size, nodes)
    if not model:
        return Pool(size, min(cpus, 1), 0)
    return Pool(size, cpus, 0, min(MODEL_MEMORY, *(int(node.memory) for node in nodes)))


def training_pool(resources: Resources, nodes: list[Node], batch_size: int) -> Pool:
    if any(node.gpus for node in nodes):
        return Pool(min(batch_size, _on_gpus(resources.train_workers, nodes, 1)), 0, 1)
    size = resources.train_workers or 1
    return Pool(size, _cpus_each(size, _with_cpus(nodes, size, "train_workers")), 0)


def check_room(resources: Resources, nodes: list[Node]) -> None:
    """Refuses counts that no stage could have. A stage with less room, then or later, takes what fits."""
    pools = {
        "actors": actor_pool(resources, nodes, sys.maxsize, model=True, gpu_share=0.25),
        "train_workers": training_pool(resources, nodes, sys.maxsize),
    }
    for setting, pool in pools.items():
        if (wanted := getattr(resources, setting)) > pool.size:
            raise UserError(
                f"resources.{setting} is {wanted}, and the cluster's GPUs have room for {pool.size}"
            )


def _on_gpus(wanted: int, nodes: list[Node], each: int) -> int:
    running, possible = (each * sum(n.gpus for n in nodes if n.running == flag) for flag in (True, False))
    return min(wanted, max(running, possible)) or running or 1


def _with_cpus(nodes: list[Node], wanted: int, setting: str) -> list[Node]:
    """Those that run or, failing any, one that an autoscaler would start."""
    able = [node for node in nodes if node.cpus]
    if not (able := [node for node in able if node.running] or able[:1]):
        raise UserError("the Ray cluster has no free CPU to work on")
    if wanted > (room := max(1, int(sum(node.memory for node in able) // _LEAST_MEMORY))):
        raise UserError(f"resources.{setting} is {wanted}, and the cluster's memory has room for {room}")
    return able


def _cpus_each(workers: int, nodes: list[Node]) -> float:
    """The most cores that each worker can have and still all be placed; a fraction if they must share."""
    shares = [*range(max(node.cpus for node in nodes), 0, -1), *(0.5**halvings for halvings in range(1, 12))]
    return next(share for share in shares if sum(node.cpus // share for node in nodes) >= workers)
