"""Documents from files of every kind. A parser is imported when its first file is met."""

from collections import Counter
from collections.abc import Iterator

from uqg_ray.corpus.documents.document import Document
from uqg_ray.corpus.documents.records import Columns, record_documents
from uqg_ray.corpus.documents.wikiextractor import extracted_documents
from uqg_ray.corpus.documents.wrapping import unwrap
from uqg_ray.datasets.files import Text, open_bytes, open_text, suffixes
from uqg_ray.datasets.limits import Unreadable
from uqg_ray.datasets.records import RECORD_SUFFIXES, looks_like_json, read_records, text_records

_MARKDOWN = frozenset({".md", ".markdown"})
_HTML = frozenset({".html", ".htm", ".xhtml"})
_WIKITEXT = frozenset({".wiki", ".wikitext", ".mediawiki"})
SUFFIXES = {"", ".txt", ".text", ".xml", ".pdf", ".docx"} | _MARKDOWN | _HTML | _WIKITEXT | RECORD_SUFFIXES
_REFUSED = frozenset({".doc", ".rtf", ".odt", ".xls", ".ods", ".ppt", ".pptx", ".epub"})
_ARCHIVES = frozenset({".zip", ".tar", ".tgz", ".7z", ".xz", ".zst"})


def read_documents(
    uri: str, name: str, encoding: str, columns: Columns, dropped: Counter[str]
) -> Iterator[Document]:
    """The file's documents. Those with no id of their own take one from `name`."""
    suffix = suffixes(uri)[0]
    if suffix in _REFUSED:
        raise Unreadable(f"{suffix} files are not read; save it as DOCX, XLSX, PDF or text")
    if suffix in _ARCHIVES:
        raise Unreadable(f"{suffix} files are not read; unpack it first")
    if suffix in RECORD_SUFFIXES:
        yield from record_documents(read_records(uri, encoding, columns.wanted), name, columns, dropped)
    elif suffix in (".pdf", ".docx"):
        from uqg_ray.corpus.documents.office import docx_document, pdf_document

        with open_bytes(uri, seekable=True) as file:
            yield (pdf_document if suffix == ".pdf" else docx_document)(file, name, dropped)
    else:
        with open_text(uri, encoding) as text:
            yield from _text_documents(text, suffix, name, columns, dropped)


def _text_documents(
    text: Text, suffix: str, name: str, columns: Columns, dropped: Counter[str]
) -> Iterator[Document]:
    """Dumps and WikiExtractor's files come under any name, so their first characters decide."""
    opening = text.head.lstrip()[:500].lower()
    if opening.startswith("<doc "):
        yield from extracted_documents(text, name)
    elif opening.startswith("<") and "<mediawiki" in opening:
        from uqg_ray.corpus.documents.mediawiki import dump_documents

        yield from dump_documents(text, name, dropped)
    elif suffix in _WIKITEXT:
        from uqg_ray.corpus.documents.wikitext import wikitext_paragraphs

        yield Document(name, "", wikitext_paragraphs(text.whole(), dropped), wiki=True)
    elif suffix in _MARKDOWN | _HTML or opening.startswith(("<!doctype html", "<html")):
        from uqg_ray.corpus.documents.markup import html_document, markdown_document

        yield (markdown_document if suffix in _MARKDOWN else html_document)(text.whole(), name, dropped)
    elif suffix == ".xml":
        raise Unreadable("it is XML, but not a MediaWiki dump")
    elif looks_like_json(opening) and (suffix != ".txt" or opening.startswith("{")):
        yield from record_documents(text_records(text, suffix, columns.wanted), name, columns, dropped)
    else:
        yield Document(name, "", unwrap(text.lines()))
