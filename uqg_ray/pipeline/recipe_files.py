"""Recipes from names, files and KEY=VALUE settings."""

import difflib
import functools
import json
import os
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from uqg_ray.errors import UserError, first_line
from uqg_ray.pipeline.recipe import Recipe

Table = dict[str, Any]
Settings = Mapping[str, Any] | Sequence[str]  # {"reader.training.epochs": 2} or ["reader.training.epochs=2"]

BUILT_IN = {file.stem: file for file in sorted(Path(__file__).with_name("recipes").glob("*.toml"))}
_ADAPTER = TypeAdapter(Recipe)


def load_recipe(
    source: str | os.PathLike[str] | Table = "quick", settings: Settings = (), *, under: Table | None = None
) -> Recipe:
    """A built-in recipe, a TOML file or a stored recipe, then `under`, then `settings` on top."""
    layers = [source] if isinstance(source, dict) else _layers(os.fspath(source), Path(), ())
    table = as_table(Recipe())
    changes = functools.reduce(_joined, map(_nested, pairs(settings)), Table())
    for layer in [*layers, under or {}, changes]:
        table = _joined(table, _implied(table, with_absolute_paths(layer, Path())))
    try:
        return _ADAPTER.validate_python(table)
    except ValidationError as error:
        raise UserError(_explained(error.errors()[0])) from None


def as_table(recipe: Recipe) -> Table:
    return _ADAPTER.dump_python(recipe, mode="json")


def _layers(name: str, beside: Path, seen: tuple[Path, ...]) -> list[Table]:
    """A file's table, after those of the recipes that it extends."""
    file = (BUILT_IN.get(name) or beside / Path(name).expanduser()).resolve()
    if not file.is_file():
        raise UserError(f"unknown recipe {name}: it is not a file, nor one of {', '.join(BUILT_IN)}")
    if file in seen:
        raise UserError(f"the recipe {name} extends itself")
    try:
        text = file.read_text(encoding="utf-8-sig")
        table = dict(json.loads(text) if file.suffix == ".json" else tomllib.loads(text))
    except (OSError, TypeError, ValueError) as error:
        raise UserError(f"the recipe {name} cannot be read: {first_line(error)}") from error
    base = table.pop("extends", None if name in BUILT_IN else "quick")
    earlier = _layers(str(base), file.parent, (*seen, file)) if base else []
    return [*earlier, with_absolute_paths(table, file.parent)]


def pairs(settings: Settings) -> list[tuple[str, Any]]:
    if isinstance(settings, Mapping):
        return [(key, os.fspath(v) if isinstance(v, os.PathLike) else v) for key, v in settings.items()]
    found = []
    for setting in [settings] if isinstance(settings, str) else settings:
        key, equals, text = map(str.strip, setting.partition("="))
        if not equals:
            raise UserError(f"--set takes KEY=VALUE, not {setting}")
        try:
            found.append((key, tomllib.loads(f"value = {text}")["value"]))
        except tomllib.TOMLDecodeError:
            found.append((key, text))  # a string needs no quotes
    return found


def _nested(pair: tuple[str, Any]) -> Table:
    key, value = pair
    head, dot, rest = key.partition(".")
    return {head: _nested((rest, value)) if dot else value}


def _joined(base: Table, layer: Table) -> Table:
    tables = {
        key
        for key in base.keys() & layer.keys()
        if isinstance(base[key], dict) and isinstance(layer[key], dict)
    }
    return base | layer | {key: _joined(base[key], layer[key]) for key in tables}


def _implied(base: Table, layer: Table) -> Table:
    """The layer, with the settings that it makes obsolete put back to their defaults."""
    resets = {}
    if "kind" in base and layer.get("kind", base["kind"]) != base["kind"]:
        resets["model"] = ""  # another kind of annotator has another usual model
    if "start_from" in base and layer.keys() & {"model", "layers"}:
        resets["start_from"] = ""  # or the model that the layer names would go unused
    return resets | {
        key: _implied(base[key], value)
        if isinstance(value, dict) and isinstance(base.get(key), dict)
        else value
        for key, value in layer.items()
    }


def with_absolute_paths(table: Table, beside: Path) -> Table:
    """Workers run in other folders, so local models and files are named in full."""

    def resolved(key: str, value: Any) -> Any:
        if isinstance(value, dict):
            return with_absolute_paths(value, beside)
        if key in ("model", "file", "vectors", "output_path") and value and isinstance(value, str):
            path = beside / Path(value).expanduser()
            return str(path.absolute()) if path.exists() or key == "output_path" else value
        return value

    return {key: resolved(key, value) for key, value in table.items()}


def _explained(problem: Any) -> str:
    place = [str(part) for part in problem["loc"]]
    if problem["type"] != "unexpected_keyword_argument":
        given = "" if isinstance(problem["input"], dict) else f" (it is {problem['input']!r})"
        where = f"recipe setting {'.'.join(place)}" if place else "recipe"
        return f"{where}: {problem['msg'].removeprefix('Value error, ')}{given}"
    known: Any = as_table(Recipe())
    for part in place[:-1]:
        known = known.get(part, {}) if isinstance(known, dict) else {}
    close = difflib.get_close_matches(place[-1], list(known), n=1)
    return f"unknown recipe setting {'.'.join(place)}" + (f"; did you mean {close[0]}?" if close else "")
