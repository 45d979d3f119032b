"""The stages that train a reader and score it."""

from collections.abc import Generator, Mapping
from dataclasses import replace

from uqg_ray.datasets.schemas import Row
from uqg_ray.datasets.shards import Shard, read_rows
from uqg_ray.learning import Schedule
from uqg_ray.pipeline.checks import fetch_reader
from uqg_ray.pipeline.folder import Manifest, StoredModel
from uqg_ray.pipeline.recipe import Recipe
from uqg_ray.pipeline.runner import Runner
from uqg_ray.pipeline.workers.answering import Predict, RoundTrip
from uqg_ray.pipeline.workers.learners import HeldOut, NewReader, Pretrained, Untrained
from uqg_ray.pipeline.workers.overlap import DropOverlap
from uqg_ray.pipeline.workers.refining import Refine
from uqg_ray.qa.metrics import score

Scores = dict[str, dict[str, float]]  # by evaluation file
Start = Pretrained | Untrained | StoredModel

_LEAST_TO_SPARE, _HELD_OUT = 500, 1000  # rows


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
        splitter=runner.recipe.corpus.sentences,
    )

    def prepared(stage: str, sources: list[Shard]) -> Manifest:
        return runner.map(stage, prepare, sources, hint="the corpus needs text that is not evaluated on")

    start = untrained(runner.recipe)
    data = prepared("reader-data", questions.shards) if settings.student else Manifest()
    if settings.seeds:
        mixed_in = prepared(
            "reader-seeds", [shard for name in settings.seeds for shard in seeds[name].shards]
        )
    yield "reader-data"

    if runner.recipe.checks_questions:
        chosen = [shard for name in trip.seeds for shard in seeds[name].first(trip.limit)]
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
        data = Manifest.of(data.shards + mixed_in.shards)
    model = reader(runner, "reader", start, data, settings.training)
    yield "reader"
    return model


def untrained(recipe: Recipe) -> Start:
    if name := recipe.reader.pretrained_model:
        return Pretrained.named(name)
    tagger = replace(recipe.annotator, parse=False)
    return Untrained(recipe.reader.architecture, recipe.reader.sizes, tagger, fetch_reader(recipe))


def reader(runner: Runner, name: str, start: Start, data: Manifest, schedule: Schedule) -> StoredModel:
    """Where some questions have no answer, a few rows are held out to choose the threshold for abstaining."""
    calibrates = data.rows >= _LEAST_TO_SPARE and runner.holds_unanswerable(data)
    held_out = HeldOut(min(0.1, _HELD_OUT / data.rows), by_source=True) if calibrates else None
    trained = runner.train(name, NewReader(start, runner.recipe.reader.windows), data, schedule, held_out)
    runner.folder.publish_model(name, trained)
    return runner.folder.model(trained)


def predictions(
    runner: Runner, name: str, model: StoredModel, gold: Mapping[str, Manifest]
) -> dict[str, list[Row]]:
    """For each file, rows of `id`, `prediction` and `golds`. One that killed its worker has no prediction."""
    worker = Predict(model, runner.recipe.reader.windows, runner.recipe.precision)
    shards = [shard for manifest in gold.values() for shard in manifest.shards]
    answered = iter(runner.map(f"{name}-predictions", worker, shards).shards)

    def rows(asked: Shard, said: Shard) -> list[Row]:
        own = list(read_rows(runner.root, [said]))
        if said.rows == asked.rows:
            return own
        texts = {row["id"]: row["prediction"] for row in own}
        return [
            {"id": row["id"], "prediction": texts.get(row["id"]), "golds": row["answers"]["text"]}
            for row in read_rows(runner.root, [asked])
        ]

    return {
        file: [row for shard in own.shards for row in rows(shard, next(answered))]
        for file, own in gold.items()
    }


def scores(runner: Runner, name: str, model: StoredModel, gold: Mapping[str, Manifest]) -> Scores:
    by_file = predictions(runner, name, model, gold)
    return {file: score((row["prediction"], row["golds"]) for row in rows) for file, rows in by_file.items()}
