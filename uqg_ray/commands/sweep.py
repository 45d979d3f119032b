"""`sweep`."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

from uqg_ray.commands.places import Place, Places, absolute, named
from uqg_ray.corpus.sources import find_sources
from uqg_ray.datasets.public import PUBLIC_SETS, gold_file
from uqg_ray.datasets.schemas import Row
from uqg_ray.errors import UserError
from uqg_ray.pipeline import checks
from uqg_ray.pipeline.driving import holding, patiently
from uqg_ray.pipeline.folder import RunFolder, StoredModel
from uqg_ray.pipeline.recipe_files import Settings, Table, as_table, load_recipe, pairs
from uqg_ray.pipeline.runner import Runner
from uqg_ray.pipeline.trained import find_reader, model_recipe
from uqg_ray.sweeps import results
from uqg_ray.sweeps.design import Sweep, Trial, dotted, load_sweep, trials_of
from uqg_ray.sweeps.labelled import HELD_OUT, Labelled
from uqg_ray.sweeps.plots import plot
from uqg_ray.sweeps.trials import Outcome, Trials

_log = logging.getLogger("uqg_ray")


@dataclass(frozen=True, kw_only=True)
class SweepResult:
    folder: str
    rows: list[Row]  # the tidy table
    verdicts: list[Row]
    summary: str  # Markdown

    @property
    def failed(self) -> bool:
        return any(row["status"] == "failed" for row in self.rows)


def sweep(
    name: Place,
    out: Place,
    *,
    corpus: Places | None = None,
    labels: Places | None = None,
    eval: Places | None = None,
    eval_sample: int | None = None,
    model: Place | None = None,
    outside: Place | None = None,
    recipe: Place | None = None,
    set: Settings = (),
    grid: Settings = (),
) -> SweepResult:
    """A shipped sweep or a file. What is given here replaces what that says; `grid` replaces single axes.

    `model` is a run whose reader stands for the synthetic pre-training.
    """
    folder = RunFolder(out)
    folder.check_free_for("sweep")
    design = load_sweep(name)
    given = {"corpus": corpus, "labels": labels, "eval": eval}
    paths: Table = {key: absolute(places) for key, places in given.items() if places is not None}
    if (eval_sample or 0) < 0:
        raise UserError("--eval-sample can't be negative")
    sample = design.eval_sample if eval_sample is None else eval_sample
    design = replace(design, grid=dotted(design.grid) | dict(pairs(grid)), eval_sample=sample, **paths)

    source = recipe or (model_recipe(model) if model else design.recipe or "quick")
    base = load_recipe(as_table(load_recipe(source, dotted(design.set))), set)
    trials = [_with_file(trial, outside) for trial in trials_of(design, as_table(base))]
    pretrained = _pretrained(model, design) if model else None
    if not (model or design.corpus) and any(trial.pretrain for trial in trials):
        raise UserError("this sweep makes synthetic questions: give --corpus, or a run as --model")
    sources = find_sources(design.corpus) if design.corpus else []
    gold, missing = _gold_files(design)
    labelled = Labelled(design, gold, base.corpus.encoding)
    _check(trials, labelled, pretrained)
    sets = [*gold, *[HELD_OUT] * bool(design.folds), *missing]
    sets += {name: None for entry in design.published for name in entry.f1 if name not in (*sets, "*")}

    runner = Runner(folder, base, shared=checks.local_files(base, sources, *filter(None, [model])))
    with holding(runner):
        patiently(runner, lambda: folder.begin("sweep", as_table(base), ["results"], corpus=design.corpus))
        finished = {}
        for outcome in Trials(runner, sources, labelled, pretrained).run(trials):
            finished[outcome.trial.id] = outcome
            _log.info(
                "trial %d of %d (%s): %s", len(finished), len(trials), outcome.trial, outcome.error or "done"
            )
        return patiently(
            runner, lambda: _written(folder, design, [finished[trial.id] for trial in trials], sets)
        )


def _pretrained(model: Place, design: Sweep) -> StoredModel:
    if not (reader := find_reader(model)):
        raise UserError(f"{model} holds no reader")
    run = RunFolder(model)
    if design.folds and (
        run.request.get("command") != "run" or (run.recipe() or {})["questions"].get("file")
    ):
        raise UserError(f"{model} may have seen the labels: folds need the folder of a label-free `uqg run`")
    return reader


def _with_file(trial: Trial, outside: Place | None) -> Trial:
    if not (trial.outside and outside):
        return trial
    return replace(
        trial, recipe=load_recipe(as_table(trial.recipe), {"questions.file": absolute(outside)[0]})
    )


def _gold_files(design: Sweep) -> tuple[dict[str, str], list[str]]:
    """By name, and the names of the public sets that can't be had."""
    files: list[str] = []
    missing: list[str] = []
    for name in design.eval:
        try:
            files.append(gold_file(name))
        except UserError as error:
            if len(missing) + 1 == len(design.eval):
                raise
            _log.warning("%s", error)
            missing.append(PUBLIC_SETS[name].file_name)
    if not (files or design.folds):
        raise UserError("this sweep needs questions to score on: give --eval")
    return named(files), list(named(missing))


def _check(trials: Sequence[Trial], labelled: Labelled, pretrained: StoredModel | None) -> None:
    readers = {
        repr(
            replace(t.recipe, reader=replace(t.recipe.reader, finetuning=trials[0].recipe.reader.finetuning))
        )
        for t in trials
        if t.pretrain
    }
    if pretrained and len(readers) > 1:
        raise UserError(
            "--model stands for one label-free reader, and this sweep's trials would each train their own"
        )
    for trial in trials:
        labelled.for_training(trial)
    for trial in {(repr(trial.recipe), trial.pretrain): trial for trial in trials}.values():
        if not trial.pretrain:
            checks.fetch_reader(trial.recipe)
        elif not pretrained:
            checks.fetch_models(trial.recipe)


def _written(folder: RunFolder, design: Sweep, outcomes: list[Outcome], sets: list[str]) -> SweepResult:
    rows, cells = results.tidy_rows(design, outcomes, sets), results.cells_of(outcomes, sets)
    verdicts = list(results.verdicts(design, cells))
    summary = results.summary(design, cells, verdicts)
    results.write_tables(folder.root, rows)
    (folder.root / "predictions").remove()
    for outcome in outcomes:
        results.write_predictions(folder.root, outcome)
    (folder.root / "summary.md").write_text(summary)
    (folder.root / "plot.png").write_bytes(plot(design, cells))
    folder.mark_done("results")
    return SweepResult(folder=str(folder.root), rows=rows, verdicts=verdicts, summary=summary)
