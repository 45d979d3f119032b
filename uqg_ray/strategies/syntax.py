"""Copy-type questions from a parse: the answer's clause, put in the form that its role calls for."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from uqg_ray.corpus.answers import Answer
from uqg_ray.corpus.tree import SUBJECTS, Word, top_of
from uqg_ray.strategies.phrasing import Clause, Phraser, be, is_past, joined

_CLIMBS = ("pobj", "prep", "dobj", "attr", "oprd", "dative", "agent", "acomp", "npadvmod", "pcomp", "advmod")
_ADVERBIAL = (
    "when",
    "where",
    "why",
    "how",
    "what year",
    "in what",
    "in which",
    "at what",
    "how long",
    "how old",
)


def questions(words: Sequence[Word], answer: Answer, phraser: Phraser) -> list[str]:
    """Every way that we know to ask for the answer, each without its opening and its question mark."""
    top = top_of(words, answer.start, answer.end)
    if not top or answer.role not in _FORMS:
        return []
    return [body for body in _FORMS[answer.role](_Asking(top, answer, phraser)) if body]


@dataclass(frozen=True)
class _Asking:
    top: Word
    answer: Answer
    phraser: Phraser

    def nominal(self) -> Iterator[str]:
        """Asked for by its own clause, by a clause that describes it, or by its other name."""
        top, wh = self.top, self.answer.wh
        other = top.head if top.relation == "appos" else top.child("appos")
        if other and (
            other.entity in ("DATE", "CARDINAL") or other.entity == top.entity != "" or other.aside
        ):
            other = None
        named = bool(top.entity or top.is_name)
        noun = self._kind(other) if named else ""
        if top.relation == "appos" and not other:
            return
        if wh.endswith("which") or wh == "in what":
            if not noun:
                return
        elif wh != "what":
            noun = ""
        place = top.head if top.relation == "appos" and other and top.head else top
        if noun or not (wh == "what" and self.answer.type in ("PERSON", "PEOPLE")):
            yield self._lifted(place, noun)
            for verb in top.each("relcl", "acl"):
                if (clause := Clause.around(verb)) and clause.subject is top and wh not in _ADVERBIAL:
                    yield joined(noun, self.phraser.statement(clause))
        if other and wh in ("who", "what"):
            described = self._definite(self.phraser.phrase(other, [top]))
            if len(described.split()) >= 3 or not named:
                name = "the name of" if named and wh == "what" and not other.is_name else ""
                yield joined(be(other, is_past(other)), name, described)

    def item(self) -> Iterator[str]:
        first = next(word for word in (self.top, *self.top.ancestors()) if word.relation != "conj")
        items = first.conjuncts()
        others = [
            self.phraser.phrase(each, each.each("conj", "cc")) for each in items if each is not self.top
        ]
        if 0 < len(others) <= 2 and self.answer.wh in ("who", "what") and (body := self._lifted(first)):
            yield joined(body, self.phraser.rng.choice(["besides", "along with"]), " and ".join(others))

    def count(self) -> Iterator[str]:
        if noun := self.top.head:
            yield self._lifted(noun, self._bare(noun, noun.each("amod", "compound")))

    def kind(self) -> Iterator[str]:
        if noun := self.top.head:
            inner = [each for each in noun.each("compound") if each.start >= self.answer.end]
            yield self._lifted(noun, self._bare(noun, inner))

    def owner(self) -> Iterator[str]:
        if self.answer.wh == "whose":
            yield from self.kind()

    def date(self) -> Iterator[str]:
        if noun := self.top.head:  # "the 1969 season"
            yield joined("was", self._definite(self.phraser.phrase(noun, [self.top])))

    def name(self) -> Iterator[str]:
        yield from self.nominal()
        verb = next((word for word in self.top.ancestors() if word.is_verb or not word.head), self.top)
        if self.answer.wh == "what" and (clause := Clause.around(verb)) and clause.is_passive:
            subject = self.phraser.phrase(clause.subject, [verb])
            choices = ["another name for", "the term for"] if verb.child("advmod") else ["the name of"]
            yield joined("was" if clause.past else "is", self.phraser.rng.choice(choices), subject)

    def example(self) -> Iterator[str]:
        group = self.top.head and self.top.head.head
        if group and group.is_noun and self.top.head:
            kind = self._bare(group, group.each("amod", "compound"))
            yield self._lifted(group, kind) if self.answer.wh != "who" else ""
            if self.answer.wh != "which":
                lead = "are examples of" if self.top.is_plural else "is an example of"
                yield joined(lead, self.phraser.phrase(group, [self.top.head, *group.each("det")]))

    def aside(self) -> Iterator[str]:
        if (noun := self.top.head) and self.answer.wh == "what" and noun.is_noun and not noun.aside:
            short = self.top.text.isupper()
            lead = "is the abbreviation for" if short else "is another name for"
            yield joined(lead, self.phraser.phrase(noun, noun.each("conj", "cc")))

    def adverbial(self) -> Iterator[str]:
        """A reason, a manner or a time: the clause is whole without it."""
        top = self.top.head if self.top.relation == "pobj" and self.top.head else self.top
        if not (clause := self._clause(top)):
            return
        if self.answer.wh != "what":
            yield self.phraser.inversion(clause, [top])
        elif not clause.auxiliaries or clause.is_passive:
            subject, rest = self.phraser.sides(clause, [top])
            verb = joined("be", clause.verb.lower) if clause.is_passive else clause.verb.lemma
            yield joined("caused" if clause.past else "causes", subject, "to", verb, rest)

    def complement(self) -> Iterator[str]:
        if clause := self._clause(self.top):
            about = self.top.child(*SUBJECTS)
            if self.answer.role == "quality":
                filler = "described" if self.answer.wh == "how" else "like"
            else:
                filler = f"about {self.phraser.phrase(about)}" if about and about.is_noun else ""
            yield self.phraser.inversion(clause, [self.top], filler)

    def action(self) -> Iterator[str]:
        top = self.top
        said = [word for word in top.children if self.answer.start <= word.start < self.answer.end]
        if top.relation == "xcomp":
            if clause := self._clause(top):
                yield self.phraser.inversion(clause, [top], "to do")
        elif (clause := Clause.around(top)) and clause.is_passive:
            yield joined("happened to" if clause.past else "happens to", *self.phraser.sides(clause, said))
        elif clause and not clause.auxiliaries:
            yield self.phraser.inversion(clause, [top, *said], "do")

    def _lifted(self, top: Word, noun: str = "") -> str:
        """The clause of a noun phrase, with a gap where that stood."""
        phraser, head = self.phraser, top.head
        if top.relation in SUBJECTS and head:
            clause = Clause.around(head)
            return joined(noun, phraser.statement(clause)) if clause and clause.subject is top else ""
        if not head or top.relation == "conj" or not (clause := self._clause(top)):
            return ""
        verb, gap = clause.verb, top
        if top.relation == "pobj" and self.answer.wh.startswith(_ADVERBIAL) and not self._asks_amount():
            if head.lower == "of" or (head.head and head.head.is_noun and head.head.relation != "dobj"):
                return ""
            gap = top if head.lower == "from" and self.answer.wh == "where" else head
        past = verb.lower if verb.lower.endswith("ed") else phraser.grammar.pasts.get(verb.lower)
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
                return joined(noun, be(top, True) if noun else "was", past, "by", subject, rest)
        if gap.start < verb.start and gap is top and top.relation == "pobj":
            return ""  # its preposition would be left in an opening phrase
        return joined(noun, phraser.inversion(clause, [gap]))

    def _asks_amount(self) -> bool:
        return self.answer.wh in ("how many", "how much")

    def _clause(self, top: Word) -> Clause | None:
        """The clause that a word can be lifted out of: through at most one noun, and any infinitives."""
        nouns = 0
        for word, above in zip((top, *top.ancestors()), top.ancestors(), strict=False):
            infinitive = word.relation in ("xcomp", "advcl") and any(
                a.lower == "to" for a in word.each("aux")
            )
            if word is not top and not (word.relation in _CLIMBS or word.relation == "xcomp" or infinitive):
                return None
            if (nouns := nouns + above.is_noun) > 1:
                return None
            if above.is_verb and above.relation not in ("xcomp", "prep") and (clause := Clause.around(above)):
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

    @staticmethod
    def _definite(phrase: str) -> str:
        first, _, rest = phrase.partition(" ")
        return f"the {rest}" if first in ("a", "an") else phrase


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
