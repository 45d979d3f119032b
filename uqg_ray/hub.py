"""Pretrained models, named as a Hugging Face repository or as a local folder."""

import contextlib
import functools
import hashlib
from pathlib import Path

from uqg_ray.errors import UserError, first_line
from uqg_ray.identity import digest

_SMALL_FILES = ["*.json", "*.txt", "*.model"]
_WEIGHTS = ["model*.safetensors", "pytorch_model*.bin"]  # in order of preference
_NEEDED = {
    "config.json": ["config.json"],
    "tokenizer": ["tokenizer.json", "vocab.*", "*.model"],
    "PyTorch weights": _WEIGHTS,
}

# The commit of each hub model that this process has used. Workers are given the driver's, and fetch the same.
REVISIONS: dict[str, str] = {}


@functools.cache
def model_folder(name: str) -> Path:
    """Where the model's files are. The network is used only if they are not on this machine yet."""
    folder = Path(name).expanduser()
    if not folder.is_dir():
        try:
            folder = _snapshot(name)
            REVISIONS[name] = folder.name
        except (OSError, ValueError) as error:
            reason = first_line(error)
            raise UserError(
                f"unknown model {name}: not a folder, nor to be had from Hugging Face ({reason})"
            ) from error
    if lacking := _lacking(folder):
        raise UserError(f"{name} is not a whole model: it has no {lacking}")
    return folder


def _snapshot(name: str) -> Path:
    from huggingface_hub import snapshot_download

    download = functools.partial(snapshot_download, name, revision=REVISIONS.get(name))
    with contextlib.suppress(OSError):
        cached = download(allow_patterns=[*_SMALL_FILES, _WEIGHTS[0]], local_files_only=True)
        if not _lacking(Path(cached)):
            return Path(cached)
    for weights in _WEIGHTS:
        folder = Path(download(allow_patterns=[*_SMALL_FILES, weights]))
        if any(folder.glob(weights)):
            break
    return folder


def _lacking(folder: Path) -> str | None:
    absent = (part for part, patterns in _NEEDED.items() if not any(any(folder.glob(p)) for p in patterns))
    return next(absent, None)


@functools.cache
def model_version(name: str) -> str:
    """Fetch the model, and say which one it is: a hub commit, or a digest of a folder's files."""
    folder = model_folder(name)
    return folder_digest(folder) if Path(name).expanduser().is_dir() else folder.name


def folder_digest(folder: Path) -> str:
    """A digest of the visible files in a folder and below it, less the recipe and card that a run adds."""
    files, added = {}, ("recipe.json", "README.md") if (folder / "recipe.json").exists() else ("recipe.json",)
    for path in folder.rglob("*"):
        relative = path.relative_to(folder)
        if path.is_file() and path.name not in added and not any(p.startswith(".") for p in relative.parts):
            with path.open("rb") as file:
                files[relative.as_posix()] = hashlib.file_digest(file, "sha256").hexdigest()
    return digest(files)
