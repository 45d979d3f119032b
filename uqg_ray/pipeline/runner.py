"""Running stages: each is skipped if its fingerprint is on record, or else makes what is missing."""

import contextlib
import logging
import sys
import time
import uuid
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar

from uqg_ray.datasets.schemas import Row
from uqg_ray.datasets.shards import Shard, open_shard, read_batches, read_rows, write_shard
from uqg_ray.distributed.attempts import make_shard
from uqg_ray.distributed.resources import Node, Pool, actor_pool, check_room, training_pool
from uqg_ray.distributed.work import Task, Training, Worker
from uqg_ray.errors import UserError
from uqg_ray.identity import digest
from uqg_ray.learning import Learner, Schedule
from uqg_ray.pipeline import progress
from uqg_ray.pipeline.folder import FORMAT, Manifest, RunFolder
from uqg_ray.pipeline.lease import Lease
from uqg_ray.pipeline.recipe import Recipe
from uqg_ray.storage import Location

if TYPE_CHECKING:
    from uqg_ray.distributed.cluster import Cluster

Result = TypeVar("Result")
_log = logging.getLogger("uqg_ray")


class Runner(contextlib.ExitStack):
    """Starts Ray at the first stage that has work for it, and stops it on leaving."""

    skipping_level = logging.INFO  # at which it tells of stages that were done before

    def __init__(self, folder: RunFolder, recipe: Recipe, *, shared: Sequence[Location] = ()) -> None:
        """`shared` is what every node must see, beside the run folder."""
        super().__init__()
        self.folder, self.root, self.recipe, self.shared = folder, folder.root, recipe, shared
        self.lease = Lease(folder.root)
        self.made = 0  # shards, checkpoints and stages: whether the run is getting anywhere
        self._checkpoints = {0}  # the times of those that training has resumed from

    @cached_property
    def cluster(self) -> "Cluster":
        """Whatever can never work there is refused now, and not when its stage comes."""
        from uqg_ray.distributed.cluster import Cluster
        from uqg_ray.distributed.session import log_folder, ray_session

        self.enter_context(ray_session())
        self.folder.note("logs", str(log_folder()))
        cluster = Cluster()
        check_room(self.recipe.resources, cluster.nodes())
        cluster.check_sees([place for place in (self.lease.file, *self.shared) if place.exists()])
        return cluster

    def nodes(self) -> list[Node]:
        return self.cluster.nodes()

    def may_grow(self) -> bool:
        return self.cluster.elastic and not self.recipe.resources.actors

    def call(self, function: Callable[..., Result], *arguments: object) -> Result:
        from uqg_ray.distributed.cluster import call_remotely

        self.nodes()  # which starts Ray
        return call_remotely(function, *arguments)

    def discard(self, name: str, is_stale: Callable[[Shard], bool]) -> None:
        """Remove shards of a map stage, so that they are made again."""
        for file in (self.root / (folder := f"stages/{name}/shards")).names():
            if file.endswith(".parquet") and is_stale(open_shard(self.root, f"{folder}/{file}")):
                (self.root / folder / file).remove()

    def holds_unanswerable(self, data: Manifest) -> bool:
        columns = (
            batch["answers"].field("text") for batch in read_batches(self.root, data.shards, ["answers"])
        )
        return any(0 in texts.value_lengths().to_pylist() for texts in columns)

    def record_of(self, stage: str, fingerprint: str) -> str:
        """The name under which a stage's manifest is kept."""
        return stage

    def stage(
        self, name: str, depends_on: object, build: Callable[[str], Manifest], hint: str = ""
    ) -> Manifest:
        """`build` is given the fingerprint. `hint` is for the user, should it yield no rows."""
        fingerprint = digest(FORMAT, depends_on)
        record = self.record_of(name, fingerprint)
        if manifest := self.folder.manifest(record, fingerprint):
            _log.log(self.skipping_level, "%s: done before", name)
        else:
            self.folder.manifest_file(record).remove()
            self.lease.progress, started = {"stage": name}, time.perf_counter()
            manifest = build(fingerprint)
            manifest = replace(
                manifest, fingerprint=fingerprint, seconds=round(time.perf_counter() - started, 2)
            )
            if not manifest.rows:
                raise UserError(
                    f"the {name} stage yielded no rows{progress.reasons(manifest)}" + (hint and f"; {hint}")
                )
            self.lease.check()
            self.folder.commit(record, manifest)
            self.made += 1
            _log.info("%s: %s", name, progress.summary(manifest))
        self.folder.mark_done(name)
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
            return review(Manifest.of(shards))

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

                saved = (self.root / path / "checkpoint").changed_at()
                self.made += saved not in self._checkpoints
                self._checkpoints.add(saved)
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
                    monitors={
                        kind: {"enabled": True, **_run_names(kind, name, fingerprint), **own}
                        for kind, own in resources.monitors.items()
                    },
                    folder=self.root / path,
                )
                with progress.Meter(name, schedule.steps(data.rows), "step", self.lease) as meter:
                    train(job, partial(self._training_pool, schedule.batch_size), meter.show_training)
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
        (folder := self.root / f"stages/{name}/shards").remove_partial_files()
        present = folder.names()
        missing = {task.path: task for task in tasks if task.path.rpartition("/")[2] not in present}
        made: dict[str, Shard] = {}
        # The generator starts Ray only if it is asked for a shard.
        with contextlib.closing(self._metered(name, worker, [*missing.values()], len(tasks))) as arriving:
            for task in tasks:
                while task.path in missing and task.path not in made:
                    shard = next(arriving)
                    made[shard.path] = shard
                    self.made += 1
                yield made.get(task.path) or open_shard(self.root, task.path)

    def _metered(
        self, name: str, worker: Worker, tasks: list[Task], total: int
    ) -> Generator[Shard, None, None]:
        with (
            progress.Meter(name, total, "shard", self.lease, done=total - len(tasks)) as meter,
            contextlib.closing(self._make(worker, tasks)) as shards,
        ):
            for shard in shards:
                self.lease.check()
                meter.add(shard)
                yield shard

    def _make(self, worker: Worker, tasks: list[Task]) -> Generator[Shard, None, None]:
        from uqg_ray.distributed.mapping import map_tasks

        resources, nodes = self.recipe.resources, self.nodes()
        pool = actor_pool(resources, nodes, len(tasks), model=worker.uses_model, gpu_share=worker.gpu_share)
        return map_tasks(worker, tasks, self.root, pool, grows=self.may_grow())

    def _training_pool(self, batch_size: int) -> Pool:
        return training_pool(self.recipe.resources, self.nodes(), batch_size)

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


class LocalRunner(Runner):
    """Maps in this process, for work that would take less time than starting Ray and its actors."""

    def call(self, function: Callable[..., Result], *arguments: object) -> Result:
        return function(*arguments)

    def _make(self, worker: Worker, tasks: list[Task]) -> Generator[Shard, None, None]:
        return (make_shard(worker, self.root, task, uuid.uuid4().hex) for task in tasks)


def _run_names(monitor: str, stage: str, fingerprint: str) -> dict[str, str]:
    """So that each training is a curve of its own."""
    return {"job_name" if monitor == "tensorboard" else "group": f"{stage}-{fingerprint[:8]}"}
