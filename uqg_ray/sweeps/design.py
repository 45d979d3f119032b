"""A sweep's file, and the trials that it stands for."""

import os
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, NonNegativeInt, TypeAdapter, ValidationError

from uqg_ray.datasets.public import PUBLIC_SETS
from uqg_ray.errors import UserError, first_line
from uqg_ray.identity import digest
from uqg_ray.pipeline.recipe import Recipe
from uqg_ray.pipeline.recipe_files import BUILT_IN, Table, load_recipe, with_absolute_paths

Point = dict[str, Any]  # a value for each axis

SHIPPED = {file.stem: file for file in sorted(Path(__file__).with_name("shipped").glob("*.toml"))}
REPEATS = ("seed", "split", "fold")  # axes that are averaged over
_OWN_AXES = ("variant", "labels", "pretrain", "outside", "split", "fold")  # any other is a recipe setting
_MOST_TRIALS = 10_000


@dataclass(frozen=True, kw_only=True)
class Published:
    when: Point
    f1: dict[str, float] = field(default_factory=dict)  # by evaluation set; "*" for any
    exact_match: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Question:
    """Whether the points that match `of` score above the same points with `over` in its place."""

    text: str
    of: Point
    over: Point


@dataclass(frozen=True, kw_only=True)
class Sweep:
    __pydantic_config__ = ConfigDict(extra="forbid")

    about: str = ""
    recipe: str = ""
    set: Table = field(default_factory=dict)
    corpus: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)  # {labels} and {split} in a path stand for a trial's
    eval: list[str] = field(default_factory=list)
    eval_sample: NonNegativeInt = 0  # questions of each set; 0 for all
    folds: NonNegativeInt = 0  # cross-validate on the labels
    grid: dict[str, Any] = field(default_factory=dict)
    variants: dict[str, Table] = field(default_factory=dict)  # one more axis, of named bundles of values
    published: list[Published] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)

    @property
    def axes(self) -> dict[str, list[Any]]:
        axes: dict[str, Any] = {"variant": list(self.variants)} if self.variants else {}
        axes |= dotted(self.grid) | ({"fold": list(range(self.folds))} if self.folds else {})
        for name, values in axes.items():
            if not (isinstance(values, list) and values):
                raise UserError(f"the grid's {name} must be a list of values")
        if unknown := [name for name in axes.get("variant", ()) if name not in self.variants]:
            raise UserError(f"the sweep has no variant {unknown[0]}")
        if unknown := [name for each in self.questions for name in each.of | each.over if name not in axes]:
            raise UserError(f"one of the sweep's questions names {unknown[0]}, which is not an axis")
        return axes

    def figure(self, metric: str, point: Point, name: str) -> float | None:
        for entry in self.published:
            if entry.when.items() <= point.items():
                return getattr(entry, metric).get(name, getattr(entry, metric).get("*"))
        return None


@dataclass(frozen=True, kw_only=True)
class Trial:
    point: Point
    recipe: Recipe
    labels: int | float | str  # a count, a fraction or "all"
    pretrain: bool = True  # on synthetic questions
    outside: bool = False  # on the file that `--outside` names, in their place
    split: int | None = None  # chooses the labels, and seeds the fine-tuning
    fold: int | None = None

    def __post_init__(self) -> None:
        count, share = type(self.labels) is int, type(self.labels) is float
        if not (
            self.labels == "all"
            or (count and int(self.labels) >= 0)
            or (share and 0 <= float(self.labels) <= 1)
        ):
            raise UserError(
                f'labels must be a count, a fraction from 0.0 to 1.0, or "all", not {self.labels!r}'
            )

    @property
    def id(self) -> str:
        return digest(self.point)[:10]

    def __str__(self) -> str:
        return described(self.point)


def described(point: Point) -> str:
    return ", ".join(str(value) if axis == "variant" else f"{axis}={value}" for axis, value in point.items())


def load_sweep(name: str | os.PathLike[str]) -> Sweep:
    """A shipped sweep, or a TOML file whose paths may be relative to it."""
    if not (file := SHIPPED.get(os.fspath(name)) or Path(name).expanduser()).is_file():
        raise UserError(f"unknown sweep {name}: it is not a file, nor one of {', '.join(SHIPPED)}")
    try:
        table = with_absolute_paths(tomllib.loads(file.read_text(encoding="utf-8-sig")), file.parent)
        sweep = TypeAdapter(Sweep).validate_python(table)
    except ValidationError as error:
        problem = error.errors()[0]
        fault = "unknown key" if problem["type"] == "unexpected_keyword_argument" else problem["msg"]
        raise UserError(f"{name}: {'.'.join(map(str, problem['loc']))}: {fault}") from None
    except (OSError, ValueError) as error:
        raise UserError(f"the sweep {name} cannot be read: {first_line(error)}") from error

    def beside(path: str) -> str:
        near = file.parent / path
        exists = near.is_file() if path in (*BUILT_IN, *PUBLIC_SETS) else near.exists()
        is_path = path and "://" not in path and (exists or "{" in path or "*" in path)
        return str(near.absolute()) if is_path else path

    paths: Table = {key: [*map(beside, getattr(sweep, key))] for key in ("corpus", "labels", "eval")}
    questions = [replace(each, of=dotted(each.of), over=dotted(each.over)) for each in sweep.questions]
    published = [replace(each, when=dotted(each.when)) for each in sweep.published]
    return replace(sweep, recipe=beside(sweep.recipe), questions=questions, published=published, **paths)


def trials_of(sweep: Sweep, base: Table) -> list[Trial]:
    """Every point of the grid, but those with nothing to learn from."""
    trials: dict[str, Trial] = {}
    for point in _points(sweep.axes):
        values: Point = {"labels": "all" if sweep.labels else 0}
        values |= point | dotted(sweep.variants.get(point.get("variant", ""), {}))
        own = {axis: values.pop(axis) for axis in _OWN_AXES if axis in values}
        own.pop("variant", None)
        trial = Trial(point=point, recipe=load_recipe(base, values), **own)
        if trial.labels and not sweep.labels:
            raise UserError("this sweep needs labelled questions: give --labels")
        if trial.pretrain or trial.labels:
            trials[trial.id] = trial
    if not trials:
        raise UserError("no trial of this sweep has anything to learn from")
    return list(trials.values())


def _points(axes: Mapping[str, list[Any]]) -> Iterator[Point]:
    for number, values in enumerate(product(*axes.values())):
        if number == _MOST_TRIALS:
            raise UserError(f"the grid has more than the limit of {_MOST_TRIALS:,} trials")
        yield dict(zip(axes, values, strict=True))


def dotted(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """TOML reads an unquoted dotted key as nested tables."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        flat |= dotted(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat
