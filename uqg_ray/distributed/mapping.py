"""The one map: Ray Data hands tasks to a pool of actors, and each task becomes one shard."""

import pickle
import socket
import threading
import uuid
from collections.abc import Generator, Sequence
from typing import Any

import ray.data

from uqg_ray import hub
from uqg_ray.datasets.shards import Shard
from uqg_ray.distributed.attempts import make_shard
from uqg_ray.distributed.resources import Pool
from uqg_ray.distributed.session import keep_off_the_terminal
from uqg_ray.distributed.work import Task, Worker
from uqg_ray.errors import UserError
from uqg_ray.storage import Location

_ONE_CONTEXT = threading.Lock()  # Ray Data's current context is the process's, and trials share a process


def map_tasks(
    worker: Worker, tasks: Sequence[Task], root: Location, pool: Pool, *, grows: bool = False
) -> Generator[Shard, None, None]:
    """Yields shards as they are committed, in any order. Closing the generator stops the actors.

    A pool that `grows` takes up cores and GPUs as they come free, and asks an autoscaler for more.
    """
    keep_off_the_terminal("ray.data")
    # An actor that starts first must not queue up tasks that a later one could take.
    queue = 1 if len(tasks) < 16 * pool.size else 2
    sizes = (
        {"min_size": 1, "initial_size": pool.size, "max_size": len(tasks)} if grows else {"size": pool.size}
    )
    with _ONE_CONTEXT:
        context = ray.data.DataContext.get_current().copy()
        context.enable_progress_bars = context.print_on_execution_start = False
        context.execution_no_progress_timeout_s = -1  # one shard of a large dump can take hours
        context.autoscaling_config.actor_pool_util_upscaling_threshold = 0.9  # whenever all are busy
        with ray.data.DataContext.current(context):
            items = [{"task": pickle.dumps(task)} for task in tasks]
            done = ray.data.from_items(items, override_num_blocks=len(items)).map_batches(
                _Actor,
                fn_constructor_args=(worker, root, uuid.uuid4().hex, hub.REVISIONS),
                batch_size=None,
                compute=ray.data.ActorPoolStrategy(**sizes, max_tasks_in_flight_per_actor=queue),
                num_cpus=pool.cpus,
                num_gpus=pool.gpus,
                memory=pool.memory if grows and pool.memory else None,
            )
    for batch in done.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
        for outcome in map(pickle.loads, batch["outcome"].to_pylist()):
            if isinstance(outcome, Exception):
                raise outcome
            yield outcome


class _Actor:
    def __init__(self, worker: Worker, root: Location, job: str, revisions: dict[str, str]) -> None:
        self.worker, self.root, self.job = worker, root, job
        hub.REVISIONS.update(revisions)

    def __call__(self, batch: dict[str, Any]) -> dict[str, list[bytes]]:
        try:
            if self.root.is_local and not self.root.exists():  # on a node that joined after the check
                raise UserError(f"the node {socket.gethostname()} cannot see {self.root}")
            outcomes: list[object] = [
                make_shard(self.worker, self.root, pickle.loads(task), self.job) for task in batch["task"]
            ]
        except (UserError, OSError) as error:  # raised, it would reach the driver as the text of a traceback
            outcomes = [error]
        return {"outcome": [pickle.dumps(outcome) for outcome in outcomes]}
