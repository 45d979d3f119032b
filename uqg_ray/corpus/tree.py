"""A context's dependency parse, as linked words. Relations have the names of spaCy's English models."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

from uqg_ray.corpus.annotators import Annotation

SUBJECTS = ("nsubj", "nsubjpass")


@dataclass(eq=False)
class Word:
    start: int
    end: int
    text: str
    tag: str
    lemma: str
    relation: str
    aside: bool  # it is a bracket, or stands between two
    opens: bool  # its sentence
    entity: str = ""
    head: "Word | None" = field(default=None, repr=False)
    children: list["Word"] = field(default_factory=list, repr=False)

    @property
    def lower(self) -> str:
        return self.text.lower()

    @property
    def is_verb(self) -> bool:
        return self.tag.startswith(("VB", "MD"))

    @property
    def is_noun(self) -> bool:
        return self.tag.startswith("NN")

    @property
    def is_name(self) -> bool:
        return self.tag.startswith("NNP")

    def is_plural(self, pronouns: Collection[str]) -> bool:
        return self.tag in ("NNS", "NNPS") or self.lower in pronouns or bool(self.child("conj"))

    def each(self, *relations: str) -> list["Word"]:
        return [child for child in self.children if child.relation in relations]

    def child(self, *relations: str) -> "Word | None":
        return next(iter(self.each(*relations)), None)

    def subtree(self) -> list["Word"]:
        """In reading order."""
        found = [self]
        for word in found:
            found += word.children
        return in_order(found)

    def ancestors(self) -> Iterator["Word"]:
        word = self.head
        while word:
            yield word
            word = word.head

    def conjuncts(self) -> list["Word"]:
        """The items of the list that it opens, itself first."""
        items = [self]
        for item in items:
            items += item.each("conj")
        return in_order(items)


def parse(context: str, annotation: Annotation) -> list[Word]:
    """Empty if the annotator gave no links."""
    if not annotation.links:
        return []
    labels = {at: entity.label for entity in annotation.entities for at in range(entity.start, entity.end)}
    firsts = {sentence.start for sentence in annotation.sentences}
    words, depth = [], 0
    for (start, end, tag), (lemma, relation, _) in zip(annotation.tags, annotation.links, strict=True):
        text = context[start:end]
        depth = (0 if start in firsts else depth) + (text in ("(", "["))
        words.append(
            Word(start, end, text, tag, lemma, relation, depth > 0, start in firsts, labels.get(start, ""))
        )
        depth = max(0, depth - (text in (")", "]")))
    for word, link in zip(words, annotation.links, strict=True):
        if link.head >= 0:
            word.head = words[link.head]
            word.head.children.append(word)
        elif word.relation == "conj":  # its head was no word, and every list needs a first item
            word.relation = "ROOT"
    return words


def in_order(words: Iterable[Word]) -> list[Word]:
    return sorted(words, key=lambda word: word.start)


def top_of(words: Iterable[Word], start: int, end: int) -> Word | None:
    """The word of a span that is nearest to the root."""
    inside = [word for word in words if start <= word.start < end and word.relation != "punct"]
    return min(reversed(inside), key=lambda word: sum(1 for _ in word.ancestors()), default=None)
