"""The prose of PDF and DOCX files."""

import itertools
import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from typing import Any, BinaryIO

from uqg_ray.corpus.documents.document import HOLE, Document
from uqg_ray.corpus.documents.wrapping import unwrap
from uqg_ray.datasets.files import optional
from uqg_ray.datasets.limits import Unreadable, check_size, check_zip

_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
_PLACEHOLDER_TITLE = re.compile(r"untitled|word document|microsoft word - .*|.*\.(?:docx?|pdf|dvi|tex)", re.I)
_DOT_LEADER = re.compile(r"(?:\. ?){5}\s?\w{1,4}$")
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_MATH = "{http://schemas.openxmlformats.org/officeDocument/2006/math}oMath"
_SYMBOLS = {
    f"{_WORD}tab": " ",
    f"{_WORD}br": " ",
    f"{_WORD}cr": " ",
    f"{_WORD}noBreakHyphen": "-",
    _MATH: HOLE,
}
# Tracked deletions, and the copy of a text box that is kept for old versions of Word.
_UNSEEN = (
    f"{_WORD}del",
    f"{_WORD}moveFrom",
    "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback",
)


def pdf_document(file: BinaryIO, name: str, dropped: Counter[str]) -> Document:
    pypdf = optional("pypdf", "documents")
    logging.getLogger("pypdf").setLevel(logging.ERROR)  # it warns of every flaw that it works around
    reader = pypdf.PdfReader(file)
    if reader.is_encrypted and not reader.decrypt(""):
        raise Unreadable("it needs a password")
    pages, size = [], 0
    for page in reader.pages:
        text = page.extract_text().translate(_LIGATURES)
        check_size(size := size + len(text), "the document")
        pages.append([line.strip() for line in text.splitlines() if line.strip()])
    if not any(pages):
        raise Unreadable("it has no text; if it is a scan, put it through OCR first")
    if blank := pages.count([]):
        dropped["PDF page without text"] += blank
    text = _with_soft_hyphens("\n".join(_body_lines(pages, dropped)))
    return Document(name, _title(reader.metadata and reader.metadata.title), unwrap(text.split("\n")))


def _body_lines(pages: list[list[str]], dropped: Counter[str]) -> Iterator[str]:
    """All lines but page numbers and running heads, so that a sentence can cross a page."""

    def shape(line: str) -> str:
        return re.sub(r"(?i)^\W*\d+|page \d+|\d+ ?/ ?\d+|\d+\W*$", "0", line)

    edges = Counter(itertools.chain.from_iterable({*map(shape, lines[:2] + lines[-2:])} for lines in pages))
    for lines in pages:
        for index, line in enumerate(lines):
            at_edge = index < 2 or index >= len(lines) - 2
            recurs = edges[shape(line)] >= max(2, 0.4 * len(pages)) and not line.endswith(".")
            if at_edge and (recurs or (line.isdecimal() and index in (0, len(lines) - 1))):
                dropped["page number or running head"] += 1
            elif _DOT_LEADER.search(line):
                dropped["line of a table of contents"] += 1
            else:
                yield line


def _with_soft_hyphens(text: str) -> str:
    """A hyphen at the margin only breaks a word, unless the document has that compound in mid-line too."""
    compounds = set(re.findall(r"\b\w+-\w+", text.lower()))

    def soften(word: re.Match[str]) -> str:
        is_compound = f"{word[1]}-{word[2]}".lower() in compounds or not (
            word[1].isalpha() and word[2].islower()
        )
        return word[0] if is_compound else f"{word[1]}\N{SOFT HYPHEN}\n"

    return re.sub(r"\b(\w+)-\n(?=(\w+))", soften, text)


def docx_document(file: BinaryIO, name: str, dropped: Counter[str]) -> Document:
    docx = optional("docx", "documents")
    check_zip(file)
    document = docx.Document(file)
    styles = {style.style_id: style.name or "" for style in document.styles}
    title, size = _title(document.core_properties.title), 0
    paragraphs: list[str] = []
    # python-docx's own list of paragraphs leaves out tables, text boxes and tracked insertions.
    for element in document.element.body.iter(f"{_WORD}p"):
        text, style = _visible_text(element), styles.get(element.style, "").lower()
        check_size(size := size + len(text), "the document")
        if text.strip() and style.startswith(("title", "subtitle", "heading", "toc")):
            dropped["heading or fragment"] += 1
            title = title or (text if style in ("title", "heading 1") and not any(paragraphs) else "")
        else:
            paragraphs.append(text)
    return Document(name, title, paragraphs)


def _visible_text(paragraph: Any) -> str:
    return "".join(
        _SYMBOLS.get(node.tag) or node.text or ""
        for node in paragraph.iter(f"{_WORD}t", *_SYMBOLS)
        if next(node.iterancestors(f"{_WORD}p")) is paragraph
        and next(node.iterancestors(*_UNSEEN), None) is None
    )


def _title(stored: object) -> str:
    return stored if isinstance(stored, str) and not _PLACEHOLDER_TITLE.fullmatch(stored.strip()) else ""
