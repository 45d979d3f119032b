"""The stages that train a reader and score it."""

from collections.abc import Mapping

from uqg_ray.datasets.shards import read_rows
from uqg_ray.learning import Schedule
from uqg_ray.pipeline.folder import Manifest, StoredModel
from uqg_ray.pipeline.runner import Runner
from uqg_ray.pipeline.workers.answering import Predict
from uqg_ray.pipeline.workers.learners import NewReader, Pretrained
from uqg_ray.pipeline.workers.overlap import DropOverlap
from uqg_ray.qa.metrics import score

Scores = dict[str, dict[str, float]]  # by evaluation file


def reader_data(
    runner: Runner, questions: Manifest, gold: Mapping[str, Manifest], *, wikipedia: bool
) -> Manifest:
    shards = [shard for manifest in gold.values() for shard in manifest.shards]
    worker = DropOverlap(
        root=runner.root, gold=shards, gold_digests=[s.digest for s in shards], by_title=wikipedia
    )
    return runner.map(
        "reader-data", worker, questions.shards, hint="the corpus needs text that is not evaluated on"
    )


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
