"""Copy-type questions from a parse: the answer's clause, put in the form that its role calls for."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from uqg_ray.corpus.answers import Answer
from uqg_ray.corpus.grammar import Markers
from uqg_ray.corpus.tree import SUBJECTS, Word, top_of
from uqg_ray.strategies.phrasing import Clause, Phraser, is_past, joined
from uqg_ray.strategies.wording import Openings, Wording

_CLIMBS = ("pobj", "prep", "dobj", "attr", "oprd", "dative", "agent", "acomp", "npadvmod", "pcomp", "advmod")


def questions(words: Sequence[Word], answer: Answer, phraser: Phraser) -> list[str]:
    """Every way that we know to ask for the answer, each without its opening and its question mark."""
    top = top_of(words, answer.start, answer.end)
    if not top or answer.role not in _FORMS:
        return []
    asking = _Asking(top, answer, phraser, phraser.wording, phraser.wording.openings, phraser.grammar.markers)
    return [body for body in _FORMS[answer.role](asking) if body]


@dataclass(frozen=True)
class _Asking:
    top: Word
    answer: Answer
    phraser: Phraser
    say: Wording
    asks: Openings
    markers: Markers

    def nominal(self) -> Iterator[str]:
        """Asked for by its own clause, by a clause that describes it, or by its other name."""
        top, wh, asks = self.top, self.answer.wh, self.asks
        other = top.head if top.relation == "appos" else top.child("appos")
        if other and (
            other.entity in ("DATE", "CARDINAL") or other.entity == top.entity != "" or other.aside
        ):
            other = None
        named = bool(top.entity or top.is_name)
        noun = self._kind(other) if named else ""
        if top.relation == "appos" and not other:
            return
        if wh.endswith(asks.before_noun):
            if not noun:
                return
        elif wh not in asks.thing:
            noun = ""
        place = top.head if top.relation == "appos" and other and top.head else top
        if noun or not (wh in asks.thing and self.answer.type in ("PERSON", "PEOPLE")):
            yield self._lifted(place, noun)
            for verb in top.each("relcl", "acl"):
                if (
                    (clause := self.phraser.clause(verb))
                    and clause.subject is top
                    and wh not in asks.adverbial
                ):
                    yield joined(noun, self.phraser.statement(clause))
        if other and wh in asks.person + asks.thing:
            described = self._definite(self.phraser.phrase(other, [top]))
            if len(described.split()) >= 3 or not named:
                name = self.say.name if named and wh in asks.thing and not other.is_name else ""
                yield joined(self.phraser.be(other, past=is_past(other)), name, described)

    def item(self) -> Iterator[str]:
        first = next(word for word in (self.top, *self.top.ancestors()) if word.relation != "conj")
        items = first.conjuncts()
        others = [
            self.phraser.phrase(each, each.each("conj", "cc")) for each in items if each is not self.top
        ]
        nominal = self.answer.wh in self.asks.person + self.asks.thing
        if 0 < len(others) <= 2 and nominal and (body := self._lifted(first)):
            yield joined(body, self.phraser.rng.choice(self.say.besides), f" {self.say.both} ".join(others))

    def count(self) -> Iterator[str]:
        if noun := self.top.head:
            yield self._lifted(noun, self._bare(noun, noun.each("amod", "compound")))

    def kind(self) -> Iterator[str]:
        if noun := self.top.head:
            inner = [each for each in noun.each("compound") if each.start >= self.answer.end]
            yield self._lifted(noun, self._bare(noun, inner))

    def owner(self) -> Iterator[str]:
        if self.answer.wh in self.asks.owner:
            yield from self.kind()

    def date(self) -> Iterator[str]:
        if noun := self.top.head:  # "the 1969 season"
            yield joined(self.say.be.past, self._definite(self.phraser.phrase(noun, [self.top])))

    def name(self) -> Iterator[str]:
        yield from self.nominal()
        verb = next((word for word in self.top.ancestors() if word.is_verb or not word.head), self.top)
        if self.answer.wh in self.asks.thing and (clause := self.phraser.clause(verb)) and clause.is_passive:
            subject = self.phraser.phrase(clause.subject, [verb])
            choices = [self.say.other_name, self.say.term] if verb.child("advmod") else [self.say.name]
            yield joined(self.phraser.be(past=clause.past), self.phraser.rng.choice(choices), subject)

    def example(self) -> Iterator[str]:
        group = self.top.head and self.top.head.head
        if group and group.is_noun and self.top.head:
            kind = self._bare(group, group.each("amod", "compound"))
            yield self._lifted(group, kind) if self.answer.wh not in self.asks.person else ""
            if self.answer.wh not in self.asks.choice:
                lead = self.say.examples if self.phraser.is_plural(self.top) else self.say.example
                whole = self.phraser.phrase(group, [self.top.head, *group.each("det")])
                yield joined(self.phraser.be(self.top), lead, whole)

    def aside(self) -> Iterator[str]:
        if (noun := self.top.head) and self.answer.wh in self.asks.thing and noun.is_noun and not noun.aside:
            lead = self.say.abbreviation if self.top.text.isupper() else self.say.other_name
            yield joined(self.phraser.be(), lead, self.phraser.phrase(noun, noun.each("conj", "cc")))

    def adverbial(self) -> Iterator[str]:
        """A reason, a manner or a time: the clause is whole without it."""
        top = self.top.head if self.top.relation == "pobj" and self.top.head else self.top
        if not (clause := self._clause(top)):
            return
        if self.answer.wh not in self.asks.thing:
            yield self.phraser.inversion(clause, [top])
        elif not clause.auxiliaries or clause.is_passive:
            subject, rest = self.phraser.sides(clause, [top])
            verb = joined(self.markers.be, clause.verb.lower) if clause.is_passive else clause.verb.lemma
            yield joined(
                self.say.caused if clause.past else self.say.causes, subject, self.markers.to, verb, rest
            )

    def complement(self) -> Iterator[str]:
        if clause := self._clause(self.top):
            about = self.top.child(*SUBJECTS)
            if self.answer.role == "quality":
                filler = self.say.described if self.answer.wh in self.asks.manner else self.say.like
            else:
                filler = joined(self.say.about, self.phraser.phrase(about)) if about and about.is_noun else ""
            yield self.phraser.inversion(clause, [self.top], filler)

    def action(self) -> Iterator[str]:
        top = self.top
        said = [word for word in top.children if self.answer.start <= word.start < self.answer.end]
        if top.relation == "xcomp":
            if clause := self._clause(top):
                yield self.phraser.inversion(clause, [top], joined(self.markers.to, self.say.action))
        elif (clause := self.phraser.clause(top)) and clause.is_passive:
            yield joined(
                self.say.happened if clause.past else self.say.happens, *self.phraser.sides(clause, said)
            )
        elif clause and not clause.auxiliaries:
            yield self.phraser.inversion(clause, [top, *said], self.say.action)

    def _lifted(self, top: Word, noun: str = "") -> str:
        """The clause of a noun phrase, with a gap where that stood."""
        phraser, markers, head = self.phraser, self.markers, top.head
        if top.relation in SUBJECTS and head:
            clause = phraser.clause(head)
            return joined(noun, phraser.statement(clause)) if clause and clause.subject is top else ""
        if not head or top.relation == "conj" or not (clause := self._clause(top)):
            return ""
        verb, gap = clause.verb, top
        if top.relation == "pobj" and self._is_adverbial():
            if head.lower == markers.of or (head.head and head.head.is_noun and head.head.relation != "dobj"):
                return ""
            gap = top if head.lower == markers.origin and self.answer.wh in self.asks.place else head
        past = phraser.grammar.past_of(verb.lower)
        if (
            head.relation == "agent"
            and head.head is verb
            and past
            and clause.past
            and phraser.rng.random() < 0.75
        ):
            return joined(noun, past, *phraser.sides(clause, [head]))
        if (
            top.relation == "dobj"
            and head is verb
            and verb.tag == "VBD"
            and past
            and phraser.rng.random() < 0.2
        ):
            subject, rest = phraser.sides(clause, [top])
            if clause.subject.is_noun:
                return joined(
                    noun, phraser.be(top if noun else None, past=True), past, markers.by, subject, rest
                )
        if gap.start < verb.start and gap is top and top.relation == "pobj":
            return ""  # its preposition would be left in an opening phrase
        return joined(noun, phraser.inversion(clause, [gap]))

    def _is_adverbial(self) -> bool:
        return self.answer.wh.startswith(self.asks.adverbial) and self.answer.wh not in self.asks.amount

    def _clause(self, top: Word) -> Clause | None:
        """The clause that a word can be lifted out of: through at most one noun, and any infinitives."""
        nouns = 0
        for word, above in zip((top, *top.ancestors()), top.ancestors(), strict=False):
            infinitive = word.relation in ("xcomp", "advcl") and any(
                a.lower == self.markers.to for a in word.each("aux")
            )
            if word is not top and not (word.relation in _CLIMBS or word.relation == "xcomp" or infinitive):
                return None
            if (nouns := nouns + above.is_noun) > 1:
                return None
            if (
                above.is_verb
                and above.relation not in ("xcomp", "prep")
                and (clause := self.phraser.clause(above))
            ):
                return clause
        return None

    def _kind(self, other: Word | None) -> str:
        """The common noun that says what a name is: "engineer" in "the engineer Ada Voss"."""
        titles = [each for each in self.top.each("compound", "nmod") if each.end < self.answer.start]
        noun = next((each for each in (*titles[::-1], other) if each and each.tag in ("NN", "NNS")), None)
        return self._bare(noun, noun.each("compound", "amod")[-1:]) if noun else ""

    def _bare(self, noun: Word, modifiers: list[Word]) -> str:
        kept = [word for each in modifiers if each.start < noun.start for word in each.subtree()]
        outside = [word for word in kept if not self.answer.start <= word.start < self.answer.end]
        return self.phraser.text([*outside, noun])

    def _definite(self, phrase: str) -> str:
        first, _, rest = phrase.partition(" ")
        return joined(self.markers.the, rest) if first in self.markers.indefinite else phrase


_FORMS: dict[str, Callable[[_Asking], Iterator[str]]] = {
    **dict.fromkeys(("subject", "object", "oblique", "attribute", "apposition"), _Asking.nominal),
    **dict.fromkeys(("reason", "cause", "manner", "means", "time"), _Asking.adverbial),
    **dict.fromkeys(("statement", "quality"), _Asking.complement),
    "item": _Asking.item,
    "count": _Asking.count,
    "kind": _Asking.kind,
    "owner": _Asking.owner,
    "date": _Asking.date,
    "name": _Asking.name,
    "example": _Asking.example,
    "aside": _Asking.aside,
    "action": _Asking.action,
}
