"""Articles from a MediaWiki XML dump, one page in memory at a time."""

from collections import Counter
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

from uqg_ray.corpus.documents.document import Document
from uqg_ray.corpus.documents.wikitext import wikitext_paragraphs
from uqg_ray.datasets.files import Text
from uqg_ray.datasets.limits import Unreadable, check_nesting, check_size


def dump_documents(text: Text, name: str, dropped: Counter[str]) -> Iterator[Document]:
    for number, page in enumerate(_pages(text), 1):
        wikitext = page.findtext("{*}revision/{*}text") or ""
        if page.find("{*}redirect") is not None or wikitext.lstrip()[:9].upper() == "#REDIRECT":
            dropped["redirect"] += 1
        elif page.findtext("{*}ns", "0").strip() != "0":
            dropped["page outside the article namespace"] += 1
        else:
            try:
                paragraphs = wikitext_paragraphs(wikitext, dropped)
            except Unreadable:
                dropped["page beyond the limits on markup"] += 1
            else:
                doc_id = page.findtext("{*}id", "").strip() or f"{name}#{number}"
                yield Document(doc_id, page.findtext("{*}title", ""), paragraphs, wiki=True)


def _pages(text: Text) -> Iterator[ElementTree.Element]:
    """Each page, with its last revision only."""
    parser: Any = ElementTree.XMLPullParser(["start", "end"])
    parents: list[ElementTree.Element] = []
    size = 0
    try:
        for chunk in text.chunks():
            check_size(size := size + len(chunk), "a page")
            parser.feed(chunk)
            for event, element in parser.read_events():
                if event == "start":
                    parents.append(element)
                    check_nesting(len(parents))
                    continue
                parents.pop()
                tag = element.tag.rpartition("}")[2]
                if tag == "revision":
                    size = 0
                    if (earlier := parents[-1].find("{*}revision")) not in (element, None):
                        parents[-1].remove(earlier)
                elif tag == "page":
                    yield element
                    parents[-1].remove(element)
        parser.close()
    except ElementTree.ParseError as error:
        raise Unreadable(f"the XML is damaged or cut short ({error})") from error
