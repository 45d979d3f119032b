"""How `run`, `generate` and `train` do their work, and what they return."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from uqg_ray.datasets.schemas import Row
from uqg_ray.datasets.shards import read_rows
from uqg_ray.identity import seeded
from uqg_ray.pipeline.driving import holding, patiently
from uqg_ray.pipeline.folder import RESULTS, Manifest, RunFolder
from uqg_ray.pipeline.recipe_files import as_table
from uqg_ray.pipeline.runner import Runner
from uqg_ray.reporting.cards import write_cards
from uqg_ray.reporting.page import write_report

_EXAMPLES = 5


@dataclass(frozen=True, kw_only=True)
class Result:
    folder: str
    # Where things are, by name: questions, student, reader, finetuned, metrics, report.
    outputs: dict[str, str] = field(default_factory=dict)
    questions: int = 0
    examples: list[Row] = field(default_factory=list)  # a few of the questions, drawn at random
    metrics: dict[str, dict[str, dict[str, float]]] = field(default_factory=dict)  # by reader, then by file
    plan: dict[str, str] = field(default_factory=dict)  # of a dry run: what each check and stage comes to


def carried_out(
    runner: Runner,
    work: Callable[[], object],
    command: str,
    stages: list[str],
    inputs: Mapping[str, object],
    shown: int = 0,
) -> Result:
    """`inputs` are remembered in the folder. `shown` is how many examples to give, if not a few."""
    folder = runner.folder

    def everything() -> Result:
        folder.begin(command, as_table(runner.recipe), stages, **inputs)
        work()
        write_cards(folder)
        return _result(folder, write_report(folder), shown or _EXAMPLES)

    with holding(runner):
        return patiently(runner, everything)


def _result(folder: RunFolder, report: str, shown: int) -> Result:
    stages = folder.request["done"]
    asked = folder.finished().get("questions", Manifest())
    rng, shards = seeded("examples"), [shard for shard in asked.shards if shard.rows]
    rows = list(read_rows(folder.root, rng.sample(shards, min(shown, len(shards)))))
    outputs = {stage: str(folder.root / file) for stage, file in RESULTS.items() if stage in stages}
    return Result(
        folder=str(folder.root),
        outputs=outputs | {"report": report},
        questions=asked.rows,
        examples=rng.sample(rows, min(shown, len(rows))),
        metrics=folder.metrics(),
    )
