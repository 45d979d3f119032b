"""The one map: Ray Data hands tasks to a pool of actors, and each task becomes one shard."""

import logging
import pickle
from collections import Counter
from collections.abc import Callable, Generator, Sequence
from typing import Any, TypeVar

import ray
import ray.data

from uqg_ray.datasets.shards import Shard, write_shard
from uqg_ray.distributed.failures import unwrapping_user_errors
from uqg_ray.distributed.resources import Pool
from uqg_ray.distributed.work import Task, Worker
from uqg_ray.storage import Location

Result = TypeVar("Result")
_RETRIES = 3  # Ray's default is to restart an actor for ever


def map_tasks(
    worker: Worker, tasks: Sequence[Task], root: Location, pool: Pool
) -> Generator[Shard, None, None]:
    """Yields shards as they are committed, in any order. Closing the generator stops the actors."""
    logging.getLogger("ray.data").disabled = True
    context = ray.data.DataContext.get_current().copy()
    context.enable_progress_bars = context.print_on_execution_start = False
    with ray.data.DataContext.current(context), unwrapping_user_errors():
        items = [{"task": pickle.dumps(task)} for task in tasks]
        done = ray.data.from_items(items, override_num_blocks=len(items)).map_batches(
            _Actor,
            fn_constructor_args=(worker, root),
            batch_size=None,
            # An actor that starts first must not queue up tasks that a later one could take.
            compute=ray.data.ActorPoolStrategy(
                size=pool.size, max_tasks_in_flight_per_actor=1 if len(tasks) < 16 * pool.size else 2
            ),
            num_cpus=pool.cpus,
            num_gpus=pool.gpus,
            max_restarts=_RETRIES,
            max_task_retries=_RETRIES,
        )
        for batch in done.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
            yield from map(pickle.loads, batch["shard"].to_pylist())


def call_remotely(function: Callable[..., Result], *arguments: object) -> Result:
    """Run one function on a worker, for work that would not fit the driver."""
    with unwrapping_user_errors():
        return ray.get(ray.remote(function).remote(*arguments))


class _Actor:
    def __init__(self, worker: Worker, root: Location) -> None:
        self.worker, self.root = worker, root

    def __call__(self, batch: dict[str, Any]) -> dict[str, list[bytes]]:
        return {"shard": [pickle.dumps(self._run(pickle.loads(task))) for task in batch["task"]]}

    def _run(self, task: Task) -> Shard:
        dropped: Counter[str] = Counter()
        rows = self.worker.run(self.root, task.source, dropped)
        return write_shard(self.root, task.path, rows, self.worker.schema, dropped)
