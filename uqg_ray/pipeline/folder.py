"""The run folder: its marker, its stages' manifests, and the results published from them."""

import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import PurePosixPath
from typing import Any

from uqg_ray.datasets.shards import Shard
from uqg_ray.errors import UserError, first_line
from uqg_ray.storage import Location

FORMAT = 1
MARKER = "uqg-run.json"
# Each is made from those before it.
RESULTS = {
    "student": "student",
    "questions": "questions",
    "reader": "reader",
    "finetuned": "finetuned",
    "metrics": "metrics.json",
}
_PUBLISHED = ".published.json"


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """Written last, when all that it names is in place."""

    format: int = FORMAT
    fingerprint: str = ""  # of the stage's inputs, settings and models
    rows: int = 0
    seconds: float = 0.0
    dropped: dict[str, int] = field(default_factory=dict)
    figures: dict[str, Any] = field(default_factory=dict)
    shards: list[Shard] = field(default_factory=list)
    model: str = ""  # a folder within the run
    model_digest: str = ""


@dataclass(frozen=True)
class StoredModel:
    """A trained model, which counts in a fingerprint by its content and not by where it is."""

    location: Location = field(compare=False)
    digest: str


class RunFolder:
    def __init__(self, place: str | os.PathLike[str]) -> None:
        self.root = Location.of(place)
        try:
            self.request: dict[str, Any] = (self.root / MARKER).read_json() or {}
        except (OSError, ValueError) as error:
            raise UserError(f"{place} cannot be read as a run folder: {first_line(error)}") from error
        if self.request.get("format", FORMAT) > FORMAT:
            raise UserError(f"{place} was written by a newer uqg-ray")

    def check_free_for(self, command: str) -> None:
        if self.request and self.request["command"] != command:
            raise UserError(
                f"{self.root} holds the output of `uqg {self.request['command']}`; choose another --out"
            )
        if not self.request and self.root.exists() and (self.root.is_file() or self.root.names()):
            raise UserError(f"{self.root} is not empty and is not a run folder; choose another --out")

    def begin(self, command: str, recipe: dict[str, Any], **inputs: object) -> None:
        self.request = {"format": FORMAT, "command": command, "done": [], **inputs}
        try:
            (self.root / MARKER).write_json(self.request)
        except OSError as error:
            raise UserError(f"{self.root} cannot be written: {first_line(error)}") from error
        (self.root / "recipe.json").write_json(recipe)

    def mark_done(self, stage: str) -> None:
        """A manifest may be left from other settings; the marker lists those that hold now."""
        self.request["done"].append(stage)
        (self.root / MARKER).write_json(self.request)

    def recipe(self) -> dict[str, Any] | None:
        return (self.root / "recipe.json").read_json()

    def manifest_file(self, stage: str) -> Location:
        return self.root / f"stages/{stage}/manifest.json"

    def manifest(self, stage: str) -> Manifest | None:
        """None unless the stage is finished and its files are all still there."""
        if not (stored := self.manifest_file(stage).read_json()):
            return None
        manifest = Manifest(**stored | {"shards": [Shard(**shard) for shard in stored["shards"]]})
        paths = [PurePosixPath(shard.path) for shard in manifest.shards]
        paths += [PurePosixPath(manifest.model, "config.json")] * bool(manifest.model)
        present = {folder: (self.root / str(folder)).names() for folder in {path.parent for path in paths}}
        return manifest if all(path.name in present[path.parent] for path in paths) else None

    def commit(self, stage: str, manifest: Manifest) -> None:
        self.manifest_file(stage).write_json(asdict(manifest))

    def model(self, manifest: Manifest) -> StoredModel:
        return StoredModel(self.root / manifest.model, manifest.model_digest)

    def publish_questions(self, manifest: Manifest) -> None:
        shards = [shard for shard in manifest.shards if shard.rows]
        self._publish("questions", {f"{s.digest}.parquet": (self.root / s.path, s.digest) for s in shards})

    def publish_model(self, name: str, manifest: Manifest) -> None:
        """With the recipe that made it, so that the folder works alone."""
        model = self.root / manifest.model
        self._publish(name, {file: (model / file, manifest.model_digest) for file in model.names()})
        (self.root / name / "recipe.json").copy_from(self.root / "recipe.json")

    def withdraw(self, name: str) -> None:
        """Take away a result that no longer holds. Its stage keeps the original; a user's files stay."""
        place = self.root / RESULTS[name]
        if published := (place / _PUBLISHED).read_json():
            for file in [*published, "recipe.json", _PUBLISHED]:
                (place / file).remove()
        if place.is_file() or not place.names():
            place.remove()

    def _publish(self, name: str, files: Mapping[str, tuple[Location, str]]) -> None:
        """Make a top-level folder hold these versions of these files, in place of our earlier ones."""
        folder = self.root / name
        before, present = (folder / _PUBLISHED).read_json() or {}, folder.names()
        kept = {
            file: version
            for file, (_, version) in files.items()
            if before.get(file) == version and file in present
        }
        if before and before != {file: version for file, (_, version) in files.items()}:
            for later in [*RESULTS][[*RESULTS].index(name) + 1 :]:
                self.withdraw(later)
        # Until the copies are made, their names are on record without a version.
        (folder / _PUBLISHED).write_json(dict.fromkeys([*before, *files], "") | kept)
        for file in before.keys() - kept.keys():
            (folder / file).remove()
        for file in files.keys() - kept.keys():
            (folder / file).copy_from(files[file][0])
        (folder / _PUBLISHED).write_json({file: version for file, (_, version) in files.items()})
