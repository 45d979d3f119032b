"""Running trials side by side. Each is a thread of the driver, which holds no core while it waits."""

import logging
import threading
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, field, replace
from multiprocessing.pool import ThreadPool
from typing import TYPE_CHECKING, Any

from uqg_ray.corpus.sources import Source
from uqg_ray.datasets.schemas import EXAMPLES, Row
from uqg_ray.datasets.shards import Shard
from uqg_ray.distributed.resources import Node, actor_pool
from uqg_ray.distributed.work import Task, Worker
from uqg_ray.errors import first_line
from uqg_ray.identity import digest
from uqg_ray.pipeline import flow, input_stages, reader_stages
from uqg_ray.pipeline.driving import patiently
from uqg_ray.pipeline.folder import Manifest, StoredModel, Unpublished
from uqg_ray.pipeline.recipe import Recipe
from uqg_ray.pipeline.runner import Runner
from uqg_ray.sweeps.design import Trial
from uqg_ray.sweeps.labelled import Labelled

if TYPE_CHECKING:
    from uqg_ray.distributed.cluster import Cluster

_log = logging.getLogger("uqg_ray")


@dataclass(frozen=True)
class Outcome:
    trial: Trial
    status: str  # done, failed or not run
    error: str = ""
    labels: int = 0  # that it learnt from
    questions: int | None = None  # synthetic ones that it made
    answers: dict[str, list[Row]] = field(default_factory=dict)  # by set: id, prediction, golds and document


@dataclass
class Trials:
    runner: Runner
    corpus: Sequence[Source]
    labelled: Labelled
    pretrained: StoredModel | None  # stands for every trial's label-free reader
    locks: defaultdict[Any, threading.Lock] = field(default_factory=lambda: defaultdict(threading.Lock))

    def run(self, trials: Sequence[Trial]) -> Iterator[Outcome]:
        """The first has the whole cluster, since it makes most of what the others share."""
        trials = sorted(trials, key=lambda trial: (not trial.pretrain, trial.outside))
        if not self.pretrained and trials[0].pretrain:
            yield self._outcome(trials.pop(0), None)
        if not trials:
            return
        trials.sort(key=lambda trial: -len(self.labelled.for_training(trial)))  # short ones fill the gaps
        resources = self.runner.recipe.resources
        pool = actor_pool(replace(resources, gpus_per_actor=1), self.runner.nodes(), len(trials), model=True)
        if pool.size == 1 or resources.actors or resources.train_workers:
            yield from (self._outcome(trial, None) for trial in trials)
            return
        share = Node(max(1, int(pool.cpus)), int(pool.gpus), 0)
        with ThreadPool(pool.size) as threads:
            yield from threads.imap_unordered(lambda trial: self._outcome(trial, share), trials)

    def _outcome(self, trial: Trial, share: Node | None) -> Outcome:
        if trial.outside and not trial.recipe.questions.file:
            return Outcome(trial, "not run", "it needs --outside, a QA file")
        runner = _TrialRunner(self, trial.recipe, share)
        try:
            return patiently(runner, lambda: self._carry_out(trial, runner))
        except Exception as error:
            self.runner.lease.check()
            _log.debug("%s failed", trial, exc_info=True)
            return Outcome(trial, "failed", first_line(error))

    def _carry_out(self, trial: Trial, runner: "_TrialRunner") -> Outcome:
        runner.recipe = trial.recipe
        model: Any = self._label_free(runner) if trial.pretrain else reader_stages.untrained(trial.recipe)
        if labels := self.labelled.for_training(trial):
            runner.recipe = replace(trial.recipe, seed=trial.recipe.seed + (trial.split or 0))
            data = self._stored(runner, "labels", labels)
            model = reader_stages.reader(runner, "finetuned", model, data, trial.recipe.reader.finetuning)
        asked = self.labelled.for_scoring(trial)
        gold = {name: self._stored(runner, "gold", rows) for name, rows in asked.items()}
        documents = self.labelled.documents
        answers = {
            name: [
                said | {"document": documents[name][row["context"]]}
                for said, row in zip(rows, asked[name], strict=True)
            ]
            for name, rows in reader_stages.predictions(runner, model.digest[:10], model, gold).items()
        }
        return Outcome(trial, "done", labels=len(labels), questions=runner.questions, answers=answers)

    def _label_free(self, runner: Runner) -> StoredModel:
        if self.pretrained:
            return self.pretrained
        protected = {
            name: self._stored(runner, "gold", rows) for name, rows in self.labelled.protected.items()
        }
        stages = flow.label_free(runner, self.corpus, protected)
        while True:
            try:
                next(stages)
            except StopIteration as end:
                return end.value

    def _stored(self, runner: Runner, stage: str, rows: list[Row]) -> Manifest:
        return runner.stage(stage, digest(rows), lambda _: input_stages.store(runner, stage, rows, EXAMPLES))


class _TrialRunner(Runner):
    """Keeps a manifest for each fingerprint, and waits for whichever trial is making what it needs."""

    skipping_level = logging.DEBUG
    questions: int | None = None

    def __init__(self, trials: Trials, recipe: Recipe, share: Node | None) -> None:
        super().__init__(Unpublished(trials.runner.folder), recipe)
        self.trials, self.share, self.lease = trials, share, trials.runner.lease

    @property
    def cluster(self) -> "Cluster":
        return self.trials.runner.cluster

    def nodes(self) -> list[Node]:
        return [self.share] if self.share else super().nodes()

    def may_grow(self) -> bool:
        return not self.share and super().may_grow()

    def discard(self, name: str, is_stale: Callable[[Shard], bool]) -> None:
        if not self.share:  # or another trial might be reading them
            super().discard(name, is_stale)

    def record_of(self, stage: str, fingerprint: str) -> str:
        return f"{stage}/{fingerprint}"

    def stage(
        self, name: str, depends_on: object, build: Callable[[str], Manifest], hint: str = ""
    ) -> Manifest:
        with self.trials.locks[name, digest(depends_on)]:
            made = super().stage(name, depends_on, build, hint)
        if name == "questions":
            self.questions = made.rows
        return made

    def _shards(self, name: str, worker: Worker, tasks: list[Task]) -> Generator[Shard, None, None]:
        with self.trials.locks[name]:  # stages that differ, as in their limits, may still share shards
            yield from super()._shards(name, worker, tasks)
