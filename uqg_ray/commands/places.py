"""The paths that a command is given."""

import os
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from uqg_ray.datasets.public import PUBLIC_SETS

Place = str | os.PathLike[str]
Places = Place | Sequence[Place]

SAMPLE = Path(__file__).parents[1] / "sample"


def absolute(places: Places) -> list[str]:
    """So that a run resumes from any folder. URIs, and names that are not paths, stay as they are."""

    def is_path(place: str) -> bool:
        is_name = (place == "wikipedia" and not Path(place).exists()) or (
            place in PUBLIC_SETS and not Path(place).is_file()
        )
        return bool(place) and "://" not in place and not is_name

    paths = [os.fspath(place) for place in ([places] if isinstance(places, str | os.PathLike) else places)]
    return [str(Path(path).expanduser().absolute()) if is_path(path) else path for path in paths]


def named(paths: Sequence[str]) -> dict[str, str]:
    """Evaluation files by their names, less the endings that give their format."""
    by_name: dict[str, str] = {}
    for number, path in enumerate(dict.fromkeys(paths), 1):
        name = re.sub(r"(\.[a-z][a-z0-9]+)+$", "", PurePosixPath(path).name, flags=re.IGNORECASE)
        by_name[f"{name}-{number}" if name in by_name else name] = path
    return by_name
