"""Pretrained models, named as a Hugging Face repository or as a local folder."""

import contextlib
import functools
import hashlib
from pathlib import Path

from uqg_ray.errors import UserError, first_line
from uqg_ray.identity import digest

_SMALL_FILES = ["*.json", "*.txt", "*.model"]
_WEIGHTS = ["model*.safetensors", "pytorch_model*.bin"]  # in order of preference


@functools.cache
def model_folder(name: str) -> Path:
    """Where the model's files are. The network is used only if they are not on this machine yet."""
    if (folder := Path(name).expanduser()).is_dir():
        if not (folder / "config.json").is_file():
            raise UserError(f"{name} is not a model folder: it has no config.json")
        return folder

    from huggingface_hub import snapshot_download

    try:
        for offline in (True, False):
            for weights in _WEIGHTS:
                with contextlib.suppress(*([OSError] if offline else [])):
                    patterns = [*_SMALL_FILES, weights]
                    folder = Path(snapshot_download(name, allow_patterns=patterns, local_files_only=offline))
                    if any(folder.glob(weights)):
                        return folder
    except (OSError, ValueError) as error:
        raise UserError(
            f"unknown model {name}: not a folder, and Hugging Face did not supply it ({first_line(error)})"
        ) from error
    raise UserError(f"the model {name} has no PyTorch weights")


@functools.cache
def model_version(name: str) -> str:
    """Fetch the model, and say which one it is: a hub commit, or a digest of a folder's files."""
    folder = model_folder(name)
    return folder_digest(folder) if Path(name).expanduser().is_dir() else folder.name


def folder_digest(folder: Path) -> str:
    """A digest of the visible files in a folder and below it. The recipe beside a model is no part of it."""
    files = {}
    for path in folder.rglob("*"):
        relative = path.relative_to(folder)
        if (
            path.is_file()
            and path.name != "recipe.json"
            and not any(part.startswith(".") for part in relative.parts)
        ):
            with path.open("rb") as file:
                files[relative.as_posix()] = hashlib.file_digest(file, "sha256").hexdigest()
    return digest(files)
