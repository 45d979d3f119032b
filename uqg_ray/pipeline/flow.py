"""The whole flow, stage by stage. Each stage yields its name when it is finished, for `--until`."""

from collections.abc import Iterator, Mapping, Sequence

from uqg_ray.corpus.sources import Source
from uqg_ray.pipeline import input_stages, question_stages, reader_stages
from uqg_ray.pipeline.folder import StoredModel
from uqg_ray.pipeline.question_stages import ask, choice, seed_asker, student_asker, teacher_asker
from uqg_ray.pipeline.recipe import Recipe
from uqg_ray.pipeline.runner import Runner
from uqg_ray.pipeline.workers.drawing import Sample


def stage_names(recipe: Recipe, *, labels: bool) -> list[str]:
    return [
        *("documents", "contexts", "annotations"),
        *(f"{name}-seeds" for name in recipe.assistants),
        *(f"{name}-assistant" for name in recipe.assistants),
        *("discriminator-data", "discriminator") * recipe.discriminates,
        *("teacher", "student", "questions", "reader-data"),
        *("first-reader", "round-trip") * recipe.checks_questions,
        "reader",
        *("finetuned",) * labels,
        "metrics",
    ]


def whole_flow(
    runner: Runner, corpus: Sequence[Source], label_files: Sequence[str], gold_files: Mapping[str, str]
) -> Iterator[str]:
    recipe = runner.recipe
    # QA files come first, so that a fault in one shows before any long work.
    labels = input_stages.labels(runner, label_files) if label_files else None
    gold = {name: input_stages.gold(runner, name, path) for name, path in gold_files.items()}
    seeds = {
        name: input_stages.seeds_from_file(runner, f"{name}-seeds", settings.file, settings.limit)
        for name, settings in recipe.assistants.items()
        if settings.file
    }

    documents = input_stages.documents(runner, corpus)
    yield "documents"
    contexts = input_stages.contexts(runner, documents, _samples(recipe))
    yield "contexts"
    annotated = input_stages.annotations(runner, contexts)
    yield "annotations"

    for name, settings in recipe.assistants.items():
        stage = f"{name}-seeds"
        if not settings.file:
            asker = seed_asker(recipe, settings.seeds, choice(recipe, stage, settings))
            seeds[name] = ask(runner, stage, asker, annotated[stage], settings.limit)
        yield stage
    assistants: dict[str, StoredModel] = {}
    for name in recipe.assistants:
        assistants[name] = question_stages.assistant(runner, name, seeds[name], assistants)
        yield f"{name}-assistant"

    discriminator = None
    if recipe.discriminates:
        spoken = question_stages.discriminator_data(runner, assistants, annotated["discriminator"])
        yield "discriminator-data"
        discriminator = question_stages.discriminator(runner, spoken)
        yield "discriminator"
    teacher = teacher_asker(recipe, choice(recipe, "teacher", recipe.teacher), assistants, discriminator)
    taught = ask(runner, "teacher", teacher, annotated["teacher"], recipe.teacher.limit)
    yield "teacher"
    student = question_stages.student(runner, taught, assistants)
    yield "student"
    asker = student_asker(recipe, choice(recipe, "questions", recipe.questions), student)
    questions = question_stages.questions(runner, asker, annotated["questions"])
    yield "questions"

    label_free = yield from reader_stages.label_free(runner, questions, seeds, gold, contexts.figures["wiki"])
    readers = {"reader": label_free}
    if labels:
        readers["finetuned"] = reader_stages.reader(
            runner, "finetuned", readers["reader"], labels, recipe.reader.finetuning
        )
        yield "finetuned"
    else:
        runner.folder.withdraw("finetuned")
    metrics = {name: reader_stages.scores(runner, name, model, gold) for name, model in readers.items()}
    (runner.root / "metrics.json").write_json(metrics)
    yield "metrics"


def _samples(recipe: Recipe) -> dict[str, Sample]:
    """The student's questions get half of the circle to themselves, and the other stages share the rest."""
    samples = {
        f"{name}-seeds": Sample(0.5 + 0.25 * place / len(recipe.assistants), settings.contexts)
        for place, (name, settings) in enumerate(recipe.assistants.items())
        if not settings.file
    }
    if recipe.discriminates:
        samples["discriminator"] = Sample(0.75, recipe.discriminator.contexts)
    return samples | {
        "teacher": Sample(0.875, recipe.teacher.contexts),
        "questions": Sample(0, recipe.questions.contexts),
    }
