"""A place in a run folder: a local path, or any URI that pyarrow opens."""

import contextlib
import json
import os
import tempfile
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import pyarrow as pa
from pyarrow import fs

from uqg_ray.errors import UserError, first_line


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
            filesystem, path = fs.FileSystem.from_uri(os.fspath(place))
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
        selector = fs.FileSelector(self.path, allow_not_found=True)
        return {info.base_name for info in self.filesystem.get_file_info(selector)}

    def open(self) -> pa.NativeFile:
        return self.filesystem.open_input_file(self.path)

    @contextlib.contextmanager
    def writing(self) -> Iterator[pa.NativeFile]:
        """The file appears whole or not at all."""
        target = PurePosixPath(self.path)
        partial = str(target.with_name(f".{uuid.uuid4().hex}.partial"))
        self.filesystem.create_dir(str(target.parent))
        try:
            with self.filesystem.open_output_stream(partial, compression=None) as file:
                yield file
            self.filesystem.move(partial, self.path)
        except BaseException:
            with contextlib.suppress(OSError):
                self.filesystem.delete_file(partial)
            raise

    def read_json(self) -> Any:
        """None if there is no such file."""
        with contextlib.suppress(FileNotFoundError, NotADirectoryError), self.open() as file:
            return json.loads(file.read())

    def write_json(self, value: object) -> None:
        with self.writing() as file:
            file.write(json.dumps(value, indent=1, ensure_ascii=False).encode() + b"\n")

    def copy_from(self, source: "Location") -> None:
        with source.open() as original, self.writing() as copy:
            copy.upload(original, buffer_size=1 << 24)

    def copy_files_from(self, source: "Location") -> None:
        for name in source.names():
            (self / name).copy_from(source / name)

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
