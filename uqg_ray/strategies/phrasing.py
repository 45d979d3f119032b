"""Saying a parsed clause again: shorter, with a gap in it, and in the word order of a question."""

import random
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import pairwise

from uqg_ray.corpus.grammar import Grammar, Markers
from uqg_ray.corpus.tree import SUBJECTS, Word, in_order
from uqg_ray.strategies.wording import Wording

_NEVER = ("parataxis", "dep", "intj", "meta", "mark", "preconj")
_OPTIONAL = ("prep", "advmod", "amod", "acl", "relcl", "advcl", "npadvmod", "appos", "agent")
_FINITE = ("VBD", "VBZ", "VBP", "MD")
_RELATIVES = ("WDT", "WP")


@dataclass(frozen=True)
class Clause:
    verb: Word
    subject: Word
    auxiliaries: list[str]
    past: bool
    is_passive: bool


@dataclass(frozen=True)
class Phraser:
    context: str
    grammar: Grammar
    wording: Wording
    rng: random.Random
    limit: int  # words, beyond which optional parts are left out
    drop: float  # the chance that an optional part is left out anyway

    def clause(self, verb: Word) -> Clause | None:
        """With the subject and the auxiliary that a relative, a participle or a second verb leaves unsaid."""
        markers, past = self.grammar.markers, is_past(verb)
        subject = verb.child("expl") or verb.child(*SUBJECTS)
        auxiliaries = [each.lower for each in verb.each("aux", "auxpass")]
        if subject and subject.is_verb:
            return None
        if not verb.is_verb or markers.to in auxiliaries or verb.child("csubj"):
            return None
        relative = subject and (subject.tag in _RELATIVES or subject.lower == markers.that)
        if (verb.relation == "relcl" and relative) or (
            verb.relation == "acl" and not subject and verb.head and verb.head.is_noun
        ):
            subject = verb.head
        elif not subject and verb.relation in ("conj", "advcl") and verb.head:
            outer = self.clause(verb.head)
            subject = outer.subject if outer else None
            if outer and verb.relation == "conj" and verb.tag == verb.head.tag and not auxiliaries:
                auxiliaries = outer.auxiliaries
        if not subject or subject.tag in (*_RELATIVES, "DT") or any(w.tag == "WP$" for w in subject.children):
            return None
        if not auxiliaries and verb.tag in ("VBN", "VBG") and not (verb.tag == "VBN" and verb.child("dobj")):
            return Clause(verb, subject, [self.be(subject, past=past)], past, verb.tag == "VBN")
        if auxiliaries and auxiliaries[0] in markers.participial:
            return None
        passive = verb.tag == "VBN" and any(each in markers.passive for each in auxiliaries)
        return Clause(verb, subject, auxiliaries, past, passive)

    def be(self, subject: Word | None = None, *, past: bool = False) -> str:
        return self.wording.be.form(past=past, plural=bool(subject and self.is_plural(subject)))

    def is_plural(self, word: Word) -> bool:
        return word.is_plural(self.grammar.markers.plural_pronouns)

    def statement(self, clause: Clause, gap: Collection[Word] = ()) -> str:
        """What the clause says of its subject: "was built in 1900"."""
        _, adverbs, rest = self._parts(clause, gap, with_subject=False)
        auxiliaries = clause.auxiliaries
        return joined(*auxiliaries[:1], adverbs, *auxiliaries[1:], clause.verb.lower, rest)

    def inversion(self, clause: Clause, gap: Collection[Word], filler: str = "") -> str:
        """ "did the mill employ". `filler` stands in the gap, even where that is the verb."""
        subject, adverbs, rest = self._parts(clause, gap, filler=filler * (clause.verb not in gap))
        verb, auxiliaries = clause.verb, clause.auxiliaries
        do = self.wording.do.form(past=clause.past, plural=verb.tag != "VBZ")
        if verb in gap:
            return joined(do, subject, filler, rest)
        if auxiliaries:
            return joined(auxiliaries[0], subject, adverbs, *auxiliaries[1:], verb.lower, rest)
        if verb.lemma == self.grammar.markers.be:
            return joined(verb.lower, subject, adverbs, rest)
        return joined(do, subject, adverbs, verb.lemma, rest)

    def sides(self, clause: Clause, gap: Collection[Word]) -> tuple[str, str]:
        """The subject, and what follows the verb, for a caller that changes the voice."""
        subject, _, rest = self._parts(clause, gap)
        return subject, rest

    def phrase(self, top: Word, without: Collection[Word] = ()) -> str:
        return self.text(self._shortened(self._gathered(top, without, ()), ()))

    def text(self, words: Iterable[Word]) -> str:
        """Neighbours keep the spacing that they had, and a sentence's first word loses its capital."""
        words = list(words)
        while words and words[-1].relation in ("punct", "cc"):
            words.pop()
        while words and words[0].relation in ("punct", "cc"):
            words.pop(0)
        spaces = [
            " " * (one.end != other.start and other.tag not in ("POS", ",")) for one, other in pairwise(words)
        ]
        spelt = [word.lower if word.opens and not _keeps_capital(word) else word.text for word in words]
        return "".join(space + text for space, text in zip(["", *spaces], spelt, strict=False))

    def _parts(
        self, clause: Clause, gap: Collection[Word], *, with_subject: bool = True, filler: str = ""
    ) -> tuple[str, str, str]:
        """The subject, the adverbs before the verb, and the rest, with any opening phrase put last."""
        verb = clause.verb
        needed = {above for word in gap for above in word.ancestors()}
        apart = [clause.subject, *verb.each("aux", "auxpass", "conj", "cc", "expl", *SUBJECTS)]
        apart += [each for each in verb.children if each.start < verb.start and _is_relative(each)]
        apart += [each for each in verb.each("ccomp") if each.start < verb.start]
        outside = [word for word in gap if word is not verb]
        subject = self._gathered(clause.subject, [verb], ()) if with_subject else []
        rest = self._gathered(verb, [*apart, *outside], needed)
        kept = set(self._shortened(subject + rest, {verb, clause.subject, *needed}))
        rest = [word for word in rest if word in kept and word is not verb]
        before = [word for word in rest if word.start < verb.start]
        adverbs = [w for w in before if w.head is verb and w.relation in ("advmod", "neg") and not w.children]
        after = [word for word in rest if word.start > verb.start]
        at = min((word.start for word in gap), default=0) if filler else 0
        pieces = [w for w in after if w.start < at], [w for w in after if w.start >= at]
        fronted = self.text(word for word in before if word not in adverbs)
        in_full = self.text(adverbs)
        for short, long in self.wording.in_full.items():
            in_full = in_full.replace(short, long)
        return (
            self.text(word for word in subject if word in kept),
            in_full,
            joined(self.text(pieces[0]), filler, self.text(pieces[1]), fronted),
        )

    def _gathered(self, top: Word, without: Collection[Word], needed: Collection[Word]) -> list[Word]:
        found = [top]
        for word in found:
            found += [
                child
                for child in word.children
                if child not in without and (child in needed or self._belongs(child, top))
            ]
        return in_order(found)

    def _belongs(self, word: Word, top: Word) -> bool:
        """Not asides, nor what commas set off from a noun, nor words that lean on another sentence."""
        if word.aside or (word.relation == "advmod" and word.lower in self.grammar.linking):
            return False
        if word.relation == "punct":
            in_list = (
                word.text == "," and word.head is not None and word.head.is_noun and word.head.child("conj")
            )
            return word.tag == "HYPH" or bool(in_list)
        if word.relation in _NEVER:
            return word.relation == "mark" and word.head is not top
        if word.relation in ("appos", "relcl", "acl", "advcl") or word.lower in self.grammar.markers.trailing:
            first = word.subtree()[0].start
            set_off = self.context[:first].rstrip(' "')[-1:] in (",", ":", ";", "—", "–")
            return not set_off and not (word.relation == "advcl" and word.start < top.start)
        return not _is_idiom(word, self.grammar.markers)

    def _shortened(self, words: list[Word], needed: Collection[Word]) -> list[Word]:
        optional = [
            word for word in words if word not in needed and _is_optional(word, words, self.grammar.markers)
        ]
        self.rng.shuffle(optional)
        for word in optional:
            if word in words and (len(words) > self.limit or self.rng.random() < self.drop):
                gone = set(word.subtree())
                if len(words) - len(gone.intersection(words)) >= 4:
                    words = [each for each in words if each not in gone]
        return words


