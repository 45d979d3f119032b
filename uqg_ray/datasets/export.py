"""Questions from a run or from any QA file, checked and written in another format."""

import contextlib
import io
import itertools
import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO

from uqg_ray.datasets.files import COMPRESSORS, locate, reading, suffixes
from uqg_ray.datasets.qa_files import read_examples
from uqg_ray.datasets.schemas import EXAMPLES, QUESTIONS, Row
from uqg_ray.datasets.writers import TEXT_WRITERS, write_parquet
from uqg_ray.errors import UserError, first_line

FORMATS = ("squad", "mrqa", "jsonl", "parquet", "csv")
_BY_SUFFIX = {".json": "squad", ".jsonl": "jsonl", ".ndjson": "jsonl", ".parquet": "parquet", ".csv": "csv"}


def convert(
    source: str | os.PathLike[str],
    dest: str | os.PathLike[str],
    *,
    format: str | None = None,
    min_score: float | None = None,
    encoding: str = "utf-8",
) -> dict[str, Any]:
    """Write `dest` whole or not at all, in UTF-8, and return what was written, repaired and dropped."""
    source, dest = os.fspath(source), os.fspath(dest)
    format = _format(dest, format)
    _check_dest(source, dest)
    counts: Counter[str] = Counter()
    rows = read_examples(source, counts, encoding=encoding)
    if min_score is not None:
        rows = _scoring_at_least(min_score, rows, counts, source)
    if (first := next(rows, None)) is None:
        reasons = ", ".join(f"{reason}: {count:,}" for reason, count in counts.most_common())
        raise UserError(f"{source}: no question is left to write ({reasons})")

    tally = itertools.count()
    rows = (row for row, _ in zip(itertools.chain([first], rows), tally, strict=False))
    with _replacing(dest) as file:
        if format == "parquet":
            write_parquet(rows, file, QUESTIONS if "score" in first else EXAMPLES)
        else:
            with io.TextIOWrapper(file, "utf-8", newline="") as text:
                TEXT_WRITERS[format](rows, text)
    return {
        "format": format,
        "written": next(tally),
        "repaired": {reason: count for reason, count in counts.items() if reason.startswith("repaired")},
        "dropped": {reason: count for reason, count in counts.items() if not reason.startswith("repaired")},
    }


def _format(dest: str, chosen: str | None) -> str:
    suffix = suffixes(dest)[0]
    if chosen is None:
        if suffix not in _BY_SUFFIX:
            raise UserError(f"{dest}: end the name in .json, .jsonl, .parquet or .csv, or give --format")
        return "mrqa" if ".mrqa.jsonl" in PurePosixPath(dest.lower()).name else _BY_SUFFIX[suffix]
    if chosen.lower() not in FORMATS:
        raise UserError(f"unknown format {chosen}; the formats are {', '.join(FORMATS)}")
    return chosen.lower()


def _check_dest(source: str, dest: str) -> None:
    if dest.startswith("hf://"):
        raise UserError(f"{dest}: nothing is written to the hub; convert to a local file and upload that")
    with reading(source):
        filesystem, path = locate(source)
        origin = Path(path).resolve()
        shards = origin / "questions" if filesystem.isdir(f"{path.rstrip('/')}/questions") else origin
    with reading(dest):
        filesystem, path = locate(dest)
        if filesystem.isdir(path):
            raise UserError(f"{dest} is a folder; name a file to write")
    target = Path(path).resolve()
    if target == origin:
        raise UserError(f"{dest} is the source itself; name another file to write")
    if target.suffix == ".parquet" and target.parent == shards:
        raise UserError(f"{dest} would double the questions in its folder; write it somewhere else")


def _scoring_at_least(floor: float, rows: Iterator[Row], counts: Counter[str], source: str) -> Iterator[Row]:
    for row in rows:
        if "score" not in row:
            raise UserError(f"{source} has no score column, so --min-score cannot apply")
        if row["score"] is not None and row["score"] >= floor:
            yield row
        else:
            counts["no score" if row["score"] is None else "score is below the threshold"] += 1


@contextlib.contextmanager
def _replacing(uri: str) -> Iterator[BinaryIO]:
    """A file that takes its name only once it is complete."""
    filesystem, path = locate(uri)
    target = PurePosixPath(path)
    partial = str(target.with_name(f".{target.name}.{os.getpid()}.partial"))
    compress = COMPRESSORS.get(suffixes(uri)[1])
    try:
        filesystem.makedirs(str(target.parent), exist_ok=True)
        with filesystem.open(partial, "wb") as raw, compress(raw, "wb") if compress else raw as file:
            yield file
        filesystem.mv(partial, path)
    except OSError as error:
        raise UserError(f"{uri} cannot be written ({error.strerror or first_line(error)})") from error
    finally:
        with contextlib.suppress(OSError):
            filesystem.rm_file(partial)
