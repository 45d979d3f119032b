"""`smoke`: proving a cluster on a tiny run, and guessing the real one's time from it."""

import sys
import time
from collections.abc import Iterator, Mapping
from statistics import median
from typing import Any

from uqg_ray.commands.places import SAMPLE, Place
from uqg_ray.commands.run import run
from uqg_ray.distributed.cluster import Cluster
from uqg_ray.distributed.resources import actor_pool
from uqg_ray.distributed.session import ray_session
from uqg_ray.errors import UserError, first_line
from uqg_ray.learning import Schedule
from uqg_ray.pipeline.folder import Manifest, RunFolder
from uqg_ray.pipeline.recipe import Draw, Recipe
from uqg_ray.pipeline.recipe_files import Settings, load_recipe, pairs

_CONTEXTS, _STEPS = 32, 40  # for each stage; with fewer steps a generator may never learn to stop


def smoke(
    out: Place, *, recipe: Place = "cluster", set: Settings = (), corpus_contexts: int = 0
) -> dict[str, Any]:
    """Every stage of the recipe, with its real models, on the sample. Then a product on every GPU.

    `corpus_contexts` is the size of the real corpus, for the stages that take all of it.
    """
    real, started = load_recipe(recipe, set), time.perf_counter()
    if (earlier := RunFolder(out).request) and "/uqg_ray/sample/" not in str(earlier.get("corpus")):
        raise UserError(f"{out} holds a real run, which this would overwrite; choose another --out")
    with ray_session():
        actors = actor_pool(real.resources, Cluster().nodes(), sys.maxsize, model=True).size
        tiny = _tiny(real, actors)
        run(out, corpus=SAMPLE / "corpus.jsonl", recipe=recipe, set=dict(pairs(set)) | tiny)
        devices = Cluster().on_every_node(_try_gpus, with_gpus=True)
    if faults := [f"{host}: {found}" for host, found in devices if isinstance(found, str)]:
        raise UserError(f"a GPU does not work on {faults[0]}")
    estimates = dict(_estimates(RunFolder(out).finished(), real, actors, corpus_contexts))
    return {
        "seconds": round(time.perf_counter() - started),
        "nodes": [{"host": host, "gpus": found} for host, found in devices],
        "estimated_seconds": estimates | {"all": sum(estimates.values())},
    }


def _tiny(recipe: Recipe, actors: int) -> dict[str, Any]:
    """There are shards enough for every actor to get some."""
    contexts, assistants = max(_CONTEXTS, 2 * actors), [f"assistants.{name}" for name in recipe.assistants]
    settings = {
        "shard_contexts": max(1, contexts // (3 * actors)),
        "questions.min_score": 0,
        "round_trip.min_score": 0,
    }
    for part in (*assistants, "discriminator", "teacher", "questions"):
        settings[f"{part}.contexts"] = contexts
    for part in (*assistants, "discriminator", "student", "reader", "round_trip"):
        settings |= {f"{part}.training.epochs": 1, f"{part}.training.min_steps": _STEPS}
    return settings


def _try_gpus(count: int) -> list[str] | str:
    """Their names, or what went wrong."""
    import torch

    try:
        devices = range(count)
        for device in devices:
            ones = torch.ones(256, 256, device=device)
            if (ones @ ones).min() != 256:
                return f"GPU {device} multiplies wrongly"
        return [torch.cuda.get_device_name(device) for device in devices]
    except (AssertionError, RuntimeError) as error:
        return first_line(error)


def _estimates(
    stages: Mapping[str, Manifest], recipe: Recipe, actors: int, corpus: int
) -> Iterator[tuple[str, int]]:
    """Each stage's seconds, scaled from the tiny run's. Reading and scoring are left out."""
    drawn, by_digest = stages["contexts"], {shard.digest: shard.rows for shard in stages["contexts"].shards}
    tiny = {
        name: sum(map(by_digest.__getitem__, sample)) for name, sample in drawn.figures["samples"].items()
    }
    draws: dict[str, Draw] = {f"{name}-seeds": own for name, own in recipe.assistants.items()}
    draws |= {"discriminator": recipe.discriminator, "teacher": recipe.teacher, "questions": recipe.questions}
    if not corpus and not all(draws[name].contexts for name in tiny):
        raise UserError(
            "the cluster works, but the recipe takes all contexts: give --corpus-contexts for an estimate"
        )
    real = {name: min(filter(None, [draws[name].contexts, corpus])) for name in tiny}
    growth = {name: real[name] / tiny[name] for name in tiny} | {
        "annotations": sum(real.values()) / stages["annotations"].rows
    }
    for name in tiny.keys() & stages.keys():
        growth[name] = min(growth[name], (draws[name].limit or sys.maxsize) / stages[name].rows)

    seeds = [name for name in growth if name.endswith("-seeds")]
    origins = {f"{name.removesuffix('seeds')}assistant": name for name in seeds} | {
        "first-reader": [*seeds, ""][0]
    }
    origins |= {
        "discriminator-data": "discriminator",
        "student": "teacher",
        "round-trip": "questions",
        "reader": "questions",
    }
    for stage, own in stages.items():
        if factor := growth.get(origins.get(stage, stage)):
            if own.model:
                steps = _schedule(recipe, stage).steps(round(own.rows * factor))
                yield (
                    stage,
                    round(own.seconds + own.figures["training_seconds"] * (steps / own.figures["steps"] - 1)),
                )
            else:
                work = median(shard.seconds for shard in own.shards) * len(own.shards)
                yield stage, round(own.seconds + work * max(0, factor - 1) / actors)


def _schedule(recipe: Recipe, stage: str) -> Schedule:
    if stage.endswith("-assistant"):
        return recipe.trained_like(stage.removesuffix("-assistant")).training
    return getattr(recipe, "round_trip" if stage == "first-reader" else stage).training
