"""The run folder: its marker, its stages' manifests, and the results published from them."""

import os
from collections import Counter
from collections.abc import Callable, Mapping, Set
from dataclasses import asdict, dataclass, field
from functools import partial
from itertools import accumulate, filterfalse
from pathlib import Path, PurePosixPath
from typing import Any

from uqg_ray.datasets.shards import Shard, merge_shards
from uqg_ray.errors import UserError, first_line
from uqg_ray.hub import folder_digest
from uqg_ray.identity import digest
from uqg_ray.pipeline import lease
from uqg_ray.storage import Location, is_partial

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
CARD_MARK = "<!-- Written by uqg-ray. Remove this line to keep your own changes. -->"
_PUBLISHED = ".published.json"
_FILE_ROWS = 250_000  # about, in each file of questions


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

    @classmethod
    def of(cls, shards: list[Shard]) -> "Manifest":
        dropped = sum((Counter(shard.dropped) for shard in shards), Counter())
        return cls(rows=sum(shard.rows for shard in shards), dropped=dict(dropped), shards=shards)

    def first(self, rows: int | None) -> list[Shard]:
        """Whole shards, until they hold that many rows."""
        before = accumulate((shard.rows for shard in self.shards), initial=0)
        return [shard for shard, taken in zip(self.shards, before, strict=False) if not rows or taken < rows]


@dataclass(frozen=True)
class StoredModel:
    """A trained model, which counts in a fingerprint by its content and not by where it is."""

    location: Location = field(compare=False)
    digest: str

    @classmethod
    def at(cls, location: Location) -> "StoredModel":
        with location.on_disk() as folder:
            return cls(location, folder_digest(folder))

    def on_disk(self) -> Path:
        """From object storage it is copied once to each machine, beside the hub's models."""
        if self.location.is_local:
            return Path(self.location.path)
        from filelock import FileLock
        from huggingface_hub import cached_assets_path

        copy = cached_assets_path("uqg-ray", "models") / self.digest
        with FileLock(f"{copy}.lock"):
            if not copy.exists():
                (arriving := Location.of(f"{copy}.arriving")).remove()
                arriving.copy_files_from(self.location)
                Path(arriving.path).rename(copy)
        return copy


def may_replace(card: Location) -> bool:
    return not card.exists() or CARD_MARK.encode() in card.read_bytes()


