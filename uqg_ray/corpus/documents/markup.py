"""The prose of HTML and Markdown."""

import re
from collections import Counter
from html.parser import HTMLParser

from uqg_ray.corpus.documents.document import HOLE, Document
from uqg_ray.datasets.limits import MAX_NESTING, check_nesting

_HEADINGS = frozenset({"title", "h1", "h2", "h3", "h4", "h5", "h6"})
_BLOCKS = _HEADINGS.union(
    [
        "p",
        "div",
        "blockquote",
        "pre",
        "hr",
        "center",
        "address",
        "details",
        "summary",
        "figure",
        "figcaption",
    ],
    ["body", "main", "article", "section", "aside", "header", "footer", "nav", "menu"],
    ["ul", "ol", "li", "dl", "dt", "dd", "table", "caption", "tr", "th", "td"],
)
_UNSEEN = frozenset(
    {"del", "script", "style", "template", "noscript", "svg", "iframe", "select", "button", "textarea"}
)
_FURNITURE = frozenset({"nav", "footer", "menu"})
_FURNITURE_ROLES = frozenset({"navigation", "contentinfo", "banner", "search", "dialog"})
_CONTAINERS = frozenset({"div", "section", "span", "ul", "aside", "header", "form"})  # always have an end tag
_SUPERSCRIPT = str.maketrans("0123456789-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁻")
_FRONT_MATTER = re.compile(r"---[ \t]*\r?\n(\w[\w-]*:.*?)\n(?:---|\.\.\.)\s*\n", re.DOTALL)


def html_document(html: str, name: str, dropped: Counter[str]) -> Document:
    page = _Page(dropped)
    page.feed(html)
    page.close()
    return Document(name, page.titles.get("title") or page.titles.get("h1", ""), page.paragraphs)


def markdown_document(markdown: str, name: str, dropped: Counter[str]) -> Document:
    from markdown_it import MarkdownIt

    title = None
    if front := _FRONT_MATTER.match(markdown):
        title = re.search(r"^title:[ \t]*([\"']?)(.*?)\1\s*$", front[1], re.MULTILINE)
        markdown = markdown[front.end() :]
    # Past maxNesting the parser leaves text out without a word, so refuse just before that.
    parser = MarkdownIt("commonmark", {"maxNesting": MAX_NESTING + 3}).enable(["table", "strikethrough"])
    tokens = parser.parse(re.sub(r"\[\^[\w-]+\]:?", "", markdown))  # without footnote marks
    check_nesting(max((token.level for token in tokens), default=0))
    page = html_document(parser.renderer.render(tokens, parser.options, {}), name, dropped)
    return Document(name, title[2] if title else page.title, page.paragraphs)


class _Page(HTMLParser):
    """Gathers the text between block tags. It builds no tree, so depth costs nothing."""

    def __init__(self, dropped: Counter[str]) -> None:
        super().__init__()
        self.paragraphs: list[str] = []
        self.titles: dict[str, str] = {}
        self._dropped = dropped
        self._text: list[str] = []
        self._block = ""  # the tag that opened the text
        self._skipping, self._skip_depth = "", 0
        self._superscript_from: int | None = None
        self._after_break = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if self._skipping:
            self._skip_depth += tag == self._skipping
            return
        if tag in _BLOCKS or (tag == "br" and self._after_break):
            self._end_paragraph()
            self._block = tag
        attributes = dict(attrs)
        is_aside = tag in _CONTAINERS and (
            "hidden" in attributes or attributes.get("role") in _FURNITURE_ROLES
        )
        if is_aside or tag in _FURNITURE or tag == "pre":
            self._dropped["code block" if tag == "pre" else "navigation or hidden text"] += 1
        elif tag == "math":
            self._text.append(HOLE)
        elif tag not in _UNSEEN:
            if tag == "br":
                self._text.append(" ")
                self._after_break = True
            elif tag == "sup":
                self._superscript_from = len(self._text)
            elif tag == "a" and self._superscript_from is not None:
                self._text.append("[")
            return
        self._skipping, self._skip_depth = tag, 1

    def handle_endtag(self, tag: str) -> None:
        if self._skipping:
            self._skip_depth -= tag == self._skipping
            self._skipping = self._skipping if self._skip_depth else ""
        elif tag in _BLOCKS:
            self._end_paragraph()
        elif tag == "sup" and self._superscript_from is not None:
            raised = "".join(self._text[self._superscript_from :])
            if raised.startswith("["):  # a link or a bracket: the mark of a footnote
                raised = ""
            elif raised.lstrip("-−").isdecimal():
                raised = raised.translate(_SUPERSCRIPT)  # 10⁶ is not 106
            self._text[self._superscript_from :] = [raised]
            self._superscript_from = None

    def handle_data(self, data: str) -> None:
        if not self._skipping:
            self._text.append(data)
            self._after_break = self._after_break and data.isspace()

    def close(self) -> None:
        super().close()
        self._end_paragraph()
        if self._skipping:
            self._dropped[f"text after an unclosed <{self._skipping}>"] += 1

    def _end_paragraph(self) -> None:
        text = "".join(self._text).strip()
        if text and self._block in _HEADINGS:
            self.titles.setdefault(self._block, text)
            self._dropped["heading or fragment"] += 1
        elif text:
            self.paragraphs.append(text)
        self._text, self._block, self._superscript_from, self._after_break = [], "", None, False
