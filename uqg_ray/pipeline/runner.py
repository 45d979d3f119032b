"""Running stages: each is skipped if its fingerprint is on record, or else makes what is missing."""

import contextlib
import logging
import math
import sys
import time
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from tqdm import tqdm

from uqg_ray.datasets.schemas import Row
from uqg_ray.datasets.shards import Shard, open_shard, read_rows, write_shard
from uqg_ray.distributed.resources import Node, actor_pool, cluster_nodes, training_pool
from uqg_ray.distributed.work import Task, Training, Worker
from uqg_ray.errors import UserError
from uqg_ray.identity import digest
from uqg_ray.learning import Learner, Schedule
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
                    f"the {name} stage yielded no rows{_reasons(manifest)}" + (hint and f"; {hint}")
                )
            self.folder.commit(name, manifest)
            _log.info("%s: %s", name, _summary(manifest))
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
                with _progress(name, schedule.steps(data.rows), "step") as bar:
                    train(job, pool, lambda progress: _show_training(bar, progress))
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
        with contextlib.ExitStack() as stack:
            arriving: Iterator[Shard] | None = None
            for task in tasks:
                while task.path in missing and task.path not in made:
                    if arriving is None:
                        arriving = stack.enter_context(
                            contextlib.closing(self._make(name, worker, [*missing.values()]))
                        )
                    shard = next(arriving)
                    made[shard.path] = shard
                yield made.get(task.path) or open_shard(self.root, task.path)

    def _make(self, name: str, worker: Worker, tasks: list[Task]) -> Generator[Shard, None, None]:
        from uqg_ray.distributed.mapping import map_tasks

        pool = actor_pool(self.recipe.resources, self.connect(), len(tasks), model=worker.uses_model)
        with (
            _progress(name, len(tasks), "shard") as bar,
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
                path, rows = (
                    f"{shard.path.removesuffix('.parquet')}-{left}.parquet",
                    read_rows(self.root, [shard]),
                )
                dropped = Counter(shard.dropped) + Counter({"over the limit": shard.rows - left})
                shard = write_shard(self.root, path, islice(rows, left), worker.schema, dropped)
            yield shard
            if not (left := left - shard.rows):
                return


def _progress(name: str, total: int, unit: str) -> tqdm:
    """A bar in a terminal, and a line now and then in a log."""
    if sys.stderr.isatty():
        return tqdm(desc=name, total=total, unit=unit, leave=False, dynamic_ncols=True)
    layout = "{desc}: {n_fmt} of {total_fmt} {unit}s, {rate_fmt}, {remaining} left{postfix}"
    return tqdm(
        desc=name,
        total=total,
        unit=unit,
        bar_format=layout,
        mininterval=30,
        miniters=1,
        maxinterval=math.inf,
        delay=30,
        leave=False,
        file=_Lines(),
    )


class _Lines:
    """Turns tqdm's redrawing into plain lines."""

    def write(self, text: str) -> None:
        if line := text.strip():
            _log.info("%s", line)

    def flush(self) -> None:
        pass


def _show_training(bar: tqdm, progress: dict[str, Any]) -> None:
    bar.total = progress["steps"]
    bar.set_postfix_str(f"loss {progress['loss']:.3f}", refresh=False)
    bar.update(progress["step"] - bar.n)


def _summary(manifest: Manifest) -> str:
    notes = {
        "drawn": "{:,} of them drawn for the final questions",
        "yield": "a yield of {:.1%}",
        "held_out_accuracy": "held-out accuracy {:.1%}",
    }
    told = [
        form.format(value) for key, form in notes.items() if (value := manifest.figures.get(key)) is not None
    ]
    done = f"{'trained on ' * bool(manifest.model)}{manifest.rows:,} rows in {manifest.seconds:.0f} s"
    return ", ".join([done, *told]) + _reasons(manifest)


def _reasons(manifest: Manifest) -> str:
    reasons = ", ".join(f"{reason}: {count:,}" for reason, count in Counter(manifest.dropped).most_common())
    return f" ({reasons})" if reasons else ""
