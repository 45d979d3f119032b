"""The whole flow, stage by stage. Each stage yields its name when it is finished, for `--until`."""

from collections.abc import Generator, Iterator, Mapping, Sequence

from uqg_ray.corpus.sources import Source
from uqg_ray.datasets.shards import Shard
from uqg_ray.pipeline import input_stages, question_stages, reader_stages
from uqg_ray.pipeline.folder import Manifest, StoredModel
from uqg_ray.pipeline.plan import Plan
from uqg_ray.pipeline.question_stages import ask, choice, student_asker, teacher_asker
from uqg_ray.pipeline.runner import Runner
from uqg_ray.pipeline.workers.asking import Asker, seed_strategy


def whole_flow(
    runner: Runner, corpus: Sequence[Source], label_files: Sequence[str], gold_files: Mapping[str, str]
) -> Iterator[str]:
    # QA files come first, so that a fault in one shows before any long work.
    labels = input_stages.labels(runner, label_files) if label_files else None
    gold = {name: input_stages.gold(runner, name, path) for name, path in gold_files.items()}

    readers = {"reader": (yield from label_free(runner, corpus, gold))}
    if labels:
        schedule = runner.recipe.reader.finetuning
        readers["finetuned"] = reader_stages.reader(runner, "finetuned", readers["reader"], labels, schedule)
        yield "finetuned"
    else:
        runner.folder.withdraw("finetuned")
    runner.folder.publish_metrics(
        {name: reader_stages.scores(runner, name, model, gold) for name, model in readers.items()}
    )
    yield "metrics"


def label_free(
    runner: Runner, corpus: Sequence[Source], gold: Mapping[str, Manifest]
) -> Generator[str, None, StoredModel]:
    """From text to a reader. `gold` serves only to keep its paragraphs out of the reader's training."""
    recipe, plan = runner.recipe, Plan(runner.recipe)
    seeds = {
        name: input_stages.seeds_from_file(runner, f"{name}-seeds", own.file, own.limit)
        for name in plan.seeds
        if (own := recipe.assistants[name]).file
    }
    documents = input_stages.documents(runner, corpus)
    yield "documents"
    contexts = input_stages.contexts(runner, documents, plan.samples())
    yield "contexts"
    annotated = input_stages.annotations(runner, contexts)
    yield "annotations"

    for name in plan.seeds:
        stage, own = f"{name}-seeds", recipe.assistants[name]
        if not own.file:
            asker = seed_strategy(own.seeds).from_recipe(
                recipe, choice(recipe, stage, own), for_assistant=True
            )
            seeds[name] = ask(runner, stage, asker, annotated[stage], own.limit)
        yield stage
    if recipe.questions.file:
        questions = input_stages.questions_from_file(runner, recipe.questions.file, recipe.questions.limit)
    else:
        asker = yield from _final_asker(runner, plan, seeds, annotated)
        questions = question_stages.questions(runner, asker, annotated["questions"])
    yield "questions"
    return (yield from reader_stages.label_free(runner, questions, seeds, gold, contexts.figures["wiki"]))


def _final_asker(
    runner: Runner, plan: Plan, seeds: Mapping[str, Manifest], annotated: Mapping[str, list[Shard]]
) -> Generator[str, None, Asker]:
    """Trains whatever the recipe's strategy needs."""
    recipe, chosen = runner.recipe, choice(runner.recipe, "questions", runner.recipe.questions)
    assistants: dict[str, StoredModel] = {}
    for name in plan.assistants:
        assistants[name] = question_stages.assistant(runner, name, seeds, assistants)
        yield f"{name}-assistant"
    if not assistants:
        return seed_strategy(plan.strategy).from_recipe(recipe, chosen)
    if not plan.teaches:
        return student_asker(recipe, chosen, assistants[plan.assistants[-1]], plan.strategy)

    discriminator = None
    if plan.discriminates:
        spoken = question_stages.discriminator_data(runner, assistants, annotated["discriminator"])
        yield "discriminator-data"
        discriminator = question_stages.discriminator(runner, spoken)
        yield "discriminator"
    if plan.strategy == "teacher":
        return teacher_asker(recipe, chosen, assistants, discriminator)
    teacher = teacher_asker(recipe, choice(recipe, "teacher", recipe.teacher), assistants, discriminator)
    taught = ask(runner, "teacher", teacher, annotated["teacher"], recipe.teacher.limit)
    yield "teacher"
    student = question_stages.student(runner, taught, assistants)
    yield "student"
    return student_asker(recipe, chosen, student)
