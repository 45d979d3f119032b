"""From Universal Dependencies, where content words are the heads, to the scheme of spaCy's English models."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from uqg_ray.corpus.annotators.interface import Lemmas, Link

# Any other relation keeps its name, less the subtype.
_RENAMED = {
    "root": "ROOT",
    "obj": "dobj",
    "iobj": "dative",
    "nsubj:pass": "nsubjpass",
    "csubj:pass": "csubjpass",
    "aux:pass": "auxpass",
    "acl:relcl": "relcl",
    "nmod:poss": "poss",
    "nmod:desc": "compound",
    "compound:prt": "prt",
    "det:predet": "predet",
    "cc:preconj": "preconj",
    "discourse": "intj",
    "flat": "nummod",  # what is left of them: "Apollo 11"
    **dict.fromkeys(("obl", "vocative", "nmod:unmarked", "nmod:tmod", "nmod:npmod"), "npadvmod"),
}
_CLAUSAL = ("nsubj", "csubj", "expl", "aux", "mark", "cc", "advcl", "parataxis", "discourse", "vocative")
_BREAKS = (",", ":")  # tags


@dataclass(eq=False)
class _Node:
    place: int
    tag: str
    lemma: str
    relation: str
    language: Lemmas = field(repr=False)
    head: "_Node | None" = field(default=None, repr=False)
    children: list["_Node"] = field(default_factory=list, repr=False)

    @property
    def base(self) -> str:
        return self.relation.partition(":")[0]

    @property
    def is_verb(self) -> bool:
        return self.tag.startswith(("VB", "MD"))

    @property
    def is_adjective(self) -> bool:
        return self.tag.startswith("JJ")

    @property
    def is_passive(self) -> bool:
        auxiliaries = [each.relation for each in self.each("aux")]
        return self.tag == "VBN" and (not auxiliaries or "aux:pass" in auxiliaries)

    @property
    def prepositions(self) -> list["_Node"]:
        return [each for each in self.each("case") if each.tag != "POS"]

    def each(self, *bases: str) -> list["_Node"]:
        """In reading order, whatever their subtypes."""
        return sorted((child for child in self.children if child.base in bases), key=lambda each: each.place)

    def attach(self, head: "_Node | None", relation: str = "") -> None:
        if self.head:
            self.head.children.remove(self)
        if head:
            head.children.append(self)
        self.head, self.relation = head, relation or self.relation

    def give_way(self, child: "_Node", relation: str, handed: Iterable["_Node"]) -> None:
        """The child takes its place and the `handed` children, and it hangs from the child as `relation`."""
        for each in list(handed):
            if each is not child:
                each.attach(child)
        child.attach(self.head, self.relation)
        self.attach(child, relation)


def from_universal(links: Sequence[Link], tags: Sequence[str], lemmas: Lemmas = Lemmas()) -> list[Link]:
    """The same words in the same order. `tags` are their Penn tags."""
    nodes = [
        _Node(place, tag, link.lemma, link.relation, lemmas)
        for place, (link, tag) in enumerate(zip(links, tags, strict=True))
    ]
    for node, link in zip(nodes, links, strict=True):
        node.attach(nodes[link.head] if link.head >= 0 else None)
    raisings = (_raise_comma, _raise_last_name, _raise_copula, _raise_prepositions, _raise_before_gerund)
    for step in (*raisings, _chain_list):
        for node in nodes:
            step(node)
    return [Link(node.lemma, _relation(node), node.head.place if node.head else -1) for node in nodes]


def _raise_comma(comma: _Node) -> None:
    """The commas and dashes that set a phrase off stand outside it."""
    phrase = comma.head
    if comma.tag in _BREAKS and phrase and phrase.head and phrase.base != "conj":
        places = [each.place for each in (phrase, *phrase.children)]
        if comma.place in (min(places), max(places)):
            comma.attach(phrase.head)


def _raise_last_name(first: _Node) -> None:
    if rest := [each for each in first.each("flat") if each.tag != "CD"]:
        for part in rest:
            part.relation = "compound"
        first.give_way(rest[-1], "compound", first.children)


def _raise_copula(predicate: _Node) -> None:
    if not (copulas := predicate.each("cop")):
        return
    if predicate.prepositions:  # "is in Oslo"
        relation = "obl"
    elif predicate.is_verb:  # "is to build a mill", "is that it failed"
        relation = "xcomp" if any(each.tag == "TO" for each in predicate.children) else "ccomp"
    else:
        relation = "acomp" if predicate.is_adjective else "advmod" if predicate.tag == "RB" else "attr"
    copula = copulas[0]
    handed = [each for each in predicate.children if _is_of_clause(each, predicate, copula)]
    predicate.give_way(copula, relation, handed)


def _is_of_clause(child: _Node, predicate: _Node, copula: _Node) -> bool:
    """Whether a predicate's child belongs to the whole clause, and not to the predicate's own phrase."""
    if child.base == "punct":
        return child.tag != "HYPH"
    if child.place < copula.place < predicate.place:
        return True
    if predicate.is_verb:
        return False
    if child.base == "conj":
        return child.is_verb or bool(child.each("cop", "nsubj"))
    if child.base in ("obl", "advmod"):  # but "very old" and "famous for its mill" stay whole
        return (
            not predicate.is_adjective
            or child.lemma in child.language.negations + child.language.clause_adverbs
        )
    return child.base in _CLAUSAL


def _raise_prepositions(noun: _Node) -> None:
    for preposition in noun.prepositions:  # "from under the bridge" has two
        if noun.head and noun.base != "conj":
            by_whom = preposition.lemma == noun.language.by and noun.head.is_passive and noun.tag != "CD"
            noun.relation = "agent" if noun.relation == "obl:agent" or by_whom else "prep"
        fixed = preposition.each("fixed")
        if fixed and preposition.lemma == noun.language.such:
            preposition.give_way(fixed[0], "amod", preposition.children)
            preposition = fixed[0]
        for part in preposition.each("fixed"):  # "because of"
            part.relation = "pcomp"
        opening = [each for each in noun.children if each.place < min(preposition.place, noun.place)]
        parallel = [each for each in noun.each("conj") if each.prepositions]  # "in Oslo and in Lima"
        noun.give_way(preposition, "pobj", opening + parallel)


def _raise_before_gerund(verb: _Node) -> None:
    """Universal Dependencies takes the "by" of "by selling it" for a conjunction."""
    marks = [
        each
        for each in verb.each("mark")
        if each.tag == "IN" and each.lemma not in verb.language.conjunctions
    ]
    first_verb = next(iter(verb.each("aux")), verb)
    if marks and verb.base in ("advcl", "acl") and first_verb.tag == "VBG":
        verb.relation = "prep"
        for part in marks[0].each("fixed"):
            part.relation = "pcomp"
        verb.give_way(marks[0], "pcomp", [each for each in verb.children if each.place < marks[0].place])


def _chain_list(first: _Node) -> None:
    """Each item hangs from the one before it, as do the comma and the "and" between them."""
    previous = first
    for item in first.each("conj"):
        for each in item.each("cc", "punct"):
            if each.place < item.place and (each.relation == "cc" or each.tag in _BREAKS):
                each.attach(previous)
        item.attach(previous)
        previous = item


def _relation(node: _Node) -> str:
    head = node.head
    if node.base == "mark" and node.tag in ("TO", "WRB"):
        return "aux" if node.tag == "TO" else "advmod"
    if node.base == "advmod" and node.lemma in node.language.negations:
        return "neg"
    if head and node.base == "xcomp" and not node.is_verb:
        if head.each("obj") or head.is_passive:  # "named it Vega", but "became a teacher"
            return "oprd"
        return "acomp" if node.is_adjective else "attr"
    if head and node.relation == "nsubj" and any(each.tag == "EX" for each in head.each("expl")):
        return "attr"
    return _RENAMED.get(node.relation) or _RENAMED.get(node.base, node.base)
