"""The prose of a wiki page. Common templates are rendered, and the rest leave a hole."""

import re
from collections import Counter

import mwparserfromhell
from mwparserfromhell import nodes
from mwparserfromhell.wikicode import Wikicode

from uqg_ray.corpus.documents.document import HOLE
from uqg_ray.corpus.documents.wiki_templates import render_template
from uqg_ray.datasets.limits import MAX_NESTING, Unreadable, check_nesting

MAX_PAGE = 4_000_000  # characters; MediaWiki itself stops at 2 MB
MAX_UNCLOSED = 500
_NOT_PROSE = "\ufff9"  # opens a line that is a heading, a list item or a table
# Taken out before parsing: they are half of a page's markup, and the half most often malformed.
_UNSEEN = re.compile(
    r"<!--.*?(?:-->|\Z)|<ref\b[^<>]*/>|<ref\b[^<>]*>(?:[^<]|<(?!/?ref\b))*+</ref\s*>", re.S | re.I
)
_BRACKETS = re.compile(r"\{\{|\}\}|\[\[|\]\]|^\{\||^\|\}(?!\})", re.MULTILINE)
_OPENING_TAG = re.compile(r"<(?!(?:br|hr|li|d[dt]|t[dhr])\b)[a-z]", re.IGNORECASE)  # those need no end
_CLOSING_TAG = re.compile(r"</(?!(?:li|d[dt]|t[dhr])\b)|(?<!br)(?<!br )/>", re.IGNORECASE)
_HIDDEN_LINK = re.compile(r"\s*(?:(?i:file|image|category|media)\s*:|[a-z]{2,3}(?:-[a-z]+)*:)")
_MEDIA = re.compile(r":.*\.(?:jpe?g|png|svg|gif|tiff?|og[gv]|webm)\s*$", re.IGNORECASE)  # in any language
_BLOCK_TAGS = frozenset(
    {"table", "gallery", "timeline", "imagemap", "references", "pre", "graph", "li", "dt", "dd"}
)
_HOLE_TAGS = frozenset({"math", "chem", "ce", "score", "hiero", "source", "syntaxhighlight"})
_LEFTOVERS = re.compile(rf"'{{5}}|'{{2,3}}(?!')|__[A-Z]+__|(?<=[a-z)\"][.!?]){HOLE}+(?=\s|$)")


def wikitext_paragraphs(wikitext: str, dropped: Counter[str]) -> list[str]:
    wikitext = _UNSEEN.sub("", wikitext.replace("\r\n", "\n"))
    _check_limits(wikitext)
    text = _LEFTOVERS.sub("", _render(mwparserfromhell.parse(wikitext, skip_style_tags=True)))
    paragraphs: list[list[str]] = [[]]
    for line in map(str.strip, text.split("\n")):
        if line.startswith((_NOT_PROSE, "|", "!", "{|")):
            dropped["heading, list item or table"] += 1
        elif line.strip(HOLE + " "):
            paragraphs[-1].append(line.replace(_NOT_PROSE, HOLE))
            continue
        paragraphs.append([])
    return [" ".join(lines) for lines in paragraphs if lines]


def _check_limits(wikitext: str) -> None:
    """The parser backtracks on markup that is never closed, so count before it starts."""
    if len(wikitext) > MAX_PAGE:
        raise Unreadable(f"the page is longer than the limit of {MAX_PAGE:,} characters")
    depth = 0
    for bracket in _BRACKETS.findall(wikitext):
        depth = depth + 1 if bracket[0] in "{[" else max(0, depth - 1)
        if depth > MAX_NESTING:
            check_nesting(depth)
    unclosed = max(wikitext.count(start) - wikitext.count(end) for start, end in (("{{", "}}"), ("[", "]")))
    unclosed += len(_OPENING_TAG.findall(wikitext)) - len(_CLOSING_TAG.findall(wikitext))
    if unclosed > MAX_UNCLOSED:
        raise Unreadable(f"it has more unclosed markup than the limit of {MAX_UNCLOSED} tags and brackets")


def _render(code: Wikicode | None) -> str:
    return "".join(map(_render_node, code.nodes)) if code else ""


def _render_node(node: nodes.Node) -> str:
    match node:
        case nodes.Text():
            return str(node.value)
        case nodes.HTMLEntity():
            return node.normalize()
        case nodes.Wikilink():
            target = str(node.title)
            if _HIDDEN_LINK.match(target) or _MEDIA.search(target):
                return ""
            return _render(node.text) or _render(node.title).lstrip(":")
        case nodes.ExternalLink():
            return _render(node.title if node.brackets else node.url)
        case nodes.Template():
            arguments = {str(argument.name).strip(): argument.value for argument in node.params}
            return render_template(str(node.name), lambda key: _render(arguments.get(key)).strip(), str(node))
        case nodes.Heading():
            return f"\n{_NOT_PROSE}\n"
        case nodes.Tag():
            return _render_tag(node)
    return HOLE


def _render_tag(tag: nodes.Tag) -> str:
    name = str(tag.tag).lower()
    if name in _BLOCK_TAGS:
        return f"\n{_NOT_PROSE}" + ("" if tag.self_closing else "\n")  # a list item is the rest of its line
    if name in _HOLE_TAGS:
        return HOLE
    if name in ("br", "hr"):
        return " "
    if name in ("ref", "includeonly"):
        return ""
    contents = _render(tag.contents)
    if name == "sup" and contents.lstrip("-−").isdecimal():
        return contents.translate(str.maketrans("0123456789-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁻"))  # 10⁶ is not 106
    return f"\n\n{contents}\n\n" if name in ("blockquote", "p", "div", "poem") else contents
