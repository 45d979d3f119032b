"""Setting rows aside. A worker's death is played by an exception that nothing catches."""

from dataclasses import dataclass, field

import pyarrow as pa
import pytest

from uqg_ray.datasets.shards import read_rows, store_rows
from uqg_ray.distributed.attempts import make_shard
from uqg_ray.distributed.work import Task, Worker
from uqg_ray.errors import UserError
from uqg_ray.storage import Location

SCHEMA = pa.schema({"id": pa.string()})
ROWS = [{"id": str(number)} for number in range(300)]


class Death(BaseException):
    pass


@dataclass
class Mortal(Worker):
    lives: dict = field(default_factory=dict)  # how many times a row kills
    deaths: int = 0

    schema = SCHEMA

    def map(self, rows, dropped):
        for row in rows:
            if self.lives.get(row["id"]):
                self.lives[row["id"]] -= 1
                self.deaths += 1
                raise Death
            yield row


def survivors(worker, tmp_path):
    root = Location.of(tmp_path)
    [source] = store_rows(root, "in", ROWS, SCHEMA, 10_000)
    while True:
        try:
            shard = make_shard(worker, root, Task(source, "out/shard.parquet"), "job")
        except Death:
            continue
        assert (root / "out").names() == {"shard.parquet"}
        return [row["id"] for row in read_rows(root, [shard])], shard.dropped


def test_only_the_fatal_rows_are_lost_and_few_workers_with_them(tmp_path):
    worker = Mortal({"0": 99, "217": 99})
    ids, dropped = survivors(worker, tmp_path)
    assert ids == [row["id"] for row in ROWS if row["id"] not in ("0", "217")]
    assert dropped == {"killed its worker": 2}
    assert worker.deaths <= 10


def test_a_row_is_not_blamed_for_machines_that_die_under_it(tmp_path):
    assert survivors(Mortal({"17": 5}), tmp_path) == ([row["id"] for row in ROWS], {})


def test_when_every_row_kills_the_command_ends(tmp_path):
    worker = Mortal({row["id"]: 99 for row in ROWS})
    with pytest.raises(UserError, match="workers keep dying"):
        survivors(worker, tmp_path)
    assert worker.deaths < 15


def test_the_only_unit_of_a_shard_is_never_set_aside(tmp_path):
    worker = Mortal({"17": 99})
    worker.units = lambda items: [items]
    with pytest.raises(UserError, match="workers keep dying"):
        survivors(worker, tmp_path)
