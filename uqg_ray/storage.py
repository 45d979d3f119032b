"""A place in a run folder: a local path, or any URI that pyarrow opens."""

import contextlib
import json
import os
import tempfile
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import filterfalse
from pathlib import Path, PurePosixPath
from typing import Any

import pyarrow as pa
from pyarrow import fs

from uqg_ray.errors import UserError, first_line

_PARTIAL = ".partial"
_OBJECT_STORES = ("s3", "gcs")  # where folders need no making


def is_partial(name: str) -> bool:
    return name.startswith(".") and name.endswith(_PARTIAL)


def filesystem_of(uri: str) -> tuple[fs.FileSystem, str]:
    """With an endpoint in the environment, nobody asks Amazon where the bucket is."""
    endpoint = os.getenv("AWS_ENDPOINT_URL_S3") or os.getenv("AWS_ENDPOINT_URL")
    if endpoint and uri.startswith("s3://") and "?" not in uri:
        return fs.S3FileSystem(endpoint_override=endpoint), uri.removeprefix("s3://").rstrip("/")
    return fs.FileSystem.from_uri(uri)


@dataclass(frozen=True)
class Location:
    filesystem: fs.FileSystem
    path: str
    scheme: str = ""

    @classmethod
    def of(cls, place: str | os.PathLike[str]) -> "Location":
        scheme, separator, _ = os.fspath(place).partition("://")
        if not separator:
            return cls(fs.LocalFileSystem(), Path(place).expanduser().absolute().as_posix())
        try:
            filesystem, path = filesystem_of(os.fspath(place))
        except (OSError, ValueError) as error:
            raise UserError(f"{place} cannot be opened: {first_line(error)}") from error
        return cls(filesystem, path, f"{scheme}://")

    def __truediv__(self, name: str) -> "Location":
        return Location(self.filesystem, f"{self.path.rstrip('/')}/{name}", self.scheme)

    def __str__(self) -> str:
        return self.scheme + self.path

    @property
    def is_local(self) -> bool:
        return isinstance(self.filesystem, fs.LocalFileSystem)

    def exists(self) -> bool:
        return self.filesystem.get_file_info(self.path).type != fs.FileType.NotFound

    def is_file(self) -> bool:
        return self.filesystem.get_file_info(self.path).is_file

    def names(self) -> set[str]:
        """What the folder holds; nothing if there is no such folder."""
        return {info.base_name for info in self._listing()}

    def changed_at(self) -> int:
        """When the folder's newest whole file was written, in nanoseconds; 0 if it has none."""
        return max((i.mtime_ns or 0 for i in self._listing() if not is_partial(i.base_name)), default=0)

    def _listing(self) -> list[fs.FileInfo]:
        return self.filesystem.get_file_info(fs.FileSelector(self.path, allow_not_found=True))

    def open(self) -> pa.NativeFile:
        return self.filesystem.open_input_file(self.path)

    @contextlib.contextmanager
    def writing(self) -> Iterator[pa.NativeFile]:
        """The file appears whole or not at all."""
        target = PurePosixPath(self.path)
        partial = str(target.with_name(f".{uuid.uuid4().hex}{_PARTIAL}"))
        if self.filesystem.type_name not in _OBJECT_STORES:
            self.filesystem.create_dir(str(target.parent))
        try:
            with self.filesystem.open_output_stream(partial, compression=None) as file:
                yield file
            if self.is_local:  # or a machine that stops may leave the name without the bytes
                with Path(partial).open("rb") as written:
                    os.fsync(written)
            self.filesystem.move(partial, self.path)
        except BaseException:
            with contextlib.suppress(OSError):
                self.filesystem.delete_file(partial)
            raise

    @contextlib.contextmanager
    def must_be_writable(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise UserError(f"{self} cannot be written: {first_line(error)}") from error

    def read_json(self) -> Any:
        """None if there is no such file."""
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            return json.loads(self.read_bytes())

    def write_json(self, value: object) -> None:
        self.write_text(json.dumps(value, indent=1, ensure_ascii=False) + "\n")

    def read_bytes(self) -> bytes:
        with self.open() as file:
            return file.read()

    def write_bytes(self, content: bytes) -> None:
        with self.writing() as file:
            file.write(content)

    def write_text(self, text: str) -> None:
        self.write_bytes(text.encode())

    def copy_from(self, source: "Location") -> None:
        with source.open() as original, self.writing() as copy:
            copy.upload(original, buffer_size=1 << 24)

    def copy_files_from(self, source: "Location") -> None:
        for name in filterfalse(is_partial, source.names()):
            (self / name).copy_from(source / name)

    def remove_partial_files(self) -> None:
        """Those that a process left in this folder when it was killed."""
        for name in filter(is_partial, self.names()):
            (self / name).remove()

    def remove(self) -> None:
        kind = self.filesystem.get_file_info(self.path).type
        if kind == fs.FileType.Directory:
            self.filesystem.delete_dir(self.path)
        elif kind == fs.FileType.File:
            self.filesystem.delete_file(self.path)

    @contextlib.contextmanager
    def on_disk(self) -> Iterator[Path]:
        """This folder as a local one, for as long as it takes to load a model from it."""
        if self.is_local:
            yield Path(self.path)
            return
        with tempfile.TemporaryDirectory() as scratch:
            Location.of(scratch).copy_files_from(self)
            yield Path(scratch)
