"""What is not prose: headings, and the debris that markup leaves behind."""

import html
import re
import unicodedata
from collections import Counter

from uqg_ray.corpus.documents.document import HOLE
from uqg_ray.corpus.documents.wrapping import ends_sentence
from uqg_ray.corpus.sentences import Splitter

_HEADING_WORDS = 12
_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b\x7f\xad\u200b\ufeff\ud800-\udfff]")
_MARKED_HEADING = re.compile(r"={2,}.*={2,}\.?$|#{1,6} |Section::::")

_EMPTY_BRACKETS = re.compile(r" \([ ,;:\"]*\)")
_DEBRIS = re.compile(rf"{HOLE}|\b(?:formula|codice)_\d|(?:<|&lt;)/?ref\b")

# In wiki text, stranded punctuation shows where a template was taken out: `(; born 1950)`, `covers .`
_ASIDE = re.compile(r" ?\(([^()]*)\)")
_REFERENCE = re.compile(r"<ref\b[^<>]*/>|<ref\b[^<>]*>[^<>]*</ref>")
_LINE_BREAK = re.compile(r"<br ?/?>")
_WIKI_DEBRIS = re.compile(
    rf"{_DEBRIS.pattern}|\{{\{{|\}}\}}|\[\[|\]\]|\{{\||\|\}}|\|\||</?[a-z]+(?: [^<>]*)?/?>|__[A-Z]+__"
    r"|(?<!\.) (?:[,;]|\.(?! ?\.))(?: |$)|\( |\([,;]| \)"
)
_SIGNS = (HOLE, "_", "<", "&", " (")
_WIKI_SIGNS = (
    HOLE,
    "_",
    "<",
    "&",
    "{",
    "}",
    "[[",
    "]]",
    "|",
    " ,",
    " .",
    " ;",
    " )",
    "( ",
    "(,",
    "(;",
    "()",
    '("")',
)


def tidy(paragraph: str) -> str:
    """Composed accents, single spaces and no invisible characters or colour codes."""
    if not paragraph.isprintable():
        paragraph = " ".join(_INVISIBLE.sub("", paragraph).split())
    elif "  " in paragraph:
        paragraph = " ".join(paragraph.split())
    return unicodedata.normalize("NFC", paragraph.strip())


def is_heading(paragraph: str) -> bool:
    """Marked as one, or a few words that are no sentence."""
    if _MARKED_HEADING.match(paragraph):
        return paragraph.count(" ") < 3 * _HEADING_WORDS
    return len(paragraph) < 120 and paragraph.count(" ") < _HEADING_WORDS and not ends_sentence(paragraph)


def without_debris(paragraph: str, splitter: Splitter, dropped: Counter[str], *, wiki: bool) -> str:
    """A spoiled aside is taken out. A spoiled sentence goes whole: its meaning has changed."""
    if not any(sign in paragraph for sign in (_WIKI_SIGNS if wiki else _SIGNS)):
        return paragraph
    paragraph = _EMPTY_BRACKETS.sub("", paragraph)
    debris = _WIKI_DEBRIS if wiki else _DEBRIS
    if wiki:
        paragraph = _REFERENCE.sub("", html.unescape(paragraph))
        paragraph = tidy(_without_spoiled_asides(_LINE_BREAK.sub(" ", paragraph), dropped))
    if not debris.search(paragraph):
        return paragraph
    sentences = [paragraph[start:end] for start, end in splitter.split(paragraph)]
    whole = [sentence for sentence in sentences if not debris.search(sentence)]
    dropped["sentence with markup debris"] += len(sentences) - len(whole)
    return " ".join(whole)


def _without_spoiled_asides(paragraph: str, dropped: Counter[str]) -> str:
    def mend(aside: re.Match[str]) -> str:
        if not aside[1] or not _WIKI_DEBRIS.search(aside[0]):
            return aside[0]
        dropped["aside with markup debris"] += 1
        # `(; 4 May 1901 - 2 June 1950)` keeps its dates.
        last = aside[1].rpartition(";")[2].strip() if ";" in aside[1] else ""
        return f" ({last})" if re.search(r"\d", last) and not _WIKI_DEBRIS.search(f"({last})") else ""

    return _ASIDE.sub(mend, paragraph)