def is_past(word: Word) -> bool:
    """Whether the nearest finite verb at or above the word is in the past."""
    for verb in (word, *word.ancestors()):
        if finite := next((v for v in (*verb.each("aux", "auxpass"), verb) if v.tag in _FINITE), None):
            return finite.tag == "VBD"
    return True


def joined(*parts: str) -> str:
    return " ".join(filter(None, parts))


def _keeps_capital(word: Word) -> bool:
    return word.tag not in ("DT", "CD", "IN") and (
        word.is_name or word.entity == "NORP" or not word.text[1:].islower()
    )


def _is_relative(word: Word) -> bool:
    return any(each.tag in (*_RELATIVES, "WRB") for each in (word, *word.children))


def _is_idiom(word: Word, markers: Markers) -> bool:
    inner = (
        word.child("pobj") if word.relation == "prep" and word.lower in markers.idiom_prepositions else None
    )
    return bool(inner and inner.lower in markers.idiom_nouns)


def _is_optional(word: Word, words: list[Word], markers: Markers) -> bool:
    head = word.head
    if word.relation not in _OPTIONAL or head not in words or word.lower == markers.of or not head:
        return False
    if (
        (word.entity and word.entity == head.entity)
        or word.tag in ("JJS", "JJR")
        or word.entity == "ORDINAL"
        or head.relation in ("amod", "acomp")
    ):
        return False
    if any(each.tag == "HYPH" for each in head.children):
        return False
    # A verb's first complement stays: "consists of", "moved to Oslo".
    complements = [each for each in head.children if each.start > head.start and each.relation != "punct"]
    return not (head.is_verb and complements[:1] == [word])
