"""Making a shard though some of its rows kill the worker.

A note beside the shard counts the tries that never ended. A stretch of rows that has cost a worker is tried
in parts, until a single row is to blame.
"""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from uqg_ray.datasets.schemas import Row
from uqg_ray.datasets.shards import Shard, write_shard
from uqg_ray.distributed.work import Task, Worker
from uqg_ray.errors import UserError
from uqg_ray.storage import Location

FATAL = "killed its worker"
_PARTS = 8
_DEATHS = 2  # before a shard is split or a row is blamed: one may be the machine's
_MOST_SET_ASIDE = 3  # in a shard; beyond that, or if it is all of them, the rows are not the cause


def make_shard(worker: Worker, root: Location, task: Task, job: str) -> Shard:
    """`job` tells this pool's notes from those of an earlier command, which start afresh."""
    note = root / f"{task.path}.attempts"
    unfinished: Counter[str] = Counter((note.read_json() or {}).get(job, {}))
    units, dropped = worker.units(worker.items(root, task.source)), Counter[str]()

    def rows(first: int, part: list[Any]) -> Iterator[Row]:
        key = f"{first}+{len(part)}"
        if unfinished[key] < (_DEATHS if len(part) in (1, len(units)) else 1):
            unfinished[key] += 1
            note.write_json({job: unfinished})
            yield from worker.map([item for unit in part for item in unit], dropped)
            unfinished[key] -= 1
        elif len(part) > 1:
            size = -(-len(part) // _PARTS)
            for at in range(0, len(part), size):
                yield from rows(first + at, part[at : at + size])
        else:
            worker.lose(part[0])
            dropped[FATAL] += 1
            if dropped[FATAL] > min(_MOST_SET_ASIDE, len(units) - 1):
                raise UserError(
                    f"workers keep dying while they make {task.path}; they may be short of memory"
                )

    shard = write_shard(root, task.path, rows(0, units), worker.schema, dropped)
    note.remove()
    return shard
