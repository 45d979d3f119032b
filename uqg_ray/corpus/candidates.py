"""Tidying an annotator's spans into whole answers, and telling those that make poor ones."""

import re
from collections.abc import Callable, Iterable

from uqg_ray.corpus.annotators import Annotation, Span
from uqg_ray.corpus.english import Cues, Words

_AMOUNTS = ("CARDINAL", "MONEY", "PERCENT", "QUANTITY")
_PLACES = ("GPE", "LOC")

_TITLE = re.compile(r'(?<!\S)["“]([A-Z](?:[^"“”.,]*\b[A-Z])?[\w\']*)[.,]?["”]')
_NAME_BEGAN = re.compile(r"\S [A-Z][\w.]* $")  # a capital that does not just open the sentence
# These are filled in by `Cues.pattern`.
_WORD_GOES_ON = r"[-–/&]?\w|(?!<possessive>\b)['’]\w"
_NAME_GOES_ON = r" (?:<of> (?:<the> )?)?[A-Z]| \d{1,3}\b(?![,.]\d)"
_ITEM_OR_TAIL = r"(?:\w (?:<either>|<of>)|<examples>|[A-Z]\w+,(?: <either>)?) (?:<the> )?$"
_FIRST_ITEM = r"(?:, [\w ]{1,20},?)? <either> (?:<the> )?[A-Z]|, [\w ]{1,20}, <either> "
_YEAR_AS_ADJECTIVE = r"(?i)\b(?:<the>|<owners>) \d{4} \w$"
_NEXT_WORD = r"(?: <either> [A-Z]\w+)?[\"”]? ([a-z][\w-]*)"


def entity_spans(context: str, annotation: Annotation, cues: Cues) -> list[Span]:
    """The entities, with the parts of a name, a date, a range or an address joined."""

    def belong_together(one: Span, other: Span) -> bool:
        gap = context[one.end : other.start]
        if one.label == other.label == "PERSON":
            return gap == " "
        if one.label == other.label == "DATE":
            if cues.pattern(" <both> ").fullmatch(gap):
                return bool(cues.pattern("(?i)<between> $").search(context[: one.start]))
            if gap == ", ":  # "May 4, 1988", but not "1987, 1988"
                return not re.search(r"\d{4}", context[one.start : one.end])
            return gap.strip() in ("", "-", "–") or cues.fits("to", gap.strip())
        in_list = cues.pattern(",? <either> |, [A-Z]").match(context, other.end)
        return one.label in _PLACES and other.label in _PLACES and gap == ", " and not in_list

    return [_tidied(context, span, cues) for span in _joined(annotation.entities, belong_together)]


def quoted_titles(context: str, entities: list[Span]) -> list[Span]:
    """Names in quotation marks, which small models often miss."""
    known = {span[:2] for span in entities}
    return [
        Span(*match.span(1), "WORK_OF_ART")
        for match in _TITLE.finditer(context)
        if match.span(1) not in known
    ]


def phrase_spans(context: str, annotation: Annotation, words: Words) -> list[Span]:
    """Noun phrases, with their "of" phrases, that say something of their own and are not just an entity."""
    spans, of = [], words.cues.pattern(" <of> ")
    for span in _joined(annotation.phrases, lambda a, b: bool(of.fullmatch(context, a.end, b.start))):
        text = context[span.start : span.end]
        first, *rest = text.lower().split()
        head = span.start + len(of.split(text)[0]) - 1
        named = any(entity.start <= head < entity.end for entity in annotation.entities)
        # "it", "its mills" and "the mill" mean nothing without an earlier sentence.
        definite = words.cues.fits("the", first)
        refers_back = len(rest) < 2 if definite else words.kind(first) not in ("", "articles", "verbs")
        counted = any(e.start == span.start and e.label in _AMOUNTS for e in annotation.entities)
        if not (named or refers_back or counted):
            spans.append(_tidied(context, span, words.cues))
    return spans


def is_fragment(before: str, text: str, after: str, label: str, words: Words) -> bool:
    """Whether the text is part of a word or of a name, half bracketed, or function words alone."""
    if re.search(r"\w[-–/'’&]?$", before[-2:]) or words.cues.pattern(_WORD_GOES_ON).match(after):
        return True
    if text.count("(") != text.count(")") or text.count('"') % 2 or (len(text) < 2 and not text.isdigit()):
        return True
    if not any(words.is_content(word.lower()) or word.isupper() for word in re.findall(r"\w+", text)):
        return True
    dangles = words.kind(text.split()[0]) in ("prepositions", "conjunctions")
    if dangles and label not in ("DATE", "TIME", "PHRASE", *_AMOUNTS):
        return True
    if label != "DATE" and text.split()[-1][0].isupper() and words.cues.pattern(_NAME_GOES_ON).match(after):
        return True
    may_follow_capital = (
        label in ("NP", "PHRASE", "LIST") if text[0].islower() else label == "PERSON"
    )  # "Queen Amara"
    return not may_follow_capital and bool(_NAME_BEGAN.search(before))


def is_minor(context: str, span: Span, words: Words) -> bool:
    """Whether the span is in brackets, one item of several, the tail of a phrase, or a lone common noun."""
    before, after = context[: span.start], context[span.end :]
    if before.rfind("(") > before.rfind(")"):
        return True
    if span.label in ("DATE", *_AMOUNTS):
        return False
    if span.label == "NP" and sum(map(words.is_content, context[span.start : span.end].lower().split())) < 2:
        return True
    pattern = words.cues.pattern
    return bool(pattern(_ITEM_OR_TAIL).search(before[-20:]) or pattern(_FIRST_ITEM).match(after))


def is_modifier(context: str, span: Span, tags: list[Span], words: Words) -> bool:
    """Whether the span only describes a noun, as in "the Welsh engineer" and "the 1969 season"."""
    if span.label in _AMOUNTS:
        return False
    pattern = words.cues.pattern
    if pattern("<possessive>|['’] ").match(context, span.end):
        return span.label != "PERSON"
    if span.label == "DATE":
        return bool(pattern(_YEAR_AS_ADJECTIVE).search(context[max(0, span.start - 6) : span.end + 2]))
    following = pattern(_NEXT_WORD).match(context[span.end :])
    if not following:
        return False
    tag = next((tag.label for tag in tags if tag.start == span.end + following.start(1)), None)
    if tag:
        return tag.startswith(("NN", "JJ"))
    return not words.kind(following[1]) and not words.cues.fits("participle", following[1])


def _joined(spans: Iterable[Span], belong_together: Callable[[Span, Span], bool]) -> list[Span]:
    joined: list[Span] = []
    for span in spans:
        if joined and belong_together(joined[-1], span):
            joined[-1] = joined[-1]._replace(end=span.end)
        else:
            joined.append(span)
    return joined


def _tidied(context: str, span: Span, cues: Cues) -> Span:
    """Without quotation marks or a possessive ending, and with the currency sign that models may omit."""
    text = context[span.start : span.end]
    start = span.end - len(re.sub(r"""^["“‘'(\s]+""", "", text))
    end = span.start + len(cues.pattern(r"""(?:<possessive>|["”’',\s])+\Z""").sub("", text))
    if span.label == "MONEY" and context[:start].endswith(tuple("$£€¥")):
        start -= 1
    return Span(start, end, span.label)
