import dataclasses

import pytest

from tests.parses import parsed
from uqg_ray.corpus.answers import AnswerSettings, choose_answers
from uqg_ray.corpus.constituents import constituents
from uqg_ray.corpus.grammar import Grammar
from uqg_ray.corpus.tree import parse, top_of
from uqg_ray.corpus.wh import WhRule

ADA = "[nsubj compound=Ada Voss]"
MILL = f"{ADA} built [dobj a compound=stone mill] [prep in pobj=Oslo] [prep in pobj=1907] ."
FLOOD = "[nsubj The mill] closed [prep because pcomp=of [pobj a flood]] ."
RIVER = "[nsubj The mill] closed [advcl mark=because [nsubj the river] froze] ."
TOUR = "nsubj=She visited [dobj Oslo , [conj Lima cc=and conj=Turin]] ."


def found(sentence, **grammar):
    context, annotation = parsed(sentence)
    spans = constituents(parse(context, annotation), annotation.entities, Grammar(**grammar))
    return {(context[start:end], kind, role) for start, end, kind, role in spans}


def choose(*sentences, count=99, seed=0, **settings):
    return choose_answers("c", *parsed(*sentences), AnswerSettings(**settings), count=count, seed=seed)


def chosen(sentence, **settings):
    return {answer for seed in range(60) for answer in choose(sentence, seed=seed, **settings)}


def test_words_know_their_place():
    context, annotation = parsed(MILL, "nsubj=Norvik sold [dobj the mill ( appos=Vega )] .")
    words = parse(context, annotation)
    assert [word.text for word in words if word.opens] == ["Ada", "Norvik"]
    assert [word.text for word in words if word.aside] == ["(", "Vega", ")"]
    assert [word.text for word in words if word.entity == "PERSON"] == ["Ada", "Voss"]
    mill = top_of(words, context.index("a stone"), context.index(" in Oslo"))
    assert [word.text for word in mill.subtree()] == ["a", "stone", "mill"]
    assert [word.lemma for word in mill.ancestors()] == ["build"]
    assert parse(context, dataclasses.replace(annotation, links=[])) == []


def test_every_constituent_of_a_sentence():
    assert found(MILL) == {
        ("Ada Voss", "PERSON", "subject"),
        ("built a stone mill in Oslo in 1907", "PHRASE", "action"),
        ("a stone mill", "NP", "object"),
        ("stone", "PHRASE", "kind"),
        ("Oslo", "GPE", "oblique"),
        ("1907", "DATE", "oblique"),
    }


def test_a_list_is_whole_and_in_items():
    assert {each for each in found(TOUR) if each[2] != "action"} == {
        ("Oslo, Lima and Turin", "LIST", "object"),
        *((place, "GPE", "item") for place in ("Oslo", "Lima", "Turin")),
    }
    pair = "[nsubj compound=Ada Voss cc=and [conj compound=Bo Ito]] moved ."
    assert ("Ada Voss and Bo Ito", "PEOPLE", "subject") in found(pair)


def test_a_noun_phrase_takes_its_of_phrase_and_no_other():
    sentence = "nsubj=She sold [dobj a map [prep of pobj=Oslo] [prep from pobj=1907]] ."
    assert {("a map of Oslo", "NP", "object"), ("Oslo", "GPE", "attribute")} <= found(sentence)


@pytest.mark.parametrize(
    "phrase",
    [
        "it",
        "the mill",
        "these amod=old mills",
        "a amod=large part",
        "nummod=300 mills",
        "a mill [relcl nsubj=which closed]",
    ],
)
def test_phrases_that_say_too_little_are_left_out(phrase):
    assert not [each for each in found(f"nsubj=She sold [dobj {phrase}] .") if each[2] == "object"]


def test_the_grammar_gives_the_roles():
    assert ("a flood", "NP", "cause") in found(FLOOD)
    assert ("a flood", "NP", "oblique") in found(FLOOD, prepositions={})
    assert found(RIVER, clauses={"time": ("because",)}) == {("because the river froze", "PHRASE", "time")}


@pytest.mark.parametrize(
    ("sentence", "text", "openings"),
    [
        (MILL, "Ada Voss", {"who", "which", "what"}),
        (MILL, "1907", {"when", "in what year", "what year"}),
        (MILL, "Oslo", {"where", "what", "which", "in what", "in which"}),
        (MILL, "stone", {"what type of", "what kind of", "which", "what"}),
        (TOUR, "Lima", {"what", "which"}),
        (FLOOD, "a flood", {"why", "what"}),
        ("nsubj=It employed [dobj nummod=300 workers] .", "300", {"how many"}),
        ("nsubj=It employed [dobj nummod=1 worker] .", "1", set()),
    ],
)
def test_the_opening_suits_the_role(sentence, text, openings):
    assert {answer.wh for answer in chosen(sentence) if answer.text == text} == openings


def test_a_rule_may_name_roles():
    rules = (WhRule(roles="subject cause", phrases={"wer": 1}),)
    assert {answer.text for answer in choose(MILL, FLOOD, wh=rules)} == {"Ada Voss", "a flood"}
    context, annotation = parsed(MILL)
    unparsed = dataclasses.replace(annotation, links=[])
    assert choose_answers("c", context, unparsed, AnswerSettings(wh=rules), count=9, seed=0) == []


def test_a_weight_is_the_types_times_the_roles():
    weights = {"PERSON": 3, "subject": 2, "GPE": 2, "DATE": 0, "object": 0, "PHRASE": 0}
    firsts = [choose(MILL, count=1, seed=seed, weights=weights)[0].text for seed in range(400)]
    assert set(firsts) == {"Ada Voss", "Oslo"}
    assert 270 < firsts.count("Ada Voss") < 330
    assert {answer.text for answer in choose(MILL, weights=weights)} == {"Ada Voss", "Oslo"}
    with pytest.raises(ValueError, match="negative"):
        AnswerSettings(weights={"NP": -1})


def test_no_share_of_phrases_leaves_entities():
    assert {answer.text for answer in chosen(MILL, phrase_share=0)} == {"Ada Voss", "Oslo", "1907"}


def test_clauses_have_their_own_limit():
    assert [answer.text for answer in choose(RIVER, max_words=1, max_clause_words=4)] == [
        "because the river froze"
    ]
    assert choose(RIVER, max_clause_words=3) == []


@pytest.mark.parametrize("seed", range(3))
def test_a_larger_count_only_adds(seed):
    answers = choose(MILL, FLOOD, TOUR, seed=seed)
    assert [choose(MILL, FLOOD, TOUR, count=n, seed=seed) for n in range(5)] == [
        answers[:n] for n in range(5)
    ]
