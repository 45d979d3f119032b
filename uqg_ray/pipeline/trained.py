"""Finding the trained model that `--model` or `--init` names."""

import os
from pathlib import Path
from typing import Any

from uqg_ray.errors import UserError
from uqg_ray.hub import model_folder
from uqg_ray.pipeline.folder import RunFolder, StoredModel
from uqg_ray.pipeline.recipe import Recipe
from uqg_ray.pipeline.recipe_files import load_recipe
from uqg_ray.qa.loading import PRETRAINED, load_reader
from uqg_ray.qa.reader import Reader
from uqg_ray.storage import Location


def model_recipe(place: str | os.PathLike[str]) -> dict[str, Any]:
    """The recipe that a run or a model was made by, less what was particular to its files and machines."""
    if not (recipe := RunFolder(place).recipe()):
        raise UserError(f"{place} is not the folder of a run, nor of a student")
    if (reader := recipe.get("reader", {})).get("architecture", PRETRAINED) == PRETRAINED:
        # A recipe from before the setting would let a few labels spoil its reader.
        reader.get("finetuning", {}).setdefault("anchor", load_recipe("quick").reader.finetuning.anchor)
    kept = ("min_words", "max_words", "sentences")
    corpus = {key: value for key, value in recipe.get("corpus", {}).items() if key in kept}
    return recipe | {"corpus": corpus, "resources": {}}


def find_student(place: str | os.PathLike[str]) -> StoredModel:
    """A run's student, or a copy of its folder."""
    root = Location.of(place)
    for location in (root / "student", root):
        if ((location / "config.json").read_json() or {}).get("kind") == "Generator":
            return StoredModel.at(location)
    raise UserError(f"{place} holds no student; `uqg run` trains one")


def find_teacher(
    place: str | os.PathLike[str], recipe: Recipe
) -> tuple[dict[str, StoredModel], StoredModel | None]:
    """A run's assistants, and its discriminator if the recipe routes by one."""
    folder = RunFolder(place)

    def trained(stage: str) -> StoredModel:
        if stage not in folder.request.get("done", []) or not (manifest := folder.manifest(stage)):
            raise UserError(f"{place} holds no teacher: its {stage} stage is not finished")
        return folder.model(manifest)

    assistants = {name: trained(f"{name}-assistant") for name in recipe.assistants}
    return assistants, trained("discriminator") if recipe.discriminates else None


def find_reader(place: str | os.PathLike[str]) -> StoredModel | None:
    """A run's label-free reader, or any model folder. None if `place` can only be a name on the hub."""
    return StoredModel.at(location) if (location := _reader_folder(place)) else None


def reader_stamp(model: str) -> tuple[str, int]:
    """Quick to get, and different once the reader has been trained again."""
    return (str(location), location.changed_at()) if (location := _reader_folder(model)) else (model, 0)


def _reader_folder(place: str | os.PathLike[str]) -> Location | None:
    root = Location.of(place)
    for location in (root / "reader", root):
        if (location / "config.json").exists():
            return location
    if root.exists():
        raise UserError(f"{place} holds no reader")
    return None


def open_reader(model: str) -> tuple[Reader, Recipe]:
    """Ready to answer in this process, by the recipe that it was made with."""
    source = _reader_folder(model) or Location.of(model_folder(model))
    folder = Path(source.path) if source.is_local else StoredModel.at(source).on_disk()
    recipe = load_recipe((source / "recipe.json").read_json() or "quick")
    return load_reader(folder, recipe.reader.windows, trained=True).for_answering(recipe.precision), recipe
