"""`run`, and `fetch`."""

from collections.abc import Iterator

from uqg_ray.commands.places import SAMPLE, Place, Places, absolute, named
from uqg_ray.commands.result import Result, carried_out
from uqg_ray.corpus.sources import find_sources
from uqg_ray.datasets.public import gold_file
from uqg_ray.errors import UserError
from uqg_ray.pipeline import checks
from uqg_ray.pipeline.flow import whole_flow
from uqg_ray.pipeline.folder import RunFolder
from uqg_ray.pipeline.plan import Plan
from uqg_ray.pipeline.recipe_files import Settings, load_recipe
from uqg_ray.pipeline.rehearsal import rehearse
from uqg_ray.pipeline.runner import Runner


def run(
    out: Place,
    *,
    corpus: Places | None = None,
    recipe: Place | None = None,
    labels: Places | None = None,
    eval: Places | None = None,
    set: Settings = (),
    until: str | None = None,
    dry_run: bool = False,
) -> Result:
    """The whole flow. What is not given is as the run last had it or, at first, `quick` on the sample.

    A dry run makes the checks, writes nothing, and returns its findings as `plan`.
    """
    folder = RunFolder(out)
    folder.check_free_for("run")
    settings = load_recipe(recipe or folder.recipe() or "quick", set)
    given = {"corpus": corpus, "labels": labels, "eval": eval}
    inputs = {
        key: folder.request.get(key, []) if value is None else absolute(value) for key, value in given.items()
    }
    if corpus is not None and not inputs["corpus"]:
        raise UserError("no corpus was given")

    stages = Plan(settings).stages(labels=bool(inputs["labels"]))
    if until not in (None, *stages):
        raise UserError(f"unknown stage {until}; this run's stages are {', '.join(stages)}")
    stages = stages[: stages.index(until) + 1] if until else stages
    sources = find_sources(inputs["corpus"] or [str(SAMPLE / "corpus.jsonl")])
    gold = named([*map(gold_file, inputs["eval"])]) or {"sample": str(SAMPLE / "questions.json")}
    checks.check_qa_files([*inputs["labels"], *gold.values()])
    models = checks.fetch_models(settings)
    shared = checks.local_files(settings, sources)

    def flow(runner: Runner) -> Iterator[str]:
        for stage in whole_flow(runner, sources, inputs["labels"], gold):
            runner.folder.mark_done(stage)
            yield stage
            if stage == until:
                return

    if dry_run:
        return Result(
            folder=str(folder.root), plan=rehearse(folder, settings, sources, shared, models, stages, flow)
        )
    runner = Runner(folder, settings, shared=shared)
    return carried_out(runner, lambda: list(flow(runner)), "run", stages, inputs)


def fetch(recipe: Place = "quick", *, set: Settings = ()) -> dict[str, str]:
    """Download a recipe's models, so that the run itself can be offline. Returns each one's version."""
    return checks.fetch_models(load_recipe(recipe, set))
