import os
import signal
import time
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa
import pytest

from uqg_ray.datasets.shards import read_rows, store_rows
from uqg_ray.distributed.resources import Node, Pool, Resources, actor_pool, check_room, training_pool
from uqg_ray.distributed.session import log_folder
from uqg_ray.distributed.work import Worker
from uqg_ray.errors import UserError
from uqg_ray.pipeline.folder import RunFolder
from uqg_ray.pipeline.recipe import Recipe
from uqg_ray.pipeline.runner import Runner

SCHEMA = pa.schema({"id": pa.string(), "value": pa.int64()})
ROWS = [{"id": str(i), "value": i} for i in range(60)]
DOUBLED = [row | {"value": 2 * row["value"]} for row in ROWS]


@dataclass(frozen=True)
class Multiply(Worker):
    """Notes each shard that it starts in `log`, and meets `fate` at row 50."""

    factor: int
    log: Path = field(compare=False)
    fate: str = field(default="", compare=False)

    schema = SCHEMA

    def map(self, rows, dropped):
        first_try = not self.log.exists() or rows[0]["id"] not in self.log.read_text().split()
        with self.log.open("a") as log:
            print(rows[0]["id"], file=log)
        for row in rows:
            if row["value"] == 50 and self.fate == "raise":
                raise UserError("row 50 is bad")
            if row["value"] == 50 and (self.fate == "always die" or (self.fate == "die" and first_try)):
                os.kill(os.getpid(), signal.SIGKILL)
            if self.factor:
                yield row | {"value": row["value"] * self.factor}
            else:
                dropped["zero"] += 1


@pytest.fixture
def multiply(ray, tmp_path):
    def multiply(factor=2, fate="", actors=0, limit=None, rows=ROWS):
        """The rows that come out, and how many shards were started to get them."""
        folder, log = RunFolder(tmp_path / "run"), tmp_path / "log"
        log.write_text("")
        shards = store_rows(folder.root, "input", rows, SCHEMA, 10)
        with Runner(folder, Recipe(resources=Resources(actors=actors))) as runner:
            manifest = runner.map("multiply", Multiply(factor, log, fate), shards, limit=limit)
        return list(read_rows(folder.root, manifest.shards)), len(log.read_text().split())

    return multiply


def test_a_failed_stage_resumes_shard_by_shard_with_any_number_of_actors(multiply, tmp_path):
    with pytest.raises(UserError, match=r"^row 50 is bad$"):
        multiply(fate="raise", actors=1)
    finished = len(list(tmp_path.glob("run/stages/multiply/shards/*.parquet")))
    shards = len(list(tmp_path.glob("run/input/*.parquet")))
    assert finished >= 4
    assert multiply(actors=3) == (DOUBLED, shards - finished)
    assert multiply() == (DOUBLED, 0)
    (tmp_path / "run/stages/multiply/manifest.json").unlink()
    assert multiply() == (DOUBLED, 0)
    assert multiply(limit=25) == (DOUBLED[:25], 0)


def test_new_rows_and_new_settings_redo_only_what_they_touch(multiply):
    rows, shards = multiply(rows=ROWS[:55])
    rows, redone = multiply()
    assert rows == DOUBLED
    assert 0 < redone <= 2 < shards
    assert multiply(factor=3)[0][1]["value"] == 3
    assert multiply() == (DOUBLED, 0)


def test_a_killed_actor_costs_one_shard_and_doubles_no_row(multiply):
    assert multiply(fate="die")[0] == DOUBLED


def test_a_row_that_always_kills_its_actor_is_set_aside_and_counted(multiply, tmp_path):
    assert multiply(fate="always die")[0] == DOUBLED[:50] + DOUBLED[51:]
    assert RunFolder(tmp_path / "run").manifest("multiply").dropped == {"killed its worker": 1}


def test_a_stage_without_rows_says_why(multiply):
    with pytest.raises(UserError, match=r"the multiply stage yielded no rows \(zero: 60\)"):
        multiply(factor=0)


def test_pools_follow_the_hardware():
    laptop, cluster = [Node(8, 0, 7 << 30)], [Node(4, 0, 16 << 30), Node(32, 4, 200 << 30)]
    assert actor_pool(Resources(), laptop, 100, model=True) == Pool(2, 4, 0, 3 << 30)
    assert actor_pool(Resources(), laptop, 100, model=False) == Pool(8, 1, 0)
    assert actor_pool(Resources(actors=12), laptop, 100, model=True) == Pool(12, 0.5, 0, 3 << 30)
    assert actor_pool(Resources(gpus_per_actor=0.5), cluster, 100, model=True) == Pool(8, 0, 0.5)
    assert training_pool(Resources(), laptop, 16) == Pool(1, 8, 0)
    assert training_pool(Resources(), cluster, 16) == Pool(4, 0, 1)
    with pytest.raises(UserError, match="room for 4"):
        check_room(Resources(train_workers=5), cluster)
    assert training_pool(Resources(train_workers=5), cluster, 16) == Pool(4, 0, 1)  # as after losing a node
    with pytest.raises(UserError, match="memory has room for 14"):
        training_pool(Resources(train_workers=64), laptop, 16)
    assert actor_pool(Resources(), cluster, 100, model=True, gpu_share=0.25) == Pool(16, 0, 0.25)
    assert actor_pool(Resources(), cluster, 100, model=True, gpu_share=0) == Pool(36, 1, 0, 3 << 30)


def test_gpus_that_an_autoscaler_would_start_count_as_there():
    nodes = [Node(0, 0, 16 << 30), *[Node(12, 1, 48 << 30, running=False)] * 8]
    assert actor_pool(Resources(), nodes, 100, model=True) == Pool(1, 0, 1)
    assert actor_pool(Resources(), nodes, 100, model=False) == Pool(12, 1, 0)
    assert training_pool(Resources(train_workers=8), nodes, 16) == Pool(8, 0, 1)
    with pytest.raises(UserError, match="room for 8"):
        check_room(Resources(train_workers=9), nodes)
    with pytest.raises(UserError, match="no free CPU"):
        actor_pool(Resources(), nodes[:1], 100, model=False)


def test_the_clusters_notices_go_to_a_file_and_not_to_stdout(ray, capsys):
    from ray._private import utils, worker

    file, deadline = log_folder() / "uqg-notices.log", time.monotonic() + 30
    while not (file.exists() and "An actor was killed." in file.read_text()):
        assert time.monotonic() < deadline
        utils.push_error_to_driver(worker.global_worker, "test", "An actor was killed.")
        time.sleep(0.2)
    assert not capsys.readouterr().out
