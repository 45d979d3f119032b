"""A dry run: what a command would find, and which stages it would run."""

import contextlib
import os
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from uqg_ray.corpus.sources import Source
from uqg_ray.datasets.shards import Shard
from uqg_ray.distributed.resources import actor_pool, training_pool
from uqg_ray.errors import UserError
from uqg_ray.hub import model_folder
from uqg_ray.identity import digest
from uqg_ray.pipeline.folder import FORMAT, Manifest, RunFolder, Unpublished
from uqg_ray.pipeline.plan import Plan
from uqg_ray.pipeline.recipe import Recipe
from uqg_ray.pipeline.runner import Runner
from uqg_ray.storage import Location

_GB = 1e9
_CHECKPOINT_COPIES = 6  # weights and two moments, twice while one checkpoint replaces another


class _HasWork(Exception):
    pass


class _Rehearsal(Runner):
    def discard(self, name: str, is_stale: Callable[[Shard], bool]) -> None:
        pass

    def stage(
        self, name: str, depends_on: object, build: Callable[[str], Manifest], hint: str = ""
    ) -> Manifest:
        if manifest := self.folder.manifest(name, fingerprint := digest(FORMAT, depends_on)):
            return manifest
        if name == "labels" or name.startswith("gold-"):  # these come first, but only the reader needs them
            return Manifest(rows=1, shards=[Shard("", fingerprint, 1, {}, 0)])
        raise _HasWork

    def holds_unanswerable(self, data: Manifest) -> bool:
        return all(shard.path for shard in data.shards) and super().holds_unanswerable(data)


def rehearse(
    folder: RunFolder,
    recipe: Recipe,
    sources: Sequence[Source],
    shared: Sequence[Location],
    models: Mapping[str, str],
    stages: Sequence[str],
    flow: Callable[[Runner], Iterator[str]],
) -> dict[str, str]:
    done: list[str] = []
    with _Rehearsal(Unpublished(folder), recipe, shared=shared) as runner:
        with contextlib.suppress(_HasWork):
            done.extend(flow(runner))
        size = sum(source.size for source in sources)
        findings = {
            "corpus": f"{len(sources):,} files, {size / 1e6:,.1f} MB",
            "models": ", ".join(models),
            "disk": _disk(runner.root, recipe, size, [stage for stage in stages if stage not in done]),
            "cluster": _cluster(runner),
        }
    first = next((stage for stage in stages if stage not in done), None)
    later = "would run, unless the stages before leave its inputs as they were" if done else "would run"
    return findings | {
        stage: "done before" if stage in done else "would run" if stage == first else later
        for stage in stages
    }


def _disk(root: Location, recipe: Recipe, corpus_bytes: int, stages: Sequence[str]) -> str:
    """A guess from the models' sizes: each trained model is kept, and the results are copies."""
    if not root.is_local:
        return "object storage, not measured"
    names = [*Plan(recipe).generator_models, *filter(None, [recipe.reader.pretrained_model])]
    largest = max(
        (sum(file.stat().st_size for file in model_folder(name).glob("*model*")) for name in names), default=0
    )
    trained = sum(
        stage.endswith(("assistant", "discriminator", "student", "reader", "finetuned")) for stage in stages
    )
    needed = 2 * corpus_bytes * ("documents" in stages) + largest * (
        trained and trained + 2 + _CHECKPOINT_COPIES
    )
    existing = next(folder for folder in (Path(root.path), *Path(root.path).parents) if folder.exists())
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        raise UserError(f"{root} cannot be written")
    told = (
        f"about {needed / _GB:.1f} GB needed, {(free := shutil.disk_usage(existing).free) / _GB:.1f} GB free"
    )
    if needed > free:
        raise UserError(f"the disk of {root} is too small: {told}")
    return told


def _cluster(runner: Runner) -> str:
    nodes, resources = runner.cluster.nodes(), runner.recipe.resources
    running = [node for node in nodes if node.running]
    cpus, gpus = sum(node.cpus for node in running), sum(node.gpus for node in running)
    actors = actor_pool(resources, nodes, sys.maxsize, model=True).size
    workers = training_pool(resources, nodes, runner.recipe.reader.training.batch_size).size
    return f"nodes: {len(running)}, CPUs: {cpus}, GPUs: {gpus}; actors: {actors}, training workers: {workers}"
