"""Bytes and text from a local path or a URI, compressed or not."""

import bz2
import codecs
import contextlib
import gzip
import importlib
import io
import re
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from types import ModuleType
from typing import Any, BinaryIO

import fsspec

from uqg_ray.datasets.limits import MAX_DOCUMENT, Unreadable, check_expansion, check_size
from uqg_ray.errors import UserError, first_line

COMPRESSORS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open}
_CHUNK = 1 << 16


def is_remote(uri: str) -> bool:
    return "://" in uri and not uri.startswith("file://")


def locate(uri: str) -> tuple[fsspec.AbstractFileSystem, str]:
    """The file system that holds `uri`, and the absolute path there."""
    if not is_remote(uri):
        return fsspec.filesystem("file"), str(Path(uri.removeprefix("file://")).expanduser().absolute())
    scheme, path = uri.split("://", 1)
    if scheme == "hf":
        return fsspec.filesystem("hf"), path

    from fsspec.implementations.arrow import ArrowFSWrapper

    from uqg_ray.storage import filesystem_of

    if scheme in ("s3", "gs"):
        return ArrowFSWrapper(filesystem_of(f"{scheme}://{path.split('/')[0]}")[0]), path
    raise Unreadable(f"{scheme}:// is not supported; give a local path, s3://, gs:// or hf://datasets/")


def suffixes(uri: str) -> tuple[str, str]:
    """The suffix that names the format and the one that names the compression; either may be empty."""
    path = PurePosixPath(uri.lower())
    kind, compression = (
        (path.with_suffix("").suffix, path.suffix) if path.suffix in COMPRESSORS else (path.suffix, "")
    )
    return re.sub(r"^\.xml-p.*", ".xml", kind), compression  # pieces of a dump end in .xml-p1p41242


@contextlib.contextmanager
def reading(name: str, error_type: type[UserError] = UserError) -> Iterator[None]:
    """Turn whatever a parser raises on a bad file into one line with the file's name."""
    try:
        yield
    except (UserError, MemoryError):
        raise
    except UnicodeDecodeError as error:
        advice = "save it as UTF-8, or name its encoding with --encoding"
        raise error_type(f"{name}: it is not {error.encoding.upper()} text; {advice}") from error
    except FileNotFoundError as error:
        raise error_type(f"{name}: no such file or folder") from error
    except Unreadable as error:
        raise error_type(f"{name}: {first_line(error)}") from error
    except Exception as error:  # parsers of damaged files raise every kind
        raise error_type(f"{name}: it cannot be read ({first_line(error)})") from error


def optional(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise Unreadable(f"this format needs an extra: pip install 'uqg-ray[{extra}]'") from error


def codec(encoding: str) -> str:
    """The codec to read with. For UTF-8 it is the one that passes over a byte-order mark."""
    try:
        "".encode(encoding)
        name = codecs.lookup(encoding).name
    except LookupError as error:
        raise UserError(f"unknown encoding {encoding}; examples are utf-8, utf-16 and cp1252") from error
    return "utf-8-sig" if name == "utf-8" else name


class _Expansion(io.RawIOBase):
    """A decompressed stream that stops at the limit on expansion."""

    def __init__(self, stream: io.BufferedIOBase, compressed_size: int) -> None:
        self._stream, self._compressed_size = stream, compressed_size

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._stream.readinto(buffer)
        check_expansion(self._stream.tell(), self._compressed_size)
        return count


@contextlib.contextmanager
def open_bytes(uri: str, *, seekable: bool = False) -> Iterator[BinaryIO]:
    filesystem, path = locate(uri)
    with filesystem.open(path, "rb") if is_remote(uri) else Path(path).open("rb") as file:
        if not (compression := suffixes(uri)[1]):
            yield file
            return
        with COMPRESSORS[compression](file) as stream:
            expanded = io.BufferedReader(_Expansion(stream, filesystem.size(path)), _CHUNK)
            yield io.BytesIO(expanded.read()) if seekable else expanded


class Text:
    """An open text file. `head` is its beginning, which may be looked at before the file is read, once."""

    def __init__(self, file: io.TextIOWrapper) -> None:
        self._file = file
        self.head = file.read(_CHUNK)
        if 4 * self.head.count("\0", 0, 400) > len(self.head[:400]):
            raise Unreadable("it is binary, or text that needs --encoding (UTF-16, perhaps)")

    def chunks(self) -> Iterator[str]:
        yield self.head
        while chunk := self._file.read(_CHUNK):
            yield chunk

    def lines(self) -> Iterator[str]:
        """Lines with their endings. Only CR and LF end one: U+2028 is text."""
        start = self.head + self._file.readline(MAX_DOCUMENT)
        check_size(len(start), "a line")
        yield from io.StringIO(start, newline="")
        while line := self._file.readline(MAX_DOCUMENT + 1):
            check_size(len(line), "a line")
            yield line

    def whole(self) -> str:
        text = self.head + self._file.read(MAX_DOCUMENT)
        check_size(len(text), "the document")
        return text


@contextlib.contextmanager
def open_text(uri: str, encoding: str) -> Iterator[Text]:
    with open_bytes(uri) as file:
        yield Text(io.TextIOWrapper(file, codec(encoding), newline=""))
