import dataclasses

import pytest

from tests.parses import parsed
from tests.toy_annotators import marked
from uqg_ray.corpus.answers import AnswerSettings, choose_answers

MILL = "[nsubj compound=Ada Voss] sold [dobj the mill] [prep to [pobj a compound=glass maker]] ."
WHEEL = "nsubj=Norvik sold [dobj [poss the mill case='s] wheel ( appos=oak )] ."


def terms_in(text, *terms):
    answers = choose_answers("c", *marked(text), AnswerSettings(terms=terms), count=99, seed=0)
    return [answer.text for answer in sorted(answers, key=lambda answer: answer.start)]


def first(sentence, term, *, links=True, seed=0, **settings):
    context, annotation = parsed(sentence)
    annotation = annotation if links else dataclasses.replace(annotation, links=[])
    settings = AnswerSettings(terms=(term,), **settings)
    [answer] = choose_answers("c", context, annotation, settings, count=1, seed=seed)
    assert context[answer.start : answer.end] == answer.text
    return answer


@pytest.mark.parametrize(
    ("text", "terms", "expected"),
    [
        ("Insulin binds the RECEPTOR.", ["insulin", "Receptor"], ["Insulin", "RECEPTOR"]),
        ("The ÉCLAIR rose.", ["éclair"], ["ÉCLAIR"]),
        ("Sawmills, millers and a mill-race stood there.", ["mill"], []),
        ("O'Dunne can't stay.", ["Dunne", "can"], []),
        ("The mill's 'wheel' broke.", ["mill", "wheel"], ["mill", "wheel"]),
        ("A heat pump moves heat.", ["heat", "heat pump"], ["heat pump", "heat"]),
        ("A heat\npump hums.", [" heat  pump "], ["heat\npump"]),
        ("She wrote C++ and f(x) for $5.", ["c++", "f(x)", "$5", "[", "\\"], ["C++", "f(x)", "$5"]),
        ("She ran nodexjs.", ["node.js", ".*", "she|ran"], []),
        ("She ran it.", ["", " "], []),
        ("The mill {{convert}} shut.", ["mill"], []),
    ],
)
def test_terms_are_whole_words_in_any_case(text, terms, expected):
    assert terms_in(text, *terms) == expected


@pytest.mark.parametrize("links", [False, True])
@pytest.mark.parametrize(
    ("sentence", "term"), [(MILL, "mill"), (MILL, "glass"), (MILL, "sold"), (WHEEL, "mill"), (WHEEL, "oak")]
)
def test_a_term_comes_first_wherever_it_stands(sentence, term, links):
    assert {first(sentence, term, links=links, seed=seed).text for seed in range(10)} == {term}
    assert first(sentence, term, links=links, phrase_share=0).text == term


def test_a_term_has_a_role_where_the_parse_can_ask_for_it():
    assert [first(MILL, term).role for term in ("mill", "glass", "sold")] == ["object", "kind", ""]
    assert first(MILL, "mill", weights={"object": 0}).text == "mill"
    assert first(MILL, "mill").type == first(MILL, "mill", links=False).type == "TERM"


@pytest.mark.parametrize("links", [False, True])
def test_a_term_that_is_an_entity_is_asked_for_as_one(links):
    answer = first(MILL, "ada voss", links=links)
    assert (answer.text, answer.type, answer.wh) == ("Ada Voss", "PERSON", "who")


def test_other_answers_follow_and_do_not_overlap_a_term():
    context, annotation = marked("<Ada Voss|PERSON> built <a stone mill|NP>. The mill shut.")
    answers = choose_answers(
        "c", context, annotation, AnswerSettings(terms=("stone", "shut")), count=9, seed=0
    )
    assert {answer.text for answer in answers[:2]} == {"stone", "shut"}
    assert [answer.text for answer in answers[2:]] == ["Ada Voss"]
