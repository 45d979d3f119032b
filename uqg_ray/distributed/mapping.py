"""The one map: Ray Data hands tasks to a pool of actors, and each task becomes one shard."""

import pickle
import uuid
from collections import Counter
from collections.abc import Callable, Generator, Sequence
from typing import Any, TypeVar

import ray
import ray.data

from uqg_ray.datasets.shards import Shard, write_shard
from uqg_ray.distributed.resources import Pool
from uqg_ray.distributed.session import keep_off_the_terminal
from uqg_ray.distributed.work import Task, Worker
from uqg_ray.errors import UserError
from uqg_ray.storage import Location

Result = TypeVar("Result")
_ATTEMPTS = 3  # Ray would restart an actor, and give it the same task, for ever


def map_tasks(
    worker: Worker, tasks: Sequence[Task], root: Location, pool: Pool
) -> Generator[Shard, None, None]:
    """Yields shards as they are committed, in any order. Closing the generator stops the actors."""
    keep_off_the_terminal("ray.data")
    context = ray.data.DataContext.get_current().copy()
    context.enable_progress_bars = context.print_on_execution_start = False
    context.execution_no_progress_timeout_s = -1  # one shard of a large dump can take hours
    with ray.data.DataContext.current(context):
        items = [{"task": pickle.dumps(task)} for task in tasks]
        done = ray.data.from_items(items, override_num_blocks=len(items)).map_batches(
            _Actor,
            fn_constructor_args=(worker, root, uuid.uuid4().hex),
            batch_size=None,
            # An actor that starts first must not queue up tasks that a later one could take.
            compute=ray.data.ActorPoolStrategy(
                size=pool.size, max_tasks_in_flight_per_actor=1 if len(tasks) < 16 * pool.size else 2
            ),
            num_cpus=pool.cpus,
            num_gpus=pool.gpus,
        )
        for batch in done.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
            for outcome in map(pickle.loads, batch["outcome"].to_pylist()):
                if isinstance(outcome, UserError):
                    raise outcome
                yield outcome


def call_remotely(function: Callable[..., Result], *arguments: object) -> Result:
    """Run one function on a worker, for work that would not fit the driver."""
    return ray.get(ray.remote(function).remote(*arguments))


class _Actor:
    def __init__(self, worker: Worker, root: Location, job: str) -> None:
        self.worker, self.root, self.job = worker, root, job

    def __call__(self, batch: dict[str, Any]) -> dict[str, list[bytes]]:
        try:
            outcomes: list[object] = [self._run(pickle.loads(task)) for task in batch["task"]]
        except UserError as error:  # raised, it would reach the driver as the text of a traceback
            outcomes = [error]
        return {"outcome": [pickle.dumps(outcome) for outcome in outcomes]}

    def _run(self, task: Task) -> Shard:
        record = self.root / f"{task.path}.attempts"  # outlives an actor that the task kills
        attempts = (record.read_json() or {}).get(self.job, 0)
        if attempts == _ATTEMPTS:
            raise UserError(f"{attempts} workers died making {task.path}; they may be short of memory")
        record.write_json({self.job: attempts + 1})
        dropped: Counter[str] = Counter()
        rows = self.worker.run(self.root, task.source, dropped)
        shard = write_shard(self.root, task.path, rows, self.worker.schema, dropped)
        record.remove()
        return shard
