"""The files that a corpus is made of."""

import logging
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from fsspec import AbstractFileSystem

from uqg_ray.corpus.documents import SUFFIXES
from uqg_ray.datasets.files import is_remote, locate, reading, suffixes
from uqg_ray.errors import UserError

WIKIPEDIA = "hf://datasets/wikimedia/wikipedia/20231101.en"
_RUN_MARKER = "uqg-run.json"
_HUB_PAPERWORK = frozenset({"README.md", "LICENSE", "dataset_infos.json"})
_log = logging.getLogger("uqg_ray")

_Entry = dict[str, Any]  # what fsspec knows about a file


@dataclass(frozen=True)
class Source:
    uri: str  # absolute
    name: str  # its path within the corpus, which stays the same when the corpus moves
    size: int
    stamp: str  # changes when the file does


def find_sources(paths: Sequence[str]) -> list[Source]:
    """The files named by paths, folders, globs and URIs: in the order given, then by name, each once."""
    if not paths:
        raise UserError("no corpus was given")
    sources: dict[str, Source] = {}
    names: set[str] = set()
    for given in map(os.fspath, paths):
        if not given:
            raise UserError("a corpus path is empty")
        uri = WIKIPEDIA if given == "wikipedia" and not locate(given)[0].exists(given) else given
        with reading(uri):
            root, entries = _expand(uri)
        scheme = uri[: uri.index("://") + 3] if is_remote(uri) else ""
        for entry in entries:
            path = PurePosixPath(entry["name"])
            identity = f"{scheme}{path}" if scheme else os.path.realpath(path)
            if identity not in sources:
                name = _unused_name(path, len(root.parts), names)
                names.add(name)
                sources[identity] = Source(f"{scheme}{path}", name, entry["size"], _stamp(entry))
    return list(sources.values())


def _expand(uri: str) -> tuple[PurePosixPath, list[_Entry]]:
    """The folder that names are relative to, and the files."""
    filesystem, path = locate(uri)
    root = PurePosixPath(path)
    if re.search(r"[*?[]", path) and not filesystem.exists(path):
        root = PurePosixPath(re.split(r"/[^/]*[*?[]", path)[0] or "/")
        matches = filesystem.glob(path, detail=True).values()
        if not (entries := list(_matched(filesystem, list(matches), root))):
            raise UserError(f"{uri}: no file matches")
    elif (entry := filesystem.info(path))["type"] != "directory":
        return root.parent, [entry]
    elif filesystem.exists(f"{root}/{_RUN_MARKER}"):
        raise UserError(f"{uri} is the output of a run, not a corpus")
    else:
        entries = list(_walk(filesystem, path, set()))
    if uri.startswith("hf://"):
        entries = [entry for entry in entries if PurePosixPath(entry["name"]).name not in _HUB_PAPERWORK]
    return root, sorted(_readable(entries, uri), key=lambda entry: entry["name"])


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name in ("__MACOSX", "_SUCCESS")  # ~$ marks Office's lock files


def _walk(filesystem: AbstractFileSystem, folder: str, visited: set[str]) -> Iterator[_Entry]:
    if (real := os.path.realpath(folder)) in visited:  # links may run in a circle
        return
    visited.add(real)
    entries = {PurePosixPath(entry["name"]).name: entry for entry in filesystem.ls(folder, detail=True)}
    if _RUN_MARKER in entries:
        return
    for name, entry in sorted(entries.items()):
        if _is_hidden(name):
            continue
        if entry["type"] == "directory":
            yield from _walk(filesystem, entry["name"], visited)
        elif entry["type"] == "file":
            yield entry


def _matched(filesystem: AbstractFileSystem, matches: list[_Entry], root: PurePosixPath) -> Iterator[_Entry]:
    """What a glob matches, less what a walk would pass over."""
    is_run: dict[PurePosixPath, bool] = {}
    visited: set[str] = set()
    for entry in matches:
        path = PurePosixPath(entry["name"])
        below_root = path.parts[len(root.parts) :]
        folders = path.parents[: max(0, len(below_root) - 1)]
        is_run |= {
            folder: filesystem.exists(f"{folder}/{_RUN_MARKER}") for folder in folders if folder not in is_run
        }
        if not any(map(_is_hidden, below_root)) and not any(is_run[folder] for folder in folders):
            yield from _walk(filesystem, str(path), visited) if entry["type"] == "directory" else [entry]


def _readable(entries: list[_Entry], uri: str) -> list[_Entry]:
    others = Counter(suffix for entry in entries if (suffix := suffixes(entry["name"])[0]) not in SUFFIXES)
    kinds = ", ".join(f"{count:,} {suffix}" for suffix, count in others.most_common(8))
    if others.total() == len(entries):
        raise UserError(f"{uri}: no readable files" + (f" (only {kinds})" if others else ""))
    if others:
        _log.warning("%s: left out files of other kinds (%s)", uri, kinds)
    return [entry for entry in entries if suffixes(entry["name"])[0] in SUFFIXES]


def _unused_name(path: PurePosixPath, depth: int, taken: set[str]) -> str:
    """The path below its root, with as many parent folders as it takes to differ from earlier names."""
    names = ("/".join(path.parts[start:]) for start in range(depth, -1, -1))
    name = next((name for name in names if name not in taken), f"{path} ({len(taken)})")
    return os.fsencode(name).decode(errors="backslashreplace")  # a file's name need not be valid text


def _stamp(entry: _Entry) -> str:
    return f"{entry['size']}-{entry.get('blob_id') or entry.get('mtime')}"
