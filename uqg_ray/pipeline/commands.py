"""`run`, `generate`, `train` and `fetch`."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from uqg_ray.corpus.annotators import fetch_annotator
from uqg_ray.corpus.sources import find_sources
from uqg_ray.datasets.schemas import Row
from uqg_ray.datasets.shards import read_rows
from uqg_ray.errors import UserError
from uqg_ray.identity import seeded
from uqg_ray.pipeline import checks, input_stages, question_stages, reader_stages
from uqg_ray.pipeline.flow import stage_names, whole_flow
from uqg_ray.pipeline.folder import RESULTS, Manifest, RunFolder
from uqg_ray.pipeline.recipe import Recipe
from uqg_ray.pipeline.recipe_files import Settings, as_table, load_recipe
from uqg_ray.pipeline.runner import Runner
from uqg_ray.pipeline.trained import find_reader, find_student, find_teacher, model_recipe
from uqg_ray.pipeline.workers.asking import Asker
from uqg_ray.pipeline.workers.drawing import Sample
from uqg_ray.pipeline.workers.learners import Pretrained

Place = str | os.PathLike[str]
Places = Place | Sequence[Place]

STRATEGIES = ("student", "teacher", "copy", "lm")
_SAMPLE = Path(__file__).parents[1] / "sample"
_EXAMPLES = 5


@dataclass(frozen=True, kw_only=True)
class Result:
    folder: str
    outputs: dict[str, str]  # where things are, by name: questions, student, reader, finetuned, metrics
    questions: int
    examples: list[Row]  # a few of the questions, drawn at random
    metrics: dict[str, reader_stages.Scores]  # by reader, then by evaluation file


def run(
    out: Place,
    *,
    corpus: Places | None = None,
    recipe: Place | None = None,
    labels: Places | None = None,
    eval: Places | None = None,
    set: Settings = (),
    until: str | None = None,
) -> Result:
    """The whole flow. What is not given is as the run last had it or, at first, `quick` on the sample."""
    folder = RunFolder(out)
    folder.check_free_for("run")
    settings = load_recipe(recipe or folder.recipe() or "quick", set)
    given = {"corpus": corpus, "labels": labels, "eval": eval}
    inputs = {
        key: folder.request.get(key, []) if value is None else _absolute(value)
        for key, value in given.items()
    }
    if corpus is not None and not inputs["corpus"]:
        raise UserError("no corpus was given")

    stages = stage_names(settings, labels=bool(inputs["labels"]))
    if until not in (None, *stages):
        raise UserError(f"unknown stage {until}; this run's stages are {', '.join(stages)}")
    sources = find_sources(inputs["corpus"] or [str(_SAMPLE / "corpus.jsonl")])
    _check_qa_files(
        [*inputs["labels"], *inputs["eval"], *(a.file for a in settings.assistants.values() if a.file)]
    )
    checks.fetch_models(settings)

    folder.begin("run", as_table(settings), **inputs)
    gold = _named(inputs["eval"]) or {"sample": str(_SAMPLE / "questions.json")}
    with Runner(folder, settings) as runner:
        for stage in whole_flow(runner, sources, inputs["labels"], gold):
            folder.mark_done(stage)
            if stage == until:
                break
    return _result(folder)


def generate(
    corpus: Places,
    out: Place,
    *,
    model: Place | None = None,
    strategy: str = "student",
    limit: int | None = None,
    recipe: Place | None = None,
    set: Settings = (),
) -> Result:
    """Questions for all of a corpus, or at most `limit`. The recipe is the model's unless one is given."""
    folder = RunFolder(out)
    folder.check_free_for("generate")
    if strategy not in STRATEGIES:
        raise UserError(f"unknown strategy {strategy}; the strategies are {', '.join(STRATEGIES)}")
    if not model and strategy in ("student", "teacher"):
        raise UserError(f"the {strategy} strategy needs --model, the folder of a run")
    if limit is not None and limit < 1:
        raise UserError("--limit must be at least 1")
    sources = find_sources(paths := _absolute(corpus))
    # A recipe's sizes are those of a training run; here the corpus and `limit` decide.
    sizes = {"questions": {"contexts": limit, "limit": limit}}
    settings = load_recipe(recipe or (model_recipe(model) if model else "quick"), set, under=sizes)
    asker = _asker(strategy, model, settings)
    fetch_annotator(settings.annotator)

    folder.begin(
        "generate", as_table(settings), corpus=paths, strategy=strategy, model=model and os.fspath(model)
    )
    with Runner(folder, settings) as runner:
        documents = input_stages.documents(runner, sources)
        contexts = input_stages.contexts(
            runner, documents, {"questions": Sample(0, settings.questions.contexts)}
        )
        question_stages.questions(runner, asker, input_stages.annotations(runner, contexts)["questions"])
    folder.mark_done("questions")
    return _result(folder)


