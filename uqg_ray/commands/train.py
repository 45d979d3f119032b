"""`train`."""

import os

from uqg_ray.commands.places import Place, Places, absolute
from uqg_ray.commands.result import Result, carried_out
from uqg_ray.errors import UserError
from uqg_ray.pipeline import checks, input_stages, reader_stages
from uqg_ray.pipeline.folder import RunFolder
from uqg_ray.pipeline.recipe_files import Settings, load_recipe
from uqg_ray.pipeline.runner import Runner
from uqg_ray.pipeline.trained import find_reader, model_recipe
from uqg_ray.pipeline.workers.learners import Pretrained


def train(
    data: Places, out: Place, *, init: Place | None = None, recipe: Place | None = None, set: Settings = ()
) -> Result:
    """A reader from any QA files. With `init` it starts from that model, on the fine-tuning schedule."""
    folder = RunFolder(out)
    folder.check_free_for("train")
    if not (paths := absolute(data)):
        raise UserError("no QA file was given")
    checks.check_qa_files(paths)
    init = os.fspath(init) if init else folder.request.get("init")
    stored = find_reader(init) if init else None
    if stored and stored.location == folder.root / "reader":
        raise UserError(f"--init names the reader that this would replace; choose another --out than {out}")
    inherited = stored and (stored.location / "recipe.json").exists() and model_recipe(str(stored.location))
    settings = load_recipe(recipe or folder.recipe() or inherited or "quick", set)
    start: reader_stages.Start
    if init:
        checks.check_reader(str(stored.on_disk()) if stored else init)
        start, schedule = stored or Pretrained.named(init), settings.reader.finetuning
    else:
        checks.fetch_reader(settings)
        start, schedule = reader_stages.untrained(settings), settings.reader.training
    runner = Runner(folder, settings, shared=[stored.location] if stored else checks.local_files(settings))

    def work() -> None:
        reader_stages.reader(runner, "reader", start, input_stages.labels(runner, paths), schedule)

    init = str(stored.location) if stored else init
    return carried_out(runner, work, "train", ["labels", "reader"], {"data": paths, "init": init})
