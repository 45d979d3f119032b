"""`generate`."""

import os
from dataclasses import replace

from uqg_ray.commands.places import Place, Places, absolute
from uqg_ray.commands.result import Result, carried_out
from uqg_ray.corpus.annotators import fetch_annotator
from uqg_ray.corpus.sources import find_sources
from uqg_ray.errors import UserError
from uqg_ray.pipeline import checks, input_stages, question_stages
from uqg_ray.pipeline.folder import RunFolder
from uqg_ray.pipeline.plan import Plan
from uqg_ray.pipeline.recipe import STRATEGIES, Recipe
from uqg_ray.pipeline.recipe_files import Settings, as_table, load_recipe
from uqg_ray.pipeline.runner import LocalRunner, Runner
from uqg_ray.pipeline.trained import find_student, find_teacher, model_recipe
from uqg_ray.pipeline.workers.asking import Asker, seed_strategy

_STAGES = ["documents", "contexts", "annotations", "questions"]
_A_LOOK = 50  # questions, at most: these are made without Ray, from the first contexts of the corpus
_LOOKED_THROUGH = 2000
_CONTEXTS_A_CLOZE = 20
_LEAST_SHARD = 128  # contexts; a small recipe's shards would be too many for a whole corpus


def generate(
    corpus: Places,
    out: Place,
    *,
    model: Place | None = None,
    strategy: str = "student",
    limit: int | None = None,
    recipe: Place | None = None,
    set: Settings = (),
) -> Result:
    """Questions for all of a corpus, or at most `limit`. The recipe is the model's unless one is given."""
    folder = RunFolder(out)
    folder.check_free_for("generate")
    if strategy not in STRATEGIES:
        raise UserError(f"unknown strategy {strategy}; the strategies are {', '.join(STRATEGIES)}")
    if not model and strategy in ("student", "teacher"):
        raise UserError(f"the {strategy} strategy needs --model, the folder of a run")
    if limit is not None and limit < 1:
        raise UserError("--limit must be at least 1")
    sources = find_sources(paths := absolute(corpus))
    is_a_look = bool(limit and limit <= _A_LOOK)
    base = load_recipe(recipe or (model_recipe(model) if model else "quick"))
    settings = load_recipe(as_table(base), set, under=_sizes(base, strategy, limit, is_a_look))
    asker = _asker(strategy, model, settings)
    fetch_annotator(settings.annotator)
    shared = checks.local_files(settings, sources, *filter(None, [model]))
    runner = (LocalRunner if is_a_look else Runner)(folder, settings, shared=shared)
    takes_all = not (settings.questions.contexts or settings.questions.limit)
    sample = Plan(settings).final_sample

    def work() -> None:
        documents = input_stages.documents(runner, sources, _LOOKED_THROUGH * is_a_look)
        samples = {"questions": replace(sample, keeps_shards=takes_all and not sample.articles)}
        annotated = input_stages.annotations(runner, input_stages.contexts(runner, documents, samples))
        question_stages.questions(runner, asker, annotated["questions"])

    inputs = {"corpus": paths, "strategy": strategy, "model": model and os.fspath(model)}
    return carried_out(runner, work, "generate", _STAGES, inputs, _A_LOOK * is_a_look)


def _sizes(recipe: Recipe, strategy: str, limit: int | None, is_a_look: bool) -> dict[str, object]:
    """A recipe's sizes are those of a training run; here the corpus and `limit` decide."""
    contexts = limit and limit * (_CONTEXTS_A_CLOZE if seed_strategy(strategy).needs_articles else 1)
    shard = recipe.shard_contexts if limit or strategy == "lm" else max(recipe.shard_contexts, _LEAST_SHARD)
    questions = {"contexts": contexts, "limit": limit, "strategy": strategy, "file": ""}
    if strategy not in ("student", "teacher") and recipe.questions.strategy != strategy:
        questions["min_score"] = 0  # a threshold for one strategy's scores says nothing about another's
    return {"questions": questions, "shard_contexts": 4 if is_a_look else shard}


def _asker(strategy: str, model: Place | None, settings: Recipe) -> Asker:
    chosen = question_stages.choice(settings, "questions", settings.questions)
    if model and strategy == "student":
        return question_stages.student_asker(settings, chosen, find_student(model))
    if model and strategy == "teacher":
        return question_stages.teacher_asker(settings, chosen, *find_teacher(model, settings))
    if strategy == "lm":
        checks.check_language_model(settings.lm.model)
    return seed_strategy(strategy).from_recipe(settings, chosen)
