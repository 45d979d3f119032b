"""WikiExtractor's output, old and new: a title line, then one paragraph a line."""

import html
import re
from collections.abc import Iterator

from uqg_ray.corpus.documents.document import Document
from uqg_ray.datasets.files import Text
from uqg_ray.datasets.limits import Unreadable, check_size

# It is not XML: a title may hold a bare quotation mark.
_ATTRIBUTE = re.compile(r'(\w+)="(.*?)"(?=\s+\w+="|\s*>\s*$)')
_HEADING_WORDS = 7
_VERB = re.compile(r" (?:is|are|was|were|has|have|had|\w{2,}ed) ")


def extracted_documents(text: Text, name: str) -> Iterator[Document]:
    attributes: dict[str, str] | None = None
    lines: list[str] = []
    size = 0
    for number, line in enumerate(text.lines(), 1):
        if attributes is None:
            if line.lstrip("\ufeff \t").startswith("<doc "):
                attributes = {"id": f"{name}#{number}"} | dict(_ATTRIBUTE.findall(line))
                lines, size = [], 0
            elif not line.isspace():
                raise Unreadable(f"line {number} is outside any <doc>")
        elif line.strip() == "</doc>":
            yield article(attributes["id"], attributes.get("title", ""), lines)
            attributes = None
        elif line.startswith("<doc "):
            raise Unreadable(f"the <doc> before line {number} is never closed")
        else:
            lines.append(line)
            check_size(size := size + len(line), "an article")
    if attributes is not None:
        raise Unreadable("it is cut short: the last <doc> is never closed")


def article(doc_id: str, title: str, lines: list[str]) -> Document:
    title = html.unescape(title)
    paragraphs = [text for line in lines if (text := line.strip())]
    if paragraphs and html.unescape(paragraphs[0]) == title:
        del paragraphs[0]
    # Newer versions keep headings, and add a full stop. Without it they are seen for what they are.
    for index, paragraph in enumerate(paragraphs[1:-1], 1):
        if len(paragraph) < 80 and paragraph.count(" ") < _HEADING_WORDS and not _VERB.search(paragraph):
            paragraphs[index] = paragraph.removesuffix(".")
    return Document(doc_id, title, paragraphs, wiki=True)
