"""The parts of a parsed sentence that can be asked about, each with the role that it plays there."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from uqg_ray.corpus.annotators import Span
from uqg_ray.corpus.grammar import Grammar
from uqg_ray.corpus.tree import SUBJECTS, Word, in_order, top_of

_AMOUNTS = ("CARDINAL", "MONEY", "PERCENT", "QUANTITY")
_TIMES = ("DATE", "TIME")
_OBJECTS = ("dobj", "attr", "oprd", "dative", "pobj", "npadvmod")


class Constituent(NamedTuple):
    start: int
    end: int
    type: str  # an entity's label, "NP" for another noun phrase, or "PHRASE"
    role: str


def constituents(words: Sequence[Word], entities: Sequence[Span], grammar: Grammar) -> list[Constituent]:
    found = [
        Constituent(*entity, role)
        for entity in entities
        if (top := top_of(words, entity.start, entity.end)) and (role := _entity_role(top, entity, grammar))
    ]
    for word in words:
        if not word.aside:
            for kind, role, span in (*_noun_phrases(word, grammar), *_other_phrases(word, grammar)):
                if span := _trimmed(span):
                    found.append(Constituent(span[0].start, span[-1].end, kind, role))
    return found


def nominal_role(word: Word, grammar: Grammar) -> str:
    """What a noun phrase does in its sentence, or "" if no question could bring it out."""
    if not word.head:
        return ""
    if word.relation in SUBJECTS:
        return "subject"
    if word.relation == "conj":
        first = next(above for above in word.ancestors() if above.relation != "conj")
        return "item" if not first.is_verb and nominal_role(first, grammar) else ""
    if word.relation == "pobj":
        parts = [word.head, *(each for each in word.head.each("amod", "pcomp") if not each.children)]
        phrase = " ".join(part.lower for part in in_order(parts))
        if role := next((role for role, listed in grammar.prepositions.items() if phrase in listed), ""):
            return role
    verb = word.head.head if word.head.lower == grammar.markers.naming else word.head
    if word.relation in ("oprd", "pobj") and verb and verb.lemma in grammar.naming:
        return "name"
    if word.relation == "appos":
        return "apposition"
    if word.relation == "pobj" and word.head.relation != "agent":
        return "oblique" if word.head.head and not word.head.head.is_noun else "attribute"
    return "object" if word.relation in _OBJECTS else ""


def _entity_role(top: Word, entity: Span, grammar: Grammar) -> str:
    if top.aside:
        return "aside" if top.relation == "appos" and not top.child("conj") else ""
    if top.relation == "nummod":
        return "count" if entity.label == "CARDINAL" else "date" if entity.label == "DATE" else ""
    if top.relation == "poss":
        return "owner"
    if top.relation in ("amod", "compound", "nmod"):
        return "kind" if top.head and top.head.tag in ("NN", "NNS") and not top.head.entity else ""
    if top.relation == "prep" and entity.label in _TIMES:  # "between 1900 and 1910"
        return "oblique"
    in_list = any(item.start >= entity.end for item in top.conjuncts()[1:])
    return "item" if in_list and nominal_role(top, grammar) else nominal_role(top, grammar)


def _noun_phrases(word: Word, grammar: Grammar) -> Iterator[tuple[str, str, list[Word]]]:
    role = nominal_role(word, grammar) if word.is_noun and word.entity not in (*_AMOUNTS, *_TIMES) else ""
    if not role:
        return
    items = word.conjuncts()
    own = _noun_phrase(word, grammar)
    if role != "item" and len(items) > 1 and all(item.is_noun for item in items):
        last = _noun_phrase(items[-1], grammar)[-1]
        kind = "PEOPLE" if all(item.entity == "PERSON" for item in items) else "LIST"
        yield kind, role, [each for each in word.subtree() if own[0].start <= each.start <= last.start]
    if word.entity:
        return
    definite = own[0].lower == grammar.markers.the
    bare = len(own) - definite
    cut_short = word.child("relcl", "acl", "ccomp") and bare < 3
    refers_back = own[0].lower in grammar.pointing or (definite and bare < 2 and not word.is_name)
    if not (refers_back or cut_short or word.child("nummod") or word.lemma in grammar.vague):
        yield "NAME" if word.is_name else "NP", "item" if len(items) > 1 else role, own
    modifiers = [each for each in word.each("amod", "compound") if each.start < word.start]
    if (
        modifiers
        and not word.is_name
        and role in ("subject", "object", "oblique")
        and not modifiers[-1].entity
    ):
        modifier = modifiers[-1]
        if modifier.is_noun or (modifier.tag == "JJ" and modifier.lower.endswith(grammar.kind_endings)):
            yield "PHRASE", "kind", modifier.subtree()


def _noun_phrase(noun: Word, grammar: Grammar) -> list[Word]:
    """With what stands before the noun, and its "of" phrase."""
    before = [each for each in noun.subtree() if each.start < noun.start]
    following = next((child for child in noun.children if child.start > noun.start), None)
    if following and following.lower == grammar.markers.of and (inner := following.child("pobj")):
        rest = [each for item in inner.conjuncts() for each in _noun_phrase(item, grammar)]
        return [*before, noun, following, *rest]
    return [*before, noun]


def _other_phrases(word: Word, grammar: Grammar) -> Iterator[tuple[str, str, list[Word]]]:
    markers = grammar.markers
    if not word.head or not word.head.is_verb:
        role = "action" if word.is_verb and not word.head else ""
    elif word.relation == "advcl":
        marks = {child.lower for child in word.each("mark", "aux", "advmod") if child.start < word.start}
        role = next((role for role, listed in grammar.clauses.items() if marks & set(listed)), "")
    elif word.relation == "ccomp" and word.head.lemma in grammar.saying and word.start > word.head.start:
        role = "statement"
    elif word.relation == "xcomp" and word.tag == "VB":
        role = "action"
    elif word.relation == "prep" and word.lower == markers.by and word.child("pcomp"):
        role = "manner"
    elif word.relation == "acomp" and not word.child("prep", "xcomp", "ccomp"):
        role = "quality"
    else:
        role = ""
    span = _clause(word) if role else []
    if role == "action":
        span = [each for each in span if each.start >= word.start]
        if word.lemma in (markers.be, markers.have, *grammar.saying) or not word.child("dobj", "auxpass"):
            return
    elif role == "statement" and span[0].lower == markers.that:
        span = span[1:]
    if span:
        yield "PHRASE", role, span


def _clause(word: Word) -> list[Word]:
    """Its words, as far as the first break after it."""
    loose = [
        inner.subtree()[0]
        for inner in word.subtree()
        if inner.start > word.start
        and inner.relation in ("cc", "advcl")
        and inner.head is word
        and word.is_verb
    ]
    return list(
        takewhile(
            lambda each: each.start <= word.start or not (each.aside or each.text in ",;:—" or each in loose),
            word.subtree(),
        )
    )


def _trimmed(span: list[Word]) -> list[Word]:
    real = [at for at, word in enumerate(span) if word.relation != "punct" and word.tag != "POS"]
    return span[real[0] : real[-1] + 1] if real else []
