"""The stages from seeds to the student's questions."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from uqg_ray.datasets.shards import Shard, read_rows
from uqg_ray.pipeline.folder import Manifest, StoredModel
from uqg_ray.pipeline.recipe import Draw, Recipe
from uqg_ray.pipeline.runner import Runner
from uqg_ray.pipeline.workers.asking import (
    NO_ANSWER,
    Asker,
    AskLanguageModel,
    Choice,
)
from uqg_ray.pipeline.workers.clozes import AskIntroClozes
from uqg_ray.pipeline.workers.generating import AskEachAssistant, AskGenerators
from uqg_ray.pipeline.workers.learners import HeldOut, NewDiscriminator, NewGenerator, Pretrained

Assistants = Mapping[str, StoredModel]
AnyAsker = TypeVar("AnyAsker", bound=Asker)
_log = logging.getLogger("uqg_ray")


def choice(recipe: Recipe, stage: str, draw: Draw) -> Choice:
    return Choice(recipe.answers, draw.answers, (recipe.seed, stage))


def ask(runner: Runner, stage: str, asker: Asker, shards: Sequence[Shard], limit: int | None) -> Manifest:
    """Reports the yield: the share of the answers tried that got a question."""

    def with_yield(manifest: Manifest) -> Manifest:
        passed = manifest.rows + manifest.dropped.get("over the limit", 0)
        tried = manifest.rows + sum(
            count for reason, count in manifest.dropped.items() if reason != NO_ANSWER
        )
        return replace(manifest, figures={"answers_tried": tried, "yield": round(passed / max(1, tried), 4)})

    if isinstance(asker, AskIntroClozes) and not next(read_rows(runner.root, shards, ["tags"]))["tags"]:
        _log.warning("%s: the annotator gives no tags, so the clozes' answers are entities only", stage)
    is_lm = isinstance(asker, AskLanguageModel)
    hint = "try more contexts" + ", more lm.attempts, a looser lm.filter or another lm.model" * is_lm
    return runner.map(stage, asker, shards, limit=limit, review=with_yield, hint=hint)


def teacher_asker(
    recipe: Recipe, chosen: Choice, assistants: Assistants, discriminator: StoredModel | None
) -> AskGenerators:
    return AskGenerators(
        strategy="teacher",
        assistants=list(assistants.values()),
        discriminator=discriminator,
        routing=recipe.teacher.routing,
        top_k=recipe.teacher.top_k,
        **_decoding(recipe, chosen),
    )


def student_asker(
    recipe: Recipe, chosen: Choice, model: StoredModel, strategy: str = "student"
) -> AskGenerators:
    """One generator alone."""
    return AskGenerators(strategy=strategy, assistants=[model], **_decoding(recipe, chosen))


def for_users(recipe: Recipe, asker: AnyAsker) -> AnyAsker:
    return replace(
        asker,
        final=True,
        min_score=recipe.questions.min_score,
        punctuation=recipe.punctuation,
        unanswerable=recipe.unanswerable,
    )


def questions(runner: Runner, asker: Asker, shards: Sequence[Shard]) -> Manifest:
    """The questions that users get."""
    asked = ask(runner, "questions", for_users(runner.recipe, asker), shards, runner.recipe.questions.limit)
    runner.folder.publish_questions(asked)
    return asked


def assistant(runner: Runner, name: str, seeds: Mapping[str, Manifest], earlier: Assistants) -> StoredModel:
    everyone, settings = runner.recipe.assistants, runner.recipe.trained_like(name)
    start = earlier[settings.start_from] if settings.start_from else Pretrained.named(settings.model)
    mix = everyone[name].mix
    weights = {"file" if everyone[part].file else str(everyone[part].seeds): mix[part] for part in mix}
    if mix:  # in equal parts, and in all about as many as the smallest has
        each = -(-min(seeds[part].rows for part in mix) // len(mix))
        data = Manifest.of([shard for part in mix for shard in seeds[part].first(each)])
    else:
        data = seeds[name]
    learner = NewGenerator(start, runner.recipe.layout, weights=weights)
    return runner.folder.model(runner.train(f"{name}-assistant", learner, data, settings.training))


def discriminator_data(runner: Runner, assistants: Assistants, shards: Sequence[Shard]) -> Manifest:
    recipe = runner.recipe
    asker = AskEachAssistant(
        strategy="",
        names=list(assistants),
        assistants=list(assistants.values()),
        **_decoding(recipe, choice(recipe, "discriminator", recipe.discriminator)),
    )
    return runner.map("discriminator-data", asker, shards, limit=recipe.discriminator.limit)


def discriminator(runner: Runner, data: Manifest) -> StoredModel:
    recipe, settings = runner.recipe, runner.recipe.discriminator
    learner = NewDiscriminator(
        Pretrained.named(settings.model, settings.layers), recipe.layout, list(recipe.assistants)
    )
    trained = runner.train("discriminator", learner, data, settings.training, HeldOut(settings.held_out))
    return runner.folder.model(trained)


def student(runner: Runner, taught: Manifest, assistants: Assistants) -> StoredModel:
    settings = runner.recipe.student
    start = (
        assistants[settings.start_from]
        if settings.start_from
        else Pretrained.named(settings.model, settings.layers)
    )
    learner = NewGenerator(start, runner.recipe.layout, settings.direction)
    trained = runner.train("student", learner, taught, settings.training)
    runner.folder.publish_model("student", trained)
    return runner.folder.model(trained)


def _decoding(recipe: Recipe, chosen: Choice) -> dict[str, Any]:
    return {
        "choice": chosen,
        "penalties": recipe.penalties,
        "precision": recipe.inference,
        "slots": recipe.resources.slots,
    }
