"""Opening a reader's folder, whichever kind it holds."""

import json
import pkgutil
from pathlib import Path

from uqg_ray.datasets.files import reading
from uqg_ray.qa.reader import Reader
from uqg_ray.qa.windows import WindowSettings

PRETRAINED = "transformer"  # which any Hugging Face folder holds
# The others have their name as the `model_type` of its config.json.
ARCHITECTURES = {
    PRETRAINED: "uqg_ray.qa.transformer:TransformerReader",
    "bidaf": "uqg_ray.qa.bidaf:BidafReader",
}


def reader_class(architecture: str) -> type[Reader]:
    return pkgutil.resolve_name(ARCHITECTURES[architecture])


def architecture_of(folder: Path) -> str:
    with reading(str(config := folder / "config.json")):
        kind = json.loads(config.read_bytes()).get("model_type")
    return kind if kind in ARCHITECTURES else PRETRAINED


def load_reader(folder: Path, settings: WindowSettings, *, trained: bool = False) -> Reader:
    return reader_class(architecture_of(folder)).load(folder, settings, trained=trained)
