"""Opening a reader's folder, whichever kind it holds."""

import json
import pkgutil
from pathlib import Path

from uqg_ray.datasets.files import reading
from uqg_ray.qa.reader import Reader
from uqg_ray.qa.windows import WindowSettings

# By the `model_type` of config.json. Any other is for transformers to open.
_OWN_KINDS = {"bidaf": "uqg_ray.qa.bidaf:BidafReader"}


def own_kind(folder: Path) -> str | None:
    with reading(str(config := folder / "config.json")):
        return _OWN_KINDS.get(json.loads(config.read_bytes()).get("model_type"))


def load_reader(folder: Path, settings: WindowSettings, *, trained: bool = False) -> Reader:
    kind = pkgutil.resolve_name(own_kind(folder) or "uqg_ray.qa.transformer:TransformerReader")
    return kind.load(folder, settings, trained=trained)
