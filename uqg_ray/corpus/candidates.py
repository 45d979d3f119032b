"""Tidying an annotator's spans into whole answers, and telling those that make poor ones."""

import re
from collections.abc import Callable, Iterable

from uqg_ray.corpus.annotators import Annotation, Span
from uqg_ray.corpus.english import Words

_AMOUNTS = ("CARDINAL", "MONEY", "PERCENT", "QUANTITY")
_PLACES = ("GPE", "LOC")


def entity_spans(context: str, annotation: Annotation) -> list[Span]:
    """The entities, with the parts of a date, a range or an address joined."""

    def belong_together(one: Span, other: Span) -> bool:
        gap = context[one.end : other.start]
        if one.label == other.label == "DATE":
            opens_range = context[: one.start].lower().endswith("between ")
            ends_in_year = re.search(r"\d{4}$", context[one.start : one.end])
            return gap.strip() in ("", "-", "–", "to") or gap == (
                " and " if opens_range else not ends_in_year and ", "
            )
        in_list = re.match(r",? (?:and|or) |, [A-Z]", context[other.end :])
        return one.label in _PLACES and other.label in _PLACES and gap == ", " and not in_list

    return [_tidied(context, span) for span in _joined(annotation.entities, belong_together)]


def phrase_spans(context: str, annotation: Annotation, words: Words) -> list[Span]:
    """Noun phrases, with their "of" phrases, that say something of their own and are not just an entity."""
    spans = []
    for span in _joined(annotation.phrases, lambda one, other: context[one.end : other.start] == " of "):
        text = context[span.start : span.end].lower().split()
        head = span.start + len(context[span.start : span.end].split(" of ")[0]) - 1
        named = any(entity.start <= head < entity.end for entity in annotation.entities)
        refers_back = words.kind(text[0]) not in ("", "articles", "verbs") or (
            text[0] == "the" and len(text) < 3
        )
        counted = any(e.start == span.start and e.label in _AMOUNTS for e in annotation.entities)
        if not (named or refers_back or counted):
            spans.append(_tidied(context, span))
    return spans


def is_fragment(before: str, text: str, after: str, label: str, words: Words) -> bool:
    """Whether the text is no answer by itself: part of a word or a name, half bracketed, or function words alone."""
    if re.search(r"\w[-–/'’&]?$", before[-2:]) or re.match(r"[-–/&]?\w|['’](?!s\b)\w", after):
        return True
    if text.count("(") != text.count(")") or text.count('"') % 2 or (len(text) < 2 and not text.isdigit()):
        return True
    if not any(words.is_content(word.lower()) or word.isupper() for word in re.findall(r"\w+", text)):
        return True
    if text[-1].isalpha() and text.split()[-1][0].isupper() and label != "DATE":
        following = re.match(r" (?:of (?:the )?)?[A-Z]| \d{1,3}\b(?![,.]\d)", after)
        if following:
            return True
    name_before = re.search(r"\S \b[A-Z]\w* $", before)  # a capital that does not just open the sentence
    return bool(name_before) and label != "PERSON" and not text[0].islower()


def is_incidental(context: str, span: Span, tags: list[Span], words: Words) -> bool:
    """Whether the span is an aside in brackets, or only describes a noun, as in "the Welsh engineer"."""
    if context.rfind("(", 0, span.start) > context.rfind(")", 0, span.start):
        return True
    if span.label in _AMOUNTS:
        return False
    if context.startswith(("'s", "’s", "' ", "’ "), span.end):
        return span.label != "PERSON"
    following = re.match(r"(?: (?:and|or) [A-Z]\w+)? ([a-z][\w-]*)", context[span.end :])
    if not following:
        return False
    tag = next((tag.label for tag in tags if tag.start == span.end + following.start(1)), None)
    return (
        tag.startswith(("NN", "JJ"))
        if tag
        else not (words.kind(following[1]) or following[1].endswith("ing"))
    )


def _joined(spans: Iterable[Span], belong_together: Callable[[Span, Span], bool]) -> list[Span]:
    joined: list[Span] = []
    for span in spans:
        if joined and belong_together(joined[-1], span):
            joined[-1] = joined[-1]._replace(end=span.end)
        else:
            joined.append(span)
    return joined


def _tidied(context: str, span: Span) -> Span:
    """Without quotation marks or a possessive ending, and with the currency sign that some models leave out."""
    text = context[span.start : span.end]
    start = span.end - len(text.lstrip("\"“‘'( "))
    end = span.start + len(re.sub(r"""(?:['’]s|["”’', ])+$""", "", text))
    if span.label == "MONEY" and context[:start].endswith(tuple("$£€¥")):
        start -= 1
    return Span(start, end, span.label)
