"""What the Ray cluster has to offer, and whether its nodes reach a run's files."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import ray
from ray._private import state
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from uqg_ray.distributed.resources import Node
from uqg_ray.distributed.session import joins_a_cluster
from uqg_ray.errors import UserError, first_line
from uqg_ray.storage import Location

Result = TypeVar("Result")
_SETTLING_SECONDS = 10  # for an earlier command's workers to hand their cores back
_MOST_NODES = 1024  # of a group that an autoscaler doesn't bound


class Cluster:
    """Make it before any stage has workers: what is in use then, such as a job's own core, stays so."""

    def __init__(self) -> None:
        deadline = time.monotonic() + _SETTLING_SECONDS
        while (held := _in_use()) and time.monotonic() < deadline:
            time.sleep(0.2)
        self._held = held
        if any(used["GPU"] for used in held.values()) and not any(node.gpus for node in self.nodes()):
            raise UserError("other work holds all the cluster's GPUs; try again when one is free")

    @property
    def elastic(self) -> bool:
        """Whether nodes may come and go."""
        return joins_a_cluster() or len(_alive()) > 1

    def nodes(self) -> list[Node]:
        running = [self._free(node) for node in _alive()]
        autoscaler = state.state.get_cluster_config()
        return running + [
            _node(group.resources, {})._replace(running=False)
            for group in (autoscaler.node_group_configs if autoscaler else ())
            for _ in range(min(group.max_count, _MOST_NODES) if group.max_count >= 0 else _MOST_NODES)
        ]

    def check_sees(self, places: Sequence[Location]) -> None:
        if self.elastic:
            for host, fault in self.on_every_node(_unseen, places):
                if fault:
                    raise UserError(
                        f"the node {host} {fault}; use object storage, or a disk that every node has mounted"
                    )

    def on_every_node(
        self, function: Callable[..., Result], *arguments: object, with_gpus: bool = False
    ) -> list[tuple[str, Result]]:
        """The name of each node that can work, with what the function gave there.

        `with_gpus` gives it the node's free GPUs, and their number as a last argument.
        """
        remote, calls = ray.remote(num_cpus=0)(function), []
        for node in _alive():
            if node["Resources"].keys() & {"CPU", "GPU"}:
                gpus = [self._free(node).gpus] * with_gpus
                there = NodeAffinitySchedulingStrategy(node["NodeID"], soft=True)  # it may die meanwhile
                placed = remote.options(scheduling_strategy=there, num_gpus=sum(gpus))
                calls.append((node["NodeManagerHostname"], placed.remote(*arguments, *gpus)))
        return [(host, ray.get(call)) for host, call in calls]

    def _free(self, node: Mapping[str, Any]) -> Node:
        return _node(node["Resources"], self._held.get(node["NodeID"], {}))


def call_remotely(function: Callable[..., Result], *arguments: object) -> Result:
    """Run one function on a worker, for work that would not fit the driver."""
    try:
        return ray.get(ray.remote(function).remote(*arguments))
    except ray.exceptions.RayTaskError as error:
        if isinstance(error.cause, UserError | OSError):
            raise error.cause from None
        raise


def _unseen(places: Sequence[Location]) -> str:
    for place in places:
        try:
            if not place.exists():
                return f"cannot see {place}"
        except OSError as error:
            return f"cannot reach {place} ({first_line(error)})"
    return ""


def _alive() -> list[dict[str, Any]]:
    return [node for node in ray.nodes() if node["Alive"]]


def _node(has: Mapping[str, float], held: Mapping[str, float]) -> Node:
    cpus, gpus = (int(has.get(kind, 0) - held.get(kind, 0)) for kind in ("CPU", "GPU"))
    return Node(cpus, gpus, has.get("memory", 0))


def _in_use() -> dict[str, dict[str, float]]:
    free = state.available_resources_per_node()
    used = {
        node["NodeID"]: {
            kind: node["Resources"].get(kind, 0) - free[node["NodeID"]].get(kind, 0)
            for kind in ("CPU", "GPU")
        }
        for node in _alive()
        if node["NodeID"] in free
    }
    return {node: amounts for node, amounts in used.items() if any(amounts.values())}
