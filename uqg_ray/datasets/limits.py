"""How much one file may ask of a reader. Each limit is far above real use."""

import zipfile
from typing import BinaryIO

MAX_DOCUMENT = 32_000_000  # characters in one line, paragraph, record or document that is parsed whole
MAX_NESTING = 100  # levels of JSON, Markdown or wikitext
MAX_EXPANSION = 300  # times its own size, for a compressed file...
FREE_EXPANSION = 8_000_000  # ...once it has passed this many bytes
MAX_UNZIPPED = 1_000_000_000  # bytes in a DOCX or XLSX file


class Unreadable(ValueError):
    """Why a file cannot be read, in words that follow its name."""


def check_size(characters: int, what: str) -> None:
    if characters > MAX_DOCUMENT:
        raise Unreadable(f"{what} is longer than the limit of {MAX_DOCUMENT:,} characters")


def check_nesting(depth: int) -> None:
    if depth > MAX_NESTING:
        raise Unreadable(f"it is nested deeper than the limit of {MAX_NESTING} levels")


def check_expansion(expanded: int, compressed: int) -> None:
    if expanded > max(FREE_EXPANSION, MAX_EXPANSION * compressed):
        raise Unreadable(f"it expands to more than the limit of {MAX_EXPANSION} times its size")


def check_zip(file: BinaryIO) -> None:
    """The sizes that an archive declares can be trusted: zipfile reads no further."""
    with zipfile.ZipFile(file) as archive:
        members = archive.infolist()
    expanded = sum(member.file_size for member in members)
    check_expansion(expanded, sum(member.compress_size for member in members))
    if expanded > MAX_UNZIPPED:
        raise Unreadable(f"it expands to more than the limit of {MAX_UNZIPPED:,} bytes")
