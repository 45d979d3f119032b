"""The stages that train a reader and score it."""

from collections.abc import Generator, Mapping, Sequence
from itertools import accumulate

from uqg_ray.datasets.shards import Shard, read_rows
from uqg_ray.learning import Schedule
from uqg_ray.pipeline.folder import Manifest, StoredModel
from uqg_ray.pipeline.runner import Runner
from uqg_ray.pipeline.workers.answering import Predict, RoundTrip
from uqg_ray.pipeline.workers.learners import NewReader, Pretrained
from uqg_ray.pipeline.workers.overlap import DropOverlap
from uqg_ray.pipeline.workers.refining import Refine
from uqg_ray.qa.metrics import score

Scores = dict[str, dict[str, float]]  # by evaluation file


def label_free(
    runner: Runner,
    questions: Manifest,
    seeds: Mapping[str, Manifest],
    gold: Mapping[str, Manifest],
    wiki: bool,
) -> Generator[str, None, StoredModel]:
    """From questions to the reader, yielding each stage's name as `whole_flow` does."""
    settings, trip = runner.recipe.reader, runner.recipe.round_trip
    shards = [shard for manifest in gold.values() for shard in manifest.shards]
    prepare = DropOverlap(
        root=runner.root,
        gold=shards,
        gold_digests=[shard.digest for shard in shards],
        by_title=wiki,
        context_words=settings.context_words,
    )

    def prepared(stage: str, sources: list[Shard]) -> Manifest:
        return runner.map(stage, prepare, sources, hint="the corpus needs text that is not evaluated on")

    start: Pretrained | StoredModel = Pretrained.named(settings.model)
    data = prepared("reader-data", questions.shards) if settings.student else Manifest()
    if settings.seeds:
        mixed_in = prepared(
            "reader-seeds", [shard for name in settings.seeds for shard in seeds[name].shards]
        )
    yield "reader-data"

    if runner.recipe.checks_questions:
        chosen = [shard for name in trip.seeds for shard in _first(trip.limit, seeds[name].shards)]
        first = runner.train(
            "first-reader",
            NewReader(start, settings.windows),
            prepared("first-reader-data", chosen),
            trip.training,
        )
        start = runner.folder.model(first)
        yield "first-reader"
        checked = runner.map(
            "round-trip", RoundTrip(start, settings.windows, runner.recipe.inference), data.shards
        )
        data = runner.map(
            "refined",
            Refine(trip.min_score, trip.adopt),
            checked.shards,
            hint="try a lower round_trip.min_score",
        )
        yield "round-trip"

    if settings.seeds:
        data = Manifest(rows=data.rows + mixed_in.rows, shards=data.shards + mixed_in.shards)
    model = reader(runner, "reader", start, data, settings.training)
    yield "reader"
    return model


def _first(rows: int | None, shards: Sequence[Shard]) -> list[Shard]:
    """Whole shards, until they hold that many rows."""
    before = accumulate((shard.rows for shard in shards), initial=0)
    return [shard for shard, taken in zip(shards, before, strict=False) if not rows or taken < rows]


def reader(
    runner: Runner, name: str, start: Pretrained | StoredModel, data: Manifest, schedule: Schedule
) -> StoredModel:
    trained = runner.train(name, NewReader(start, runner.recipe.reader.windows), data, schedule)
    runner.folder.publish_model(name, trained)
    return runner.folder.model(trained)


def scores(runner: Runner, name: str, model: StoredModel, gold: Mapping[str, Manifest]) -> Scores:
    worker = Predict(model, runner.recipe.reader.windows, runner.recipe.precision)
    shards = [shard for manifest in gold.values() for shard in manifest.shards]
    answered = iter(runner.map(f"{name}-predictions", worker, shards).shards)
    by_file = {file: [next(answered) for _ in manifest.shards] for file, manifest in gold.items()}
    return {
        file: score((row["prediction"], row["golds"]) for row in read_rows(runner.root, own))
        for file, own in by_file.items()
    }