class RunFolder:
    def __init__(self, place: str | os.PathLike[str]) -> None:
        self.root = Location.of(place)
        try:
            self.request: dict[str, Any] = (self.root / MARKER).read_json() or {}
        except (OSError, ValueError) as error:
            raise UserError(f"{place} cannot be read as a run folder: {first_line(error)}") from error
        if not isinstance(self.request, dict) or (self.request and "command" not in self.request):
            raise UserError(f"{place} is not a run folder: its {MARKER} is not ours")
        if self.request.get("format", FORMAT) > FORMAT:
            raise UserError(f"{place} was written by a newer uqg-ray")

    @classmethod
    def existing(cls, place: str | os.PathLike[str]) -> "RunFolder":
        if not (folder := cls(place)).request:
            raise UserError(f"{place} is not a run folder")
        return folder

    def check_free_for(self, command: str) -> None:
        if self.request and self.request["command"] != command:
            raise UserError(
                f"{self.root} holds the output of `uqg {self.request['command']}`; choose another --out"
            )
        if not self.request and (
            self.root.is_file() or set(filterfalse(is_partial, self.root.names())) - {lease.FILE}
        ):
            raise UserError(f"{self.root} is not empty and is not a run folder; choose another --out")

    def begin(self, command: str, recipe: dict[str, Any], stages: list[str], **inputs: object) -> None:
        self.request = {"format": FORMAT, "command": command, "stages": stages, "done": [], **inputs}
        (self.root / MARKER).write_json(self.request)
        (self.root / "recipe.json").write_json(recipe)
        self.root.remove_partial_files()

    def mark_done(self, stage: str) -> None:
        """A manifest may be left from other settings; the marker lists those that hold now."""
        if stage not in (done := self.request.get("done", [])):
            self.note("done", [*done, stage])

    def note(self, key: str, value: object) -> None:
        if self.request:
            self.request[key] = value
            (self.root / MARKER).write_json(self.request)

    def recipe(self) -> dict[str, Any] | None:
        return (self.root / "recipe.json").read_json()

    def manifest_file(self, stage: str) -> Location:
        return self.root / f"stages/{stage}/manifest.json"

    def manifest(self, stage: str, fingerprint: str = "") -> Manifest | None:
        """None unless the stage is finished, under any fingerprint given, and its files are all there."""
        stored = self.manifest_file(stage).read_json()
        if not stored or fingerprint not in ("", stored["fingerprint"]):
            return None
        manifest = Manifest(**stored | {"shards": [Shard(**shard) for shard in stored["shards"]]})
        paths = [PurePosixPath(shard.path) for shard in manifest.shards]
        paths += [PurePosixPath(manifest.model, "config.json")] * bool(manifest.model)
        present = {folder: (self.root / str(folder)).names() for folder in {path.parent for path in paths}}
        return manifest if all(path.name in present[path.parent] for path in paths) else None

    def finished(self) -> dict[str, Manifest]:
        """The stages that hold under the present recipe, in the order that they ran."""
        return {stage: found for stage in self.request["done"] if (found := self.manifest(stage))}

    def metrics(self) -> dict[str, Any]:
        return ("metrics" in self.request["done"] and (self.root / "metrics.json").read_json()) or {}

    def commit(self, stage: str, manifest: Manifest) -> None:
        self.manifest_file(stage).write_json(asdict(manifest))

    def model(self, manifest: Manifest) -> StoredModel:
        return StoredModel(self.root / manifest.model, manifest.model_digest)

    def publish_questions(self, manifest: Manifest) -> None:
        """Shards are sized for resuming; users get them joined into fewer, larger files."""
        groups: list[list[Shard]] = []
        rows = _FILE_ROWS
        for shard in (shard for shard in manifest.shards if shard.rows):
            if rows >= _FILE_ROWS:
                groups.append([])
                rows = 0
            groups[-1].append(shard)
            rows += shard.rows
        versions = {digest([shard.digest for shard in group]): group for group in groups}
        self._publish(
            "questions",
            {f"{v}.parquet": (partial(merge_shards, self.root, group), v) for v, group in versions.items()},
            same_as={shard.digest for group in groups for shard in group},
        )

    def publish_model(self, name: str, manifest: Manifest) -> None:
        """With the recipe that made it, so that the folder works alone."""
        model = self.root / manifest.model
        copiers = {file: partial(Location.copy_from, source=model / file) for file in model.names()}
        self._publish(name, {file: (copy, manifest.model_digest) for file, copy in copiers.items()})
        (self.root / name / "recipe.json").copy_from(self.root / "recipe.json")

    def publish_metrics(self, metrics: Mapping[str, Any]) -> None:
        (self.root / "metrics.json").write_json(metrics)

    def withdraw(self, name: str) -> None:
        """Take away a result that no longer holds. Its stage keeps the original; a user's files stay."""
        place = self.root / RESULTS[name]
        if published := (place / _PUBLISHED).read_json():
            for file in [*published, "recipe.json", _PUBLISHED]:
                (place / file).remove()
            if may_replace(place / "README.md"):
                (place / "README.md").remove()
        if place.is_file() or not place.names():
            place.remove()

    def _publish(
        self,
        name: str,
        files: Mapping[str, tuple[Callable[[Location], None], str]],
        same_as: Set[str] = frozenset(),
    ) -> None:
        """Make a top-level folder hold these versions of these files, in place of our earlier ones.

        Each file comes with the function that writes it. `same_as` are versions that hold the same rows.
        """
        folder = self.root / name
        folder.remove_partial_files()
        before, present = (folder / _PUBLISHED).read_json() or {}, folder.names()
        kept = {
            file: version
            for file, (_, version) in files.items()
            if before.get(file) == version and file in present
        }
        wanted = {file: version for file, (_, version) in files.items()}
        if before and before != wanted and set(before.values()) != same_as:
            for later in [*RESULTS][[*RESULTS].index(name) + 1 :]:
                self.withdraw(later)
        # Until the copies are made, their names are on record without a version.
        (folder / _PUBLISHED).write_json(dict.fromkeys([*before, *files], "") | kept)
        for file in before.keys() - kept.keys():
            (folder / file).remove()
        for file in files.keys() - kept.keys():
            files[file][0](folder / file)
        (folder / _PUBLISHED).write_json(wanted)


class Unpublished(RunFolder):
    """A folder whose stages are used, while its marker and results are left alone."""

    def __init__(self, folder: RunFolder) -> None:
        self.root, self.request = folder.root, folder.request

    def _leave(self, *_: object) -> None:
        pass

    note = publish_questions = publish_model = publish_metrics = withdraw = _leave  # type: ignore[assignment]
