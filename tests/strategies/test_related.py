import pytest

from tests.toy_annotators import marked
from uqg_ray.corpus.answers import AnswerSettings, choose_answers
from uqg_ray.strategies.related import restatements
from uqg_ray.words import FUNCTION_WORDS

FIRST = "<Ada Voss|PERSON> built the stone mill in Oslo."
QUESTION = "Who built the stone mill in Oslo?"


def restated(text):
    context, annotation = marked(text)
    [answer] = choose_answers("my-doc-3", context, annotation, AnswerSettings(), count=1, seed=0)
    return (
        context,
        answer,
        list(restatements(context, annotation.sentences, answer, QUESTION, FUNCTION_WORDS)),
    )


def test_the_answer_moves_to_each_sentence_that_tells_the_same_fact():
    others = ["The mill in Oslo made Ada Voss famous.", "Ada Voss's STONE MILL still stands."]
    context, answer, moved = restated(f"{others[0]} {FIRST} {others[1]}")
    assert [context[slice(*each.sentence)] for each in moved] == others
    for each in moved:
        assert each.sentence[0] <= each.start < each.end <= each.sentence[1]
        assert context[each.start : each.end] == each.text == "Ada Voss"
        assert (each.id, each.type, each.wh) == (f"my-doc-3-{each.start}-{each.end}", answer.type, answer.wh)


@pytest.mark.parametrize(
    "other",
    [
        "The stone mill still stands.",  # without the answer
        "Ada Voss died in the mill.",  # one word in common
        "Ada Voss, who was in the choir, sang.",  # only the opening and function words
        "In Oslo, Ada Voss built the stone mill.",  # a copy
        "Ada Vossberg sold the stone mill.",
        "Ada Voss-Ito sold the stone mill.",
    ],
)
def test_other_sentences_are_passed_over(other):
    assert restated(f"{FIRST} {other}")[2] == []


def test_an_answer_is_not_a_pattern():
    text = "<Norvik (A+)|ORG> built it. Norvik AA sold the stone mill. Norvik (A+) ran the stone mill."
    context, _, [moved] = restated(text)
    assert moved.start == context.rindex("Norvik")
