import random

import pytest

from tests.toy_annotators import marked
from uqg_ray.corpus.english import Words
from uqg_ray.strategies.unanswerable import UnanswerableSettings, unanswerable

OWN = marked(
    "<Ada Voss|PERSON> built the first mill in <Oslo|GPE>, near <Lima|GPE>. It burnt in <Cairo|GPE>."
)
ARTICLE = [
    OWN,
    marked("Ada Voss loved the first mill in Oslo."),
    marked("The mill in Oslo was sold."),
    marked("Fish swim."),
]


def made(kind, question="Who built the first mill in Oslo?", article=ARTICLE):
    settings = UnanswerableSettings(kinds=(kind,))
    found = (
        unanswerable(question, "Ada Voss", OWN, article, settings, Words(), random.Random(n))
        for n in range(30)
    )
    return {each and (each.question, each.context) for each in found}


def test_a_related_paragraph_lacks_the_answer():
    assert made("paragraph") == {("Who built the first mill in Oslo?", "The mill in Oslo was sold.")}
    assert made("paragraph", article=[OWN, ARTICLE[3]]) == {None}


def test_a_name_gives_way_to_one_that_is_not_said_beside_the_answer():
    assert made("entity") == {("Who built the first mill in Cairo?", OWN[0])}


@pytest.mark.parametrize(
    ("question", "negated"),
    [
        ("Who built a mill?", {"Who destroyed a mill?", "Who never built a mill?"}),
        ("Who was it designed by?", {"Who was it not designed by?", "Who was it never designed by?"}),
        ("Who is the miller?", {"Who is not the miller?", "Who is never the miller?"}),
    ],
)
def test_a_question_is_turned_round(question, negated):
    assert {question for question, _ in made("negation", question)} == negated


def test_a_negative_question_is_left_alone():
    assert made("negation", "Who never built a mill?") == {None}