def train(
    data: Places, out: Place, *, init: Place | None = None, recipe: Place | None = None, set: Settings = ()
) -> Result:
    """A reader from any QA files. With `init` it starts from that model, on the fine-tuning schedule."""
    folder = RunFolder(out)
    folder.check_free_for("train")
    if not (paths := _absolute(data)):
        raise UserError("no QA file was given")
    _check_qa_files(paths)
    init = os.fspath(init) if init else folder.request.get("init")
    start = find_reader(init) if init else None
    if start and start.location == folder.root / "reader":
        raise UserError(f"--init names the reader that this would replace; choose another --out than {out}")
    inherited = start and (start.location / "recipe.json").exists() and model_recipe(str(start.location))
    settings = load_recipe(recipe or folder.recipe() or inherited or "quick", set)
    name = init or settings.reader.model
    if not start or start.location.is_local:
        checks.check_reader(start.location.path if start else name)

    folder.begin("train", as_table(settings), data=paths, init=str(start.location) if start else init)
    with Runner(folder, settings) as runner:
        schedule = settings.reader.finetuning if init else settings.reader.training
        reader_stages.reader(
            runner, "reader", start or Pretrained.named(name), input_stages.labels(runner, paths), schedule
        )
    folder.mark_done("reader")
    return _result(folder)


def fetch(recipe: Place = "quick", *, set: Settings = ()) -> dict[str, str]:
    """Download a recipe's models, so that the run itself can be offline. Returns each one's version."""
    return checks.fetch_models(load_recipe(recipe, set))


def _asker(strategy: str, model: Place | None, settings: Recipe) -> Asker:
    chosen = question_stages.choice(settings, "questions", settings.questions)
    if model and strategy == "student":
        return question_stages.student_asker(settings, chosen, find_student(model))
    if model and strategy == "teacher":
        return question_stages.teacher_asker(settings, chosen, *find_teacher(model, settings))
    if strategy == "lm":
        checks.check_language_model(settings.lm.model)
    return question_stages.seed_asker(settings, strategy, chosen)


def _absolute(places: Places) -> list[str]:
    """So that a run resumes from any folder. URIs, and names that are not paths, stay as they are."""
    paths = [os.fspath(place) for place in ([places] if isinstance(places, str | os.PathLike) else places)]
    local = [path and "://" not in path and (path != "wikipedia" or Path(path).exists()) for path in paths]
    return [
        str(Path(path).expanduser().absolute()) if is_local else path
        for path, is_local in zip(paths, local, strict=True)
    ]


def _check_qa_files(paths: Sequence[str]) -> None:
    for path in paths:
        input_stages.qa_sources(path)


def _named(paths: Sequence[str]) -> dict[str, str]:
    """Evaluation files by their names, less the endings that give their format."""
    named: dict[str, str] = {}
    for number, path in enumerate(dict.fromkeys(paths), 1):
        name = re.sub(r"(\.[a-z][a-z0-9]+)+$", "", PurePosixPath(path).name, flags=re.IGNORECASE)
        named[f"{name}-{number}" if name in named else name] = path
    return named


def _result(folder: RunFolder) -> Result:
    stages = folder.request["done"]
    asked = (folder.manifest("questions") if "questions" in stages else None) or Manifest()
    rng, shards = seeded("examples"), [shard for shard in asked.shards if shard.rows]
    rows = list(read_rows(folder.root, rng.sample(shards, min(_EXAMPLES, len(shards)))))
    return Result(
        folder=str(folder.root),
        outputs={stage: str(folder.root / file) for stage, file in RESULTS.items() if stage in stages},
        questions=asked.rows,
        examples=rng.sample(rows, min(_EXAMPLES, len(rows))),
        metrics=(folder.root / "metrics.json").read_json() if "metrics" in stages else {},
    )
