"""Running stages: each is skipped if its fingerprint is on record, or else makes what is missing."""

import contextlib
import logging
import sys
import time
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

from uqg_ray.datasets.schemas import Row
from uqg_ray.datasets.shards import Shard, open_shard, read_rows, write_shard
from uqg_ray.distributed.resources import Node, actor_pool, cluster_nodes, training_pool
from uqg_ray.distributed.work import Task, Training, Worker
from uqg_ray.errors import UserError
from uqg_ray.identity import digest
from uqg_ray.learning import Learner, Schedule
from uqg_ray.pipeline import progress
from uqg_ray.pipeline.folder import FORMAT, Manifest, RunFolder
from uqg_ray.pipeline.recipe import Recipe

_log = logging.getLogger("uqg_ray")


class Runner(contextlib.ExitStack):
    """Starts Ray at the first stage that has work for it, and stops it on leaving."""

    def __init__(self, folder: RunFolder, recipe: Recipe) -> None:
        super().__init__()
        self.folder, self.root, self.recipe = folder, folder.root, recipe
        self._connected = False

    def connect(self) -> list[Node]:
        if not self._connected:
            from uqg_ray.distributed.session import ray_session

            self.enter_context(ray_session())
            self._connected = True
        return cluster_nodes()

    def stage(
        self, name: str, depends_on: object, build: Callable[[str], Manifest], hint: str = ""
    ) -> Manifest:
        """`build` is given the fingerprint. `hint` is for the user, should it yield no rows."""
        fingerprint = digest(FORMAT, depends_on)
        manifest = self.folder.manifest(name)
        if manifest and manifest.fingerprint == fingerprint:
            _log.info("%s: done before", name)
        else:
            self.folder.manifest_file(name).remove()
            started = time.perf_counter()
            manifest = build(fingerprint)
            manifest = replace(
                manifest, fingerprint=fingerprint, seconds=round(time.perf_counter() - started, 2)
            )
            if not manifest.rows:
                raise UserError(
                    f"the {name} stage yielded no rows{progress.reasons(manifest)}" + (hint and f"; {hint}")
                )
            self.folder.commit(name, manifest)
            _log.info("%s: %s", name, progress.summary(manifest))
        return manifest

    def map(
        self,
        name: str,
        worker: Worker,
        sources: Sequence[Any],
        *,
        limit: int | None = None,
        hint: str = "",
        review: Callable[[Manifest], Manifest] = lambda manifest: manifest,
    ) -> Manifest:
        """A shard for each source, in their order. With `limit`, only as far as that many rows."""
        settings = digest(FORMAT, worker)
        keys = [digest(settings, source.digest) for source in sources]

        def build(_: str) -> Manifest:
            tasks = [
                Task(source, f"stages/{name}/shards/{key}.parquet")
                for source, key in zip(sources, keys, strict=True)
            ]
            with contextlib.closing(self._shards(name, worker, tasks)) as made:
                shards = list(self._up_to(limit, made, worker))
            dropped = sum((Counter(shard.dropped) for shard in shards), Counter())
            return review(Manifest(rows=sum(s.rows for s in shards), dropped=dict(dropped), shards=shards))

        return self.stage(name, [keys, limit], build, hint)

    def train(
        self,
        name: str,
        learner: Callable[[], Learner],
        data: Manifest,
        schedule: Schedule,
        held_out: Callable[[Row], bool] | None = None,
    ) -> Manifest:
        """`learner` and `held_out` are dataclasses, so that they count in the fingerprint."""
        recipe, resources = self.recipe, self.recipe.resources

        def build(fingerprint: str) -> Manifest:
            path = f"stages/{name}/{fingerprint}"
            record = self.root / path / "trained.json"
            if not (record.exists() and (self.root / path / "model/config.json").exists()):
                from uqg_ray.distributed.training import train

                job = Training(
                    learner=learner,
                    root=self.root,
                    shards=data.shards,
                    held_out=held_out,
                    schedule=schedule,
                    precision=recipe.precision,
                    seed=recipe.seed,
                    zero_stage=resources.zero_stage,
                    checkpoint_seconds=resources.checkpoint_seconds,
                    folder=self.root / path,
                )
                pool = training_pool(resources, self.connect(), schedule.batch_size)
                with progress.bar(name, schedule.steps(data.rows), "step") as bar:
                    train(job, pool, partial(progress.show_training, bar))
            trained = record.read_json()
            figures = trained["figures"]
            return Manifest(
                rows=figures.pop("rows"),
                figures=figures,
                model=f"{path}/model",
                model_digest=trained["digest"],
            )

        shards = [shard.digest for shard in data.shards]
        return self.stage(name, [learner, shards, held_out, schedule, recipe.precision, recipe.seed], build)

    def _shards(self, name: str, worker: Worker, tasks: list[Task]) -> Generator[Shard, None, None]:
        """Each task's shard, in order: from the folder if it is there, else from Ray."""
        present = (self.root / f"stages/{name}/shards").names()
        missing = {task.path: task for task in tasks if task.path.rpartition("/")[2] not in present}
        made: dict[str, Shard] = {}
        # The generator starts Ray only if it is asked for a shard.
        with contextlib.closing(self._make(name, worker, [*missing.values()])) as arriving:
            for task in tasks:
                while task.path in missing and task.path not in made:
                    shard = next(arriving)
                    made[shard.path] = shard
                yield made.get(task.path) or open_shard(self.root, task.path)

    def _make(self, name: str, worker: Worker, tasks: list[Task]) -> Generator[Shard, None, None]:
        from uqg_ray.distributed.mapping import map_tasks

        pool = actor_pool(self.recipe.resources, self.connect(), len(tasks), model=worker.uses_model)
        with (
            progress.bar(name, len(tasks), "shard") as bar,
            contextlib.closing(map_tasks(worker, tasks, self.root, pool)) as shards,
        ):
            rows, started = 0, time.perf_counter()
            for shard in shards:
                rows += shard.rows
                bar.set_postfix_str(
                    f"{rows:,} rows, {rows / (time.perf_counter() - started):,.1f} a second", refresh=False
                )
                bar.update()
                yield shard

    def _up_to(self, limit: int | None, shards: Iterable[Shard], worker: Worker) -> Iterator[Shard]:
        left = limit or sys.maxsize
        for shard in shards:
            if shard.rows > left:
                path = f"{shard.path.removesuffix('.parquet')}-{left}.parquet"
                rows = islice(read_rows(self.root, [shard]), left)
                dropped = Counter(shard.dropped) + Counter({"over the limit": shard.rows - left})
                shard = write_shard(self.root, path, rows, worker.schema, dropped)
            yield shard
            if not (left := left - shard.rows):
                return
