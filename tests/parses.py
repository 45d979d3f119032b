"""Dependency parses written as brackets, so that tests need no parser.

    [nsubj compound=Ada Voss] built [dobj a compound=stone mill] [prep in pobj=1907] .

A bracket opens with its relation and holds one bare word, its head. `relation=word` is short for
`[relation word]`, and articles and punctuation need no relation. Tags, lemmas and entities come from the
tables here or from a word's spelling, and `word/TAG` overrides the tag.
"""

import re

from uqg_ray.corpus.annotators import Annotation, Link, Span
from uqg_ray.corpus.annotators.relations import from_universal
from uqg_ray.corpus.answers import AnswerSettings, choose_answers
from uqg_ray.corpus.tree import parse
from uqg_ray.strategies.copy_type import ClozeSettings, parsed_question

_TAGS = {
    "DT": "a an the these",
    "IN": "in of by for from to as at on because that through after under while",
    "CC": "and",
    "JJ": "old large rusty famous such cheap electric",
    "RB": "not also very never shortly",
    "RP": "up",
    "PRP": "it she",
    "WDT": "which",
    "WP": "who",
    "WRB": "when",
    "EX": "there",
    "POS": "'s",
    "VBZ": "is",
    "VBD": "was were did had built sold gave said became froze ground",
    "VBN": "known",
    "VB": "build sell grind",
    "VBG": "selling",
    "NN": "glass",
    "-LRB-": "(",
    "-RRB-": ")",
    ",": ",",
    ".": ".",
}
_TAG_OF = {word: tag for tag, words in _TAGS.items() for word in words.split()}
_LEMMAS = {
    **dict.fromkeys(("is", "was", "were"), "be"),
    **{"did": "do", "had": "have", "built": "build", "sold": "sell", "selling": "sell", "gave": "give"},
    **{"said": "say", "became": "become", "froze": "freeze", "ground": "grind", "known": "know"},
    **{"closed": "close", "moved": "move", "named": "name", "raised": "raise", "hired": "hire"},
}
_ENTITIES = re.compile(
    r"(?P<PERSON>Ada Voss|Bo Ito)|(?P<GPE>Oslo|Lima|Turin)|(?P<ORG>Norvik|NRC)"
    r"|(?P<DATE>\b\d{4}\b)|(?P<CARDINAL>\b\d+\b)"
)
_IMPLIED = {"DT": "det", **dict.fromkeys((",", ".", "-LRB-", "-RRB-"), "punct")}


def parsed(*sentences, universal=False):
    """A context and its annotation. With `universal`, the brackets are Universal Dependencies."""
    context, spans, tags, links = "", [], [], []
    for sentence in sentences:
        first = len(tags)
        for text, tag, relation, head in _arcs(sentence, "root" if universal else "ROOT"):
            context += " " * bool(context and context[-1] != "(" and text not in (",", ".", ")", "'s"))
            tags.append(Span(len(context), len(context) + len(text), tag))
            lemma = _LEMMAS.get(text, text.lower().removesuffix({"NNS": "s"}.get(tag, "ed")))
            links.append(Link(lemma, relation, -1 if head is None else first + head))
            context += text
        spans.append(Span(tags[first].start, len(context)))
    if universal:
        links = from_universal(links, [tag.label for tag in tags])
    entities = [Span(*match.span(), match.lastgroup) for match in _ENTITIES.finditer(context)]
    return context, Annotation(spans, entities, [], tags, links)


def _arcs(sentence, root):
    """Each word's text, tag, relation and head."""
    words, open_brackets = [], [{"relation": root, "outer": {"head": None}}]
    for piece in re.findall(r"\]|[^\s\]]+", sentence):
        if piece == "]":
            open_brackets.pop()
        elif piece.startswith("["):
            open_brackets.append({"relation": piece[1:], "outer": open_brackets[-1]})
        else:
            relation, text, tag = re.fullmatch(r"(?:(.+)=)?([^/]+)/?(.*)", piece).groups()
            tag, bracket = tag or _tag(text), open_brackets[-1]
            if relation := relation or _IMPLIED.get(tag):
                words.append((text, tag, relation, bracket))
            else:
                assert "head" not in bracket, f"{text} is a second head in {sentence}"
                bracket["head"] = len(words)
                words.append((text, tag, bracket["relation"], bracket["outer"]))
    assert len(open_brackets) == 1, f"a bracket is left open in {sentence}"
    return [(*word, bracket["head"]) for *word, bracket in words]


def _tag(text):
    guesses = {r"\d+": "CD", "[A-Z].*": "NNP", ".+ed": "VBD", ".+s": "NNS", ".+": "NN"}
    return _TAG_OF.get(text.lower()) or next(tag for form, tag in guesses.items() if re.fullmatch(form, text))


def all_questions(context, annotation, seeds=60, **cloze):
    """By answer and role, the questions that some seed gives. Unless told to, it prunes nothing."""
    answers, found = AnswerSettings(), {}
    words, settings = (
        parse(context, annotation),
        ClozeSettings(**{"parsed_words": (20, 20), "prune": 0} | cloze),
    )
    for seed in range(seeds):
        for answer in choose_answers("c", context, annotation, answers, count=99, seed=seed):
            asked = found.setdefault((answer.text, answer.role), set())
            if question := parsed_question(context, words, answer, settings, answers.grammar, seed):
                asked.add(question[0])
    return found
