"""The stages that bring a user's files into a run: the corpus, and QA files."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice

import pyarrow as pa

from uqg_ray.corpus.annotators import fetch_annotator
from uqg_ray.corpus.contexts import check_broken
from uqg_ray.corpus.sentences import Splitter, around
from uqg_ray.corpus.sources import Source, find_sources
from uqg_ray.datasets.files import reading
from uqg_ray.datasets.qa_files import qa_files, read_examples, read_gold
from uqg_ray.datasets.schemas import EXAMPLES, QUESTIONS, Row
from uqg_ray.datasets.shards import Shard, store_rows
from uqg_ray.pipeline.folder import Manifest
from uqg_ray.pipeline.runner import Runner
from uqg_ray.pipeline.workers.drawing import Sample, draw
from uqg_ray.pipeline.workers.reading import BROKEN, Annotate, Read, grouped
from uqg_ray.pipeline.workers.rows import SEEDS

_QA_SHARD = 256  # questions

Rows = Callable[[Counter[str]], Iterable[Row]]


def documents(runner: Runner, sources: Sequence[Source], first: int = 0) -> Manifest:
    """With `first`, the corpus is read no further than that many contexts."""

    def review(manifest: Manifest) -> Manifest:
        check_broken(_broken(manifest.dropped), len(sources))
        return manifest

    # What kept a file from being read may have passed, so such files are tried again.
    runner.discard("documents", lambda shard: bool(_broken(shard.dropped)))
    worker, groups = Read(runner.recipe.corpus, first), grouped(sources)
    return runner.map(
        "documents", worker, groups, limit=first or None, review=review, hint="the corpus is empty"
    )


def contexts(runner: Runner, read: Manifest, samples: Mapping[str, Sample]) -> Manifest:
    root, seed, size = runner.root, runner.recipe.seed, runner.recipe.shard_contexts

    def build(_: str) -> Manifest:
        drawn, distinct, wiki = runner.call(draw, root, read.shards, samples, seed, size)
        shards = list({shard.path: shard for sample in drawn.values() for shard in sample}.values())
        return Manifest(
            rows=distinct,
            dropped=dict(+Counter(duplicate=read.rows - distinct)),
            figures={
                "wiki": wiki,
                "drawn": sum(shard.rows for shard in drawn.get("questions", ())),
                "samples": {name: [shard.digest for shard in sample] for name, sample in drawn.items()},
            },
            shards=shards,
        )

    return runner.stage("contexts", [[shard.digest for shard in read.shards], samples, seed, size], build)


def annotations(runner: Runner, drawn: Manifest) -> dict[str, list[Shard]]:
    """Each sample's annotated shards."""
    recipe = runner.recipe
    version = fetch_annotator(recipe.annotator)
    worker = Annotate(recipe.annotator, version, recipe.annotation_precision, recipe.corpus.sentences)
    annotated = runner.map("annotations", worker, drawn.shards)
    by_digest = {context.digest: shard for context, shard in zip(drawn.shards, annotated.shards, strict=True)}
    return {
        name: [by_digest[digest] for digest in sample] for name, sample in drawn.figures["samples"].items()
    }


def labels(runner: Runner, paths: Sequence[str]) -> Manifest:
    def rows(dropped: Counter[str]) -> Iterator[Row]:
        return (
            row
            for path in paths
            for row in read_examples(path, dropped, encoding=runner.recipe.corpus.encoding)
        )

    return _stored(runner, "labels", paths, rows, EXAMPLES)


def gold(runner: Runner, name: str, path: str) -> Manifest:
    encoding = runner.recipe.corpus.encoding
    return _stored(runner, f"gold-{name}", [path], lambda _: read_gold(path, encoding=encoding), EXAMPLES)


def seeds_from_file(runner: Runner, stage: str, path: str, limit: int | None) -> Manifest:
    splitter = runner.recipe.corpus.sentences

    def rows(dropped: Counter[str]) -> Iterator[Row]:
        for row in read_examples(path, dropped, encoding=runner.recipe.corpus.encoding):
            if row["answers"]["text"]:
                yield row | _sentence(row, splitter) | {"strategy": "file"}
            else:
                dropped["unanswerable"] += 1

    settings = [] if splitter == Splitter() else [splitter]  # as `identity.added` does for a field
    return _stored(runner, stage, [path], rows, SEEDS, limit, *settings)


def questions_from_file(runner: Runner, path: str, limit: int | None) -> Manifest:
    def rows(dropped: Counter[str]) -> Iterator[Row]:
        examples = read_examples(path, dropped, encoding=runner.recipe.corpus.encoding)
        return (row | {"strategy": "file"} for row in examples)

    manifest = _stored(runner, "questions", [path], rows, QUESTIONS, limit)
    runner.folder.publish_questions(manifest)
    return manifest


def qa_sources(path: str) -> list[Source]:
    with reading(path):
        return find_sources(qa_files(path))


def _broken(dropped: Mapping[str, int]) -> list[str]:
    return [reason.removeprefix(BROKEN) for reason in dropped if reason.startswith(BROKEN)]


def _sentence(row: Row, splitter: Splitter) -> Row:
    """The bounds of the sentences that the answer touches."""
    start = row["answers"]["answer_start"][0]
    end = start + len(row["answers"]["text"][0])
    first, last = around(splitter.split(row["context"]), start, end)
    return {"sentence_start": first, "sentence_end": last}


def _stored(
    runner: Runner,
    stage: str,
    paths: Sequence[str],
    rows: Rows,
    schema: pa.Schema,
    limit: int | None = None,
    *settings: object,
) -> Manifest:
    """The driver streams QA files into shards, so that workers need not see the files."""

    def build(_: str) -> Manifest:
        dropped: Counter[str] = Counter()
        manifest = store(runner, stage, islice(rows(dropped), limit), schema)
        return replace(manifest, dropped=dict(dropped))

    files = [(source.uri, source.stamp) for path in paths for source in qa_sources(path)]
    return runner.stage(stage, [files, limit, runner.recipe.corpus.encoding, *settings], build)


def store(runner: Runner, stage: str, rows: Iterable[Row], schema: pa.Schema) -> Manifest:
    return Manifest.of(store_rows(runner.root, f"stages/{stage}/shards", rows, schema, _QA_SHARD))
