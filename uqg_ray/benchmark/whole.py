"""`generate` as a whole, against its student alone. Unlike the other comparisons, this needs Ray."""

import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from uqg_ray.benchmark import ours
from uqg_ray.benchmark.workload import Comparison, compared, rate
from uqg_ray.commands.generate import generate
from uqg_ray.commands.places import Place
from uqg_ray.datasets.shards import read_rows
from uqg_ray.distributed.session import ray_session
from uqg_ray.errors import UserError
from uqg_ray.pipeline.folder import Manifest, RunFolder
from uqg_ray.pipeline.question_stages import choice
from uqg_ray.pipeline.recipe_files import load_recipe
from uqg_ray.pipeline.trained import find_student
from uqg_ray.pipeline.workers.generating import load, targets_of
from uqg_ray.qg.decoding import Teacher
from uqg_ray.qg.models import Generator

_SMALL, _LARGE = 256, 2304  # contexts
_ALONE = 2048  # questions


def generate_as_a_whole(model: Place, corpus: Sequence[Place]) -> Comparison:
    """A small run and a large one start up alike, so their difference gives the rate."""
    if not corpus:
        raise UserError(f"timing `generate` needs --corpus, with about {_LARGE:,} paragraphs or more")
    student = load(Generator, find_student(model))
    with tempfile.TemporaryDirectory() as scratch:
        seconds, tried = [], []
        with ray_session():
            for name, size in (("warm", 8), ("small", _SMALL), ("large", _LARGE)):
                started, out = time.perf_counter(), Path(scratch, name)
                generate(corpus, out, model=model, set={"questions.contexts": size})
                seconds.append(time.perf_counter() - started)
                folder = RunFolder(out)
                tried.append((folder.manifest("questions") or Manifest()).figures["answers_tried"])
        if tried[2] < 2 * tried[1]:
            raise UserError(f"the corpus is too small to time `generate`: it needs {_LARGE:,} paragraphs")
        recipe = load_recipe(folder.recipe() or {})
        rows = read_rows(folder.root, (folder.manifest("annotations") or Manifest()).shards)
        cases = choice(recipe, "questions", recipe.questions).cases(rows, Counter())
        targets = targets_of(list(islice(cases, _ALONE)), recipe.seed)
    alone = ours.asking(Teacher([student.for_decoding(recipe.inference)], penalties=recipe.penalties))
    whole = (tried[2] - tried[1]) / (seconds[2] - seconds[1])
    return compared(
        "`generate` as a whole", whole, "its student alone", rate(alone, targets, _ALONE, 256), 0.7
    )


def reader_scores(model: Place) -> dict[str, dict[str, float]]:
    return ((RunFolder(model).root / "metrics.json").read_json() or {}).get("reader", {})
