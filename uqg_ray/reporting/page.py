"""`report.html`: one page that needs no other file, and no network."""

import os
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream

from uqg_ray.corpus.sentences import Splitter
from uqg_ray.datasets.schemas import Row
from uqg_ray.errors import UserError
from uqg_ray.pipeline.folder import Manifest, RunFolder
from uqg_ray.pipeline.recipe_files import load_recipe
from uqg_ray.reporting.baselines import baselines
from uqg_ray.reporting.samples import ROWS, sample, spreads

TEMPLATES = Environment(
    loader=PackageLoader(__package__ or ""),
    autoescape=lambda name: str(name).endswith(".html"),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_SHOWN, _COLOURED = 300, 40  # questions


def report(run: str | os.PathLike[str]) -> str:
    """Write a run's report, of the stages that are finished, and say where it is."""
    folder = RunFolder.existing(run)
    if folder.request["command"] == "sweep":
        raise UserError(f"{run} is a sweep; its report is summary.md, with plot.png")
    with folder.root.must_be_writable():
        return write_report(folder)


def write_report(folder: RunFolder) -> str:
    root, stages, recipe = folder.root, folder.finished(), load_recipe(folder.recipe() or {})
    asking = [stage for stage in stages if stage in ("teacher", "questions") or stage.endswith("-seeds")]
    samples = {stage: sample(root, stages, stage) for stage in asking if stage != "reader-seeds"}
    assistants = [stage for stage in stages if stage.endswith("-assistant")]
    page = TEMPLATES.get_template("report.html").render(
        name=PurePosixPath(root.path).name,
        request=folder.request,
        recipe=recipe,
        stages=stages,
        scores=dict(_scores(folder, stages, recipe.corpus.sentences)),
        curves={
            stage: _curve(own.figures["losses"]) for stage, own in stages.items() if "losses" in own.figures
        },
        sampled=list(samples),
        sample_size=ROWS,
        spreads=spreads(samples) if samples else {},
        examples=[
            _example(stage, row)
            for stage, rows in reversed(samples.items())
            for row in _spaced(rows, _SHOWN if stage == "questions" else _SHOWN // 5)
        ],
        assistants=[stage.removesuffix("-assistant") for stage in assistants],
        taught=_taught(folder, stages[assistants[0]], samples["teacher"]) if "teacher" in samples else [],
    )
    (root / "report.html").write_text(page)
    return str(root / "report.html")


def _scores(
    folder: RunFolder, stages: Mapping[str, Manifest], splitter: Splitter
) -> Iterator[tuple[str, dict[str, Any]]]:
    metrics = folder.metrics()
    for file in metrics.get("reader", {}):
        gold = stages.get(f"gold-{file}") or folder.manifest(f"gold-{file}")
        ours = {reader: files[file] for reader, files in metrics.items()}
        yield file, {"ours": ours, "baselines": baselines(folder.root, file, gold, splitter) if gold else {}}


def _curve(losses: list[float]) -> dict[str, Any]:
    """Its points in a box of 100 by 40, with zero at the bottom."""
    top, last = max(losses) or 1, max(1, len(losses) - 1)
    points = " ".join(f"{100 * at / last:.1f},{40 - 39 * loss / top:.1f}" for at, loss in enumerate(losses))
    return {"points": points, "first": losses[0], "last": losses[-1]}


def _spaced(rows: list[Row], count: int) -> list[Row]:
    return rows[:: -(-len(rows) // count)]


def _example(stage: str, row: Row) -> Row:
    context, answers = row["context"], row["answers"]
    text, start = (answers["text"][0], answers["answer_start"][0]) if answers["text"] else ("", 0)
    parts = {"before": context[:start], "answer": text, "after": context[start + len(text) :]}
    return parts | {
        "stage": stage,
        "question": row["question"],
        "title": row["title"],
        "score": row.get("score"),
    }


def _taught(folder: RunFolder, assistant: Manifest, rows: list[Row]) -> list[Row]:
    """Each question as pieces of text, with the number of the assistant that wrote each."""
    tokenizer = Tokenizer.from_buffer((folder.root / assistant.model / "tokenizer.json").read_bytes())

    def pieces(row: Row) -> list[tuple[str, int]]:
        stream = DecodeStream()
        return [
            (stream.step(tokenizer, token) or "", who)
            for token, who in zip(row["tokens"], row["speakers"], strict=True)
        ]

    return [{"pieces": pieces(row), "answer": row["answers"]["text"][0]} for row in _spaced(rows, _COLOURED)]
